// Package starvation finds out what a slow or silent daemon waits for. The states of its threads say whether it waits,
// and the counters of its cgroups, its disks and the host then say why. Pressure on the host as a whole decides nothing.
package starvation

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"nodevet/probes/cgroup"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
)

const (
	// slowAnswer is a thousand times what a health check usually takes.
	slowAnswer = time.Second
	// watchAfter is when a question starts to cost more than a timer.
	watchAfter = 500 * time.Millisecond
	// grace is how long a daemon that was starved, or may be, gets to work off its backlog before its silence counts as a hang.
	grace = 30 * time.Second
	// finishTimeout is the longest that a watch may delay the news of a silence.
	finishTimeout = time.Second
)

// Daemon is a process whose starvation slows the node.
type Daemon struct {
	Check health.ID
	Name  func(context.Context) string
	// Find returns nil while there is no process.
	Find func(context.Context) *host.Process
	// Unused, when set, reports whether pods run without it.
	Unused func(context.Context) bool
}

// meter is the daemons and disks of one host.
type meter struct {
	host    *host.Host
	disks   *disks
	daemons []*Pulse
}

func meterOf(env *node.Env) *meter {
	return node.Shared(env, func(env *node.Env) *meter { return &meter{host: env.Host, disks: newDisks(env)} })
}

// Pulse follows how promptly one daemon answers its own check.
type Pulse struct {
	Daemon
	meter *meter

	mu      sync.Mutex
	process *host.Process
	groups  *cgroup.Groups
	// asked is zero unless a question is open. answers is how long the last few took.
	asked   time.Time
	answers []time.Duration
	// silentSince is when the first of the questions was asked that have gone unanswered since.
	silentSince time.Time
	starved     Wait
	// starvedAt is when it was last seen to wait for that.
	starvedAt time.Time
}

// Register adds a daemon to those that starvation.daemons examines. It is called while the daemon's check is built.
func Register(env *node.Env, d Daemon) *Pulse {
	p := &Pulse{Daemon: d, meter: meterOf(env)}
	p.meter.daemons = append(p.meter.daemons, p)
	return p
}

// Time runs a question to the daemon, and watches its threads for as long as the answer is overdue. If ask reports that
// none came, Time says what the daemon was waiting for. It finds nothing for a daemon that is hung.
func (p *Pulse) Time(ctx context.Context, ask func() (silent bool)) (Wait, bool) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watched := make(chan *watch, 1)
	timer := time.AfterFunc(watchAfter, func() { watched <- p.watchUntilDone(ctx, watching) })
	p.noteQuestion()
	silent := ask()
	p.noteAnswer(silent)
	if stop(); timer.Stop() && silent { // A full backlog refuses at once.
		timer.Reset(0)
	}
	if !silent {
		return Wait{}, false
	}
	select {
	case w := <-watched:
		return p.explainSilence(w, w != nil && w.heldUp())
	case <-time.After(finishTimeout):
		return p.explainSilence(nil, true)
	}
}

func (p *Pulse) watchUntilDone(ctx, question context.Context) *watch {
	w, err := p.watch(ctx, p.meter.host)
	if err != nil {
		return nil
	}
	w.sampleFor(question, time.Hour)
	w.sampleFor(ctx, glance)
	return w
}

// explainSilence gives the daemon the benefit of the doubt, since a hang gets its node rebooted. busy says that nodevet
// itself was held up, and so could not watch.
func (p *Pulse) explainSilence(w *watch, busy bool) (Wait, bool) {
	if w != nil {
		wait, found := w.explain()
		switch {
		case w.stopped:
			return Wait{}, false
		case found && (wait.share >= mostly || wait.share >= often && !wait.contended):
			p.remember(wait)
			return wait, true
		}
		busy = busy || found
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.starvedAt) < grace {
		return p.starved, true
	}
	return Wait{}, busy && time.Since(p.silentSince) < grace
}

func (p *Pulse) remember(wait Wait) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starved, p.starvedAt = wait, time.Now()
}

func (p *Pulse) noteQuestion() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = time.Now()
}

func (p *Pulse) noteAnswer(silent bool) {
	const kept = 3
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answers = append(slices.Delete(p.answers, 0, max(0, len(p.answers)-kept+1)), time.Since(p.asked))
	if !silent {
		p.silentSince = time.Time{}
	} else if p.silentSince.IsZero() {
		p.silentSince = p.asked
	}
	p.asked = time.Time{}
}

// latency is the median of the last answers, of which an overdue one is the newest.
func (p *Pulse) latency() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	answers := slices.Clone(p.answers)
	if open := time.Since(p.asked); !p.asked.IsZero() && open >= slowAnswer {
		answers = append(answers[min(1, len(answers)):], open)
	}
	if len(answers) == 0 {
		return 0
	}
	slices.Sort(answers)
	return answers[(len(answers)-1)/2]
}

var errNoProcess = fs.ErrNotExist

// locate returns the daemon's counters and cgroups. It searches for the process only once the known one has gone.
func (p *Pulse) locate(ctx context.Context, h *host.Host) (host.Use, *cgroup.Groups, error) {
	p.mu.Lock()
	process, groups := p.process, p.groups
	p.mu.Unlock()
	use, err := useOf(h, process)
	if errors.Is(err, errNoProcess) {
		process, groups = p.Find(ctx), nil
		use, err = useOf(h, process)
	}
	if err != nil {
		return use, nil, err
	}
	if membership := cgroup.MembershipOf(h, use.PID); groups == nil || groups.Membership != membership {
		groups = cgroup.Locate(p.meter.host, use.PID, membership)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.process, p.groups = process, groups
	return use, groups, nil
}

func useOf(h *host.Host, process *host.Process) (host.Use, error) {
	if process == nil {
		return host.Use{}, errNoProcess
	}
	use, err := h.Use(process.PID)
	if err == nil && use.Name != process.Name {
		return use, errNoProcess
	}
	return use, err
}
