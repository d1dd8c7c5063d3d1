// Package daemon sees a daemon end between polls: each crash is an occurrence, and a restart loop fails its check.
package daemon

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	// After an exit, the next process is looked for this often and for this long. Later the check says when there is one.
	searchEvery, searchFor = 300 * time.Millisecond, 30 * time.Second
	// pollEvery is for kernels before 5.3, which cannot wait for a process that is not a child.
	pollEvery = 2 * time.Second
	// serviceLag lets the service manager notice an exit before it is asked about it.
	serviceLag = 200 * time.Millisecond
)

// Daemon says what to watch, and what to call its faults.
type Daemon struct {
	Check               probes.ID
	Crashed, Restarting probes.Reason
	// Find returns the daemon's process, or nil while it has none.
	Find func(context.Context) *host.Process
	// Identify gives its name in a sentence, and its service.
	Identify func(context.Context) (name string, advice Advice)
}

// Watcher follows one daemon through its restarts.
type Watcher struct {
	Daemon
	host    *host.Host
	history atomic.Pointer[history]
	// answers is signalled when the check finds the daemon alive, and had not at its last run.
	answers chan struct{}
	alive   atomic.Bool
}

// NewWatcher returns a watcher that does nothing until its source is followed.
func NewWatcher(h *host.Host, d Daemon) *Watcher {
	w := &Watcher{Daemon: d, host: h, answers: make(chan struct{}, 1)}
	w.history.Store(&history{})
	return w
}

// Source is for the daemon's check to carry.
func (w *Watcher) Source() *probes.Source {
	return &probes.Source{Name: string(w.Check), Reasons: []probes.Reason{w.Crashed}, Follow: w.follow}
}

// Judge takes each result of the daemon's check. During a restart loop it returns a failure, even between two exits.
func (w *Watcher) Judge(ctx context.Context, result probes.Result) probes.Result {
	if alive := result.Status == probes.Pass || result.Status == probes.Warn && result.Reason != probes.ReasonStarting; !w.alive.Swap(alive) && alive {
		select {
		case w.answers <- struct{}{}:
		default:
		}
	}
	h := w.history.Load()
	if !h.looping(time.Now()) || result.Status == probes.Skip || result.Status == probes.Unknown {
		return result
	}
	name, advice := w.Identify(ctx)
	return probes.Failed(w.Restarting, "%s is restarting in a loop (%s)", name, h.describe()).
		WithRemedy("%s", advice.ReadLog()).WithFacts(probes.Facts{Path: result.Facts.Path})
}

func (w *Watcher) follow(ctx context.Context, checkpoint string, report func(probes.Batch)) {
	w.history.Store(new(parseHistory(checkpoint, time.Now())))
	if w.history.Load().looping(time.Now()) {
		report(probes.Batch{Recheck: true})
	}
	for searchUntil := time.Now(); ; searchUntil = time.Now().Add(searchFor) {
		process := w.awaitStart(ctx, searchUntil)
		if process == nil {
			return
		}
		name, advice := w.Identify(ctx)
		unit := w.host.ServiceIfKnown(ctx, advice.Service)
		ended := w.awaitEnd(ctx, process)
		now := time.Now()
		life, dated := w.host.Age(process)
		if ended.How == "" && unit.PID == process.PID {
			ended = w.askServiceManager(ctx, unit)
		}
		if ctx.Err() != nil {
			return
		}
		crashed := ended.How != "" && !ended.Orderly
		next := w.history.Load().after(exit{At: now, Short: dated && life < shortLife, Crash: crashed}, ended.How)
		w.history.Store(&next)
		w.alive.Store(false)
		batch := probes.Batch{Checkpoint: next.checkpoint(), Recheck: true}
		if crashed {
			message := fmt.Sprintf("%s (pid %d) %s", name, process.PID, ended.How)
			if dated {
				message += " after running for " + words.Span(life)
			}
			crash := probes.Occurred(now, w.Crashed, process.Name, message)
			crash.Check = w.Check
			batch.Occurrences = append(batch.Occurrences, crash)
		}
		report(batch)
	}
}

// awaitStart returns nil once ctx has ended.
func (w *Watcher) awaitStart(ctx context.Context, searchUntil time.Time) *host.Process {
	for ctx.Err() == nil {
		if process := w.Find(ctx); process != nil && w.runs(process) {
			return process
		}
		var again <-chan time.Time
		if time.Now().Before(searchUntil) {
			again = time.After(searchEvery)
		}
		select {
		case <-ctx.Done():
		case <-w.answers:
			searchUntil = time.Now().Add(2 * searchEvery)
		case <-again:
		}
	}
	return nil
}

func (w *Watcher) runs(process *host.Process) bool {
	current, err := w.host.Process(process.PID)
	return process.Is(current) || probes.Starved(err)
}

func (w *Watcher) awaitEnd(ctx context.Context, process *host.Process) host.Exit {
	if ended, err := w.host.AwaitExitStatus(ctx, process); err == nil && !w.runs(process) {
		return ended
	}
	for w.runs(process) && sleep(ctx, pollEvery) { //nolint:revive // The condition does the waiting.
	}
	return host.Exit{}
}

// askServiceManager tells a crash from a stop by whether systemd had to step in.
func (w *Watcher) askServiceManager(ctx context.Context, before host.Service) host.Exit {
	sleep(ctx, serviceLag)
	switch after := w.host.ServiceIfKnown(ctx, before.Name); {
	case after.State == host.ServiceFailed:
		return host.Exit{How: fmt.Sprintf("ended, and %s is failed", after.Name)}
	case after.State == host.ServiceRestarting, after.Restarts > before.Restarts:
		return host.Exit{How: "ended without being stopped, and is started again"}
	default:
		return host.Exit{}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Behind returns the process of a program that serves a socket, or nil. The name alone could be that of another
// copy, such as Docker's containerd beside k3s's.
func Behind(ctx context.Context, h *host.Host, socket, program string) *host.Process {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	pid, err := h.Listener(ctx, socket)
	if err != nil {
		return nil
	}
	if process, err := h.Process(pid); err == nil && process.Name == program {
		return process
	}
	// With socket activation the listener is systemd.
	if named, _ := h.FindProcesses(program); len(named) > 0 {
		return &named[0]
	}
	return nil
}
