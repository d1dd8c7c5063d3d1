package agent

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/wait"
)

// A source that panics is started again after a pause that doubles between these bounds.
const firstSourceRestart, slowestSourceRestart = time.Second, time.Minute

// crashedSources holds each *health.Source that waits to be started again.
type crashedSources struct{ sync.Map }

// doubt turns a pass into unknown while nothing reads the check's source.
func (c *crashedSources) doubt(check *health.Check, result health.Result) health.Result {
	if _, crashed := c.Load(check.Source); !crashed || result.Status != health.Pass {
		return result
	}
	unknown := health.Undecided("SourceCrashed", "the reader of %q crashed, and is being started again", check.Source.Name).
		WithRemedy("this is a fault in nodevet: report it, with the agent's log")
	unknown.ID = result.ID
	return unknown
}

// follow runs a source until ctx ends. After a panic it goes on from its last checkpoint.
func (a *agent) follow(ctx context.Context, source *health.Source, crashed *crashedSources, report func(health.Batch)) {
	for pause := firstSourceRestart; ; pause = min(2*pause, slowestSourceRestart) {
		began := time.Now()
		if !a.followOnce(ctx, source, report) {
			return
		}
		if time.Since(began) > slowestSourceRestart {
			pause = firstSourceRestart
		}
		crashed.Store(source, nil)
		report(health.Batch{Recheck: true})
		if !wait.Sleep(ctx, pause) {
			return
		}
		crashed.Delete(source)
		// By then it has either read what it missed, or crashed again.
		time.AfterFunc(firstSourceRestart, func() { report(health.Batch{Recheck: true}) })
	}
}

func (a *agent) followOnce(ctx context.Context, source *health.Source, report func(health.Batch)) (panicked bool) {
	ctx, cancel := context.WithCancel(ctx) // What it has started must not run beside its successor.
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			a.Log.Error("a source crashed and will be started again; this is a fault in nodevet: report it",
				"source", source.Name, "panic", cause, "stack", string(debug.Stack()))
			panicked = true
		}
	}()
	source.Follow(ctx, a.loop.snapshot().Findings.Checkpoints[source.Name], report)
	return false
}
