// Package runner runs checks so that a hang or a panic affects only that check's result.
package runner

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonTimedOut health.Reason = "ProbeTimedOut"
	reasonPanicked health.Reason = "ProbePanicked"
)

// Runner runs one check, again and again.
type Runner struct {
	health.Check
	running bounded.Single[health.Result]
}

// Once runs the check. While an earlier run is stuck, it waits for that one instead of starting another.
func (r *Runner) Once(ctx context.Context) health.Result {
	result := r.attempt(ctx)
	result.ID = r.ID
	return r.Problems.Classify(result).Printable()
}

func (r *Runner) attempt(ctx context.Context) health.Result {
	if r.Foreign() {
		return health.Skipped("applies to %s only", r.OS)
	}
	ctx, cancel := bounded.WithTimeout(ctx, r.Deadline(), context.DeadlineExceeded)
	defer cancel()
	result, err := r.running.Do(ctx, func() (health.Result, error) {
		result := r.Run(ctx)
		return result, ctx.Err() // A run that was cut short would blame what it was asking.
	})
	switch {
	case errors.Is(err, bounded.ErrPanicked):
		return health.Undecided(reasonPanicked, "the check crashed: %v", err).
			WithRemedy("this is a fault in nodevet: report it, and leave the check out with --skip %s", r.ID)
	case err != nil:
		return health.Undecided(reasonTimedOut, "the check did not finish within %s", words.Span(r.Deadline())).
			WithRemedy("look for a hung mount, a stalled disk or a want of CPU; it reads %s", r.Reads)
	}
	return result
}

// All runs the checks once, side by side, and returns their diagnosed and rendered results in the same order.
func All(ctx context.Context, all []health.Check) []health.Result {
	results := make([]health.Result, len(all))
	var group sync.WaitGroup
	gate := NewGate(runtime.GOMAXPROCS(0))
	for i, check := range all {
		group.Go(func() {
			defer gate.Enter(check.Pace)()
			results[i] = (&Runner{Check: check}).Once(ctx)
		})
	}
	group.Wait()
	return health.RenderAll(health.Diagnose(results))
}
