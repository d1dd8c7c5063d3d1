package runner

import (
	"sync"
	"time"

	"nodevet/probes/health"
)

// Gate lets only a few slow checks work at once. On a starved host, dozens would make the daemons that others are
// timing look hung.
type Gate chan struct{}

// NewGate returns a gate for so many checks.
func NewGate(width int) Gate { return make(Gate, width) }

// Enter waits for a slow check's turn. A turn ends by itself after a second, so that one that only waits holds up no other.
func (g Gate) Enter(pace health.Pace) (leave func()) {
	if pace != health.Slow {
		return func() {}
	}
	g <- struct{}{}
	leave = sync.OnceFunc(func() { <-g })
	time.AfterFunc(time.Second, leave)
	return leave
}
