package agent

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/agent/assess"
)

// output shows snapshots to the outside. Show gets each one in order: it must not wait for the host or the network.
type output interface{ Show(*assess.Snapshot) }

// sender is an output with work of its own to do, until ctx ends.
type sender interface {
	output
	Run(ctx context.Context)
}

// loop is the one path through the agent: an input, the next snapshot, and each output.
type loop struct {
	epoch          time.Time
	pressureLinger func() time.Duration
	current        atomic.Pointer[assess.Snapshot]
	// complete is closed once every check has run.
	complete chan struct{}

	mu      sync.Mutex
	outputs []output
}

func (l *loop) snapshot() *assess.Snapshot { return l.current.Load() }

// step takes an input from any goroutine. Outputs that join with it see the snapshot that it makes, and all later ones.
func (l *loop) step(in assess.Inputs, joining ...output) *assess.Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	in.PressureLinger = l.pressureLinger()
	previous, now := l.snapshot(), time.Now()
	next := assess.Assess(previous, in, assess.Instant{Wall: now.Round(0), Elapsed: now.Sub(l.epoch)})
	l.current.Store(next)
	l.outputs = append(l.outputs, joining...)
	for _, out := range l.outputs {
		out.Show(next)
	}
	if next.Complete && !previous.Complete {
		close(l.complete)
	}
	return next
}
