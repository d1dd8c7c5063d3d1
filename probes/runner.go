package probes

import (
	"context"
	"errors"
	"runtime"
	"sync"

	"nodevet/probes/internal/flight"
	"nodevet/probes/words"
)

const (
	// maxText bounds a message or remedy, whatever a daemon answered.
	maxText = 1024
	maxFact = 256
)

// Runner runs one probe so that a hang or a panic affects only that probe's result.
type Runner struct {
	Probe
	flight flight.Single[Result]
}

// Check runs the probe once. While an earlier run is stuck, it waits for that one instead of starting another.
func (r *Runner) Check(ctx context.Context) Result {
	result := r.attempt(ctx)
	result.ID = r.ID
	return result.printable()
}

func (r *Runner) attempt(ctx context.Context) Result {
	if r.Foreign() {
		return Skipped("applies to %s only", r.OS)
	}
	ctx, cancel := flight.WithPatience(ctx, r.Deadline(), context.DeadlineExceeded)
	defer cancel()
	result, err := r.flight.Do(ctx, func() (Result, error) {
		result := r.Run(ctx)
		return result, ctx.Err() // A run that was cut short would blame what it was asking.
	})
	switch {
	case errors.Is(err, flight.ErrPanicked):
		return Undecided(reasonPanicked, "the check crashed: %v", err).
			WithRemedy("this is a fault in nodevet: report it, and leave the check out with --skip %s", r.ID)
	case err != nil:
		return Undecided(reasonTimedOut, "the check did not finish within %s", words.Span(r.Deadline())).
			WithRemedy("look for a hung mount or a stalled disk; it reads %s", r.Reads)
	}
	return result
}

// printable is the one place where what the host said is made safe to show.
func (r Result) printable() Result {
	r.Message, r.Remedy = words.Line(r.Message, maxText), words.Line(r.Remedy, maxText)
	facts := &r.Facts
	for _, text := range []*string{&facts.Path, &facts.Device, &facts.Name, &facts.Version, &facts.Found, &facts.Wanted} {
		*text = words.Line(*text, maxFact)
	}
	facts.Usage = facts.Usage.printable()
	if facts.Signal != nil {
		facts.Signal = new(*facts.Signal) // Callers that shared one run share the original.
		facts.ThresholdSource = words.Line(facts.ThresholdSource, maxFact)
	}
	items := facts.Items
	facts.Items = nil
	for _, item := range items {
		facts.Items = append(facts.Items, words.Line(item, maxFact))
	}
	return r
}

// CheckAll runs the probes once, side by side, and returns their linked results in the same order.
func CheckAll(ctx context.Context, all []Probe) []Result {
	results := make([]Result, len(all))
	var group sync.WaitGroup
	gate := NewGate(runtime.GOMAXPROCS(0))
	for i, probe := range all {
		group.Go(func() {
			defer gate.Enter(probe.Pace)()
			results[i] = (&Runner{Probe: probe}).Check(ctx)
		})
	}
	group.Wait()
	return Link(results)
}
