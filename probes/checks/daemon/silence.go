package daemon

import (
	"context"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

const reasonHostBusy health.Reason = "HostTooBusy"

// Ask runs the part of a check that waits for the daemon. One that it finds hung is called so, and a restart advised,
// only if the daemon was not waiting for a CPU, memory or a disk meanwhile.
func (w *Watcher) Ask(ctx context.Context, judge func() health.Result) health.Result {
	var result health.Result
	wait, found := w.pulse.Time(ctx, func() bool {
		result = judge()
		return result.Reason == w.Hung
	})
	switch {
	case !found:
		return result
	case wait.Unclear():
		return health.Undecided(reasonHostBusy, "%s is slow to answer, and the host is too busy to tell whether it is hung", w.name(ctx)).
			WithRemedy("look again in half a minute").WithFacts(result.Facts)
	case wait.Starves():
		return wait.Explain(health.Failed(w.Starved, "%s is starved, and too slow to answer", w.name(ctx)).WithFacts(result.Facts))
	default:
		return wait.Explain(result)
	}
}

func (w *Watcher) name(ctx context.Context) string {
	name, _ := w.Identify(ctx)
	return name
}

// findEvenIfSilent goes by the program's name where the daemon no longer takes connections.
func (w *Watcher) findEvenIfSilent(ctx context.Context) *host.Process {
	if process := w.Find(ctx); process != nil {
		return process
	}
	return w.Log.Process(ctx)
}

// blockedInKernel reports whether a thread of the daemon's waits as one does for a dead file server.
func (w *Watcher) blockedInKernel(ctx context.Context) bool {
	process := w.Log.Process(ctx)
	if process == nil {
		return false
	}
	threads, _ := w.host.Threads(process.PID) // What cannot be read shows no link.
	return threads.Blocked > 0
}
