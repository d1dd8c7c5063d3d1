// Package daemon is what the checks of the kubelet, the runtime and Docker share. It sees a daemon end between polls,
// and explains a failure with the daemon's own words.
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes/checks/starvation"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/logs"
	"nodevet/probes/logs/lastwords"
	"nodevet/probes/node"
	"nodevet/probes/wait"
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
	Check health.ID
	Log   *logs.Daemon
	// Crashed is the reason of an occurrence, and the others are those of the check's failures.
	Crashed, Restarting, Down, Hung, Starved health.Reason
	// Unwell are the reasons of a daemon that runs and does not work.
	Unwell []health.Reason
	// Find returns the daemon's process, or nil while it has none.
	Find func(context.Context) *host.Process
	// Identify gives its name in a sentence, and its service.
	Identify func(context.Context) (name string, advice Advice)
	// Unused, when set, reports whether pods run without it.
	Unused func(context.Context) bool
}

// Watcher follows one daemon through its restarts.
type Watcher struct {
	Daemon
	host    *host.Host
	words   *LastWords
	pulse   *starvation.Pulse
	logs    *node.Logs
	history atomic.Pointer[history]
	// answers is signalled when the check finds the daemon alive, and had not at its last run.
	answers wait.Wakeup
	alive   atomic.Bool

	// These belong to the check's run.
	passed bool
	output logs.Location
}

// NewWatcher returns a watcher that does nothing until its source is followed.
func NewWatcher(env *node.Env, d Daemon) *Watcher {
	w := &Watcher{Daemon: d, host: env.Host.BestEffort(), words: NewLastWords(env), logs: env.Logs, answers: wait.NewWakeup()}
	w.history.Store(&history{})
	w.pulse = starvation.Register(env, starvation.Daemon{Check: d.Check, Name: w.name, Find: w.findEvenIfSilent, Unused: d.Unused})
	return w
}

// Source is for the daemon's check to carry.
func (w *Watcher) Source() *health.Source {
	return &health.Source{Name: string(w.Check), Reasons: []health.Reason{w.Crashed}, Follow: w.follow}
}

// Problems declares the daemon's failures, all but one of which a restart may end.
func (w *Watcher) Problems() health.Problems {
	all := health.Problems{{Reason: w.Starved, Starvation: true}}
	for _, reason := range append([]health.Reason{w.Down, w.Restarting, w.Hung}, w.Unwell...) {
		all = append(all, health.ProblemType{Reason: reason, Repair: health.Restart})
	}
	return all
}

// Explain adds to a failure what the daemon's log or the host shows of it, and a remedy if it has none. It takes at
// most ExplainTimeout.
func (w *Watcher) Explain(ctx context.Context, result health.Result) health.Result {
	w.learnOutput(ctx, result.Status == health.Pass)
	state := lastwords.Unwell
	switch {
	case result.Reason == w.Down:
		state = lastwords.Down
	case result.Reason == w.Restarting:
		state = lastwords.Looping
	case result.Reason != w.Hung && !slices.Contains(w.Unwell, result.Reason):
		return result
	}
	_, advice := w.Identify(ctx)
	if result.Reason == w.Hung {
		result = result.WithRemedy("%s", cmp.Or(result.Remedy, advice.Restart()))
		blocked := sync.OnceValue(func() bool { return w.blockedInKernel(ctx) })
		return WithHungMounts(result, w.host.HungMounts(ctx), func(host.Mount) bool { return blocked() })
	}
	return w.words.Explain(ctx, result, w.Log, state, advice)
}

// learnOutput notes where the daemon writes while that can still be seen.
func (w *Watcher) learnOutput(ctx context.Context, passed bool) {
	if passed && !w.passed {
		w.Log.Process(ctx)
	}
	w.passed = passed
	if output := w.Log.Output(); output != w.output {
		w.output = output
		w.logs.Recheck()
	}
}

// Judge takes each result of the daemon's check. During a restart loop it returns a failure, even between two exits.
func (w *Watcher) Judge(ctx context.Context, result health.Result) health.Result {
	if alive := result.Status == health.Pass || result.Status == health.Warn && result.Reason != health.ReasonStarting; !w.alive.Swap(alive) && alive {
		w.answers.Send()
	}
	h := w.history.Load()
	if !h.looping(time.Now()) || result.Status == health.Skip || result.Status == health.Unknown {
		return result
	}
	name, _ := w.Identify(ctx)
	return health.Failed(w.Restarting, "%s is restarting in a loop (%s)", name, h.describe()).WithFacts(health.Facts{Path: result.Facts.Path})
}

func (w *Watcher) follow(ctx context.Context, checkpoint string, report func(health.Batch)) {
	stored := parseHistory(checkpoint, time.Now())
	// A reboot may have been the cure, and a loop that outlasted it would invite another.
	if uptime, err := w.host.Uptime(); err == nil && len(stored.Exits) > 0 && time.Since(stored.last()) > uptime {
		stored = history{}
	}
	w.history.Store(&stored)
	if w.history.Load().looping(time.Now()) {
		report(health.Batch{Recheck: true})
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
		batch := health.Batch{Checkpoint: next.checkpoint(), Recheck: true}
		if crashed {
			message := fmt.Sprintf("%s (pid %d) %s", name, process.PID, ended.How)
			if dated {
				message += " after running for " + words.Span(life)
			}
			crash := health.Occurred(now, w.Crashed, process.Name, message+w.words.ofCrash(ctx, w.Log).String())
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
	return process.Is(current) || health.Starved(err)
}

func (w *Watcher) awaitEnd(ctx context.Context, process *host.Process) host.Exit {
	if ended, err := w.host.AwaitExitStatus(ctx, process); err == nil && !w.runs(process) {
		return ended
	}
	for w.runs(process) && wait.Sleep(ctx, pollEvery) { //nolint:revive // The condition does the waiting.
	}
	return host.Exit{}
}

// askServiceManager tells a crash from a stop by whether systemd had to step in.
func (w *Watcher) askServiceManager(ctx context.Context, before host.Service) host.Exit {
	wait.Sleep(ctx, serviceLag)
	switch after := w.host.ServiceIfKnown(ctx, before.Name); {
	case after.State == host.ServiceFailed:
		return host.Exit{How: fmt.Sprintf("ended, and %s is failed", after.Name)}
	case after.State == host.ServiceRestarting, after.Restarts > before.Restarts:
		return host.Exit{How: "ended without being stopped"}
	default:
		return host.Exit{}
	}
}

// ProcessServing returns the process of a program that serves a socket, or nil. The name alone could be that of another
// copy, such as Docker's containerd beside k3s's.
func ProcessServing(ctx context.Context, h *host.Host, socket, program string) *host.Process {
	h = h.BestEffort()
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
