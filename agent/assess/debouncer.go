package assess

import (
	"cmp"
	"time"

	"nodevet/agent/findings"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonStale health.Reason = "ResultStale"

	// A check that fails again within relapseWindow must stay well relapseFactor times as long to be believed.
	relapseWindow = 5 * time.Minute
	relapseFactor = 4
	// shortestRespite is how long a check must be well for its next failure to count as another, and not as a flicker.
	shortestRespite = 5 * time.Second
)

// Trend is whether a check's latest result agrees with what is believed.
type Trend int

// The trends.
const (
	Settled Trend = iota
	// Failing is a failure that has not lasted its hold yet.
	Failing
	// Changing is any other change that has not lasted its hold yet.
	Changing
)

// change is what a result did to the belief about its check.
type change int

const (
	unchanged change = iota
	changed
	// relapsed is a failure that came back before its recovery was believed.
	relapsed
)

// debouncer believes a check's result once it has lasted. Its methods change it, so they are called on a copy, and
// replace what its pointers refer to.
type debouncer struct {
	*Check
	latest         health.Result
	observed, took time.Duration

	// settled is what the agent believes. It is nil until a first result has lasted its hold.
	settled *findings.Finding
	// Each of these is when the current run of such results began, or nil.
	failingSince, worseSince, betterSince *Instant

	// lastFailure is the latest failure that has ended.
	lastFailure *findings.Finding
	// consequence is the settled result as it last pointed at another check.
	consequence *health.Result
}

func (d *debouncer) hasRun() bool  { return d.latest.Status != "" }
func (d *debouncer) failing() bool { return d.settled != nil && d.settled.Status == health.Fail }

// awaited reports whether the first round waits for this check. A user's program that hangs must not hold back the rest.
func (d *debouncer) awaited(now Instant) bool {
	const longestWaitForCustom = 8 * time.Second
	return !d.hasRun() && (!d.isCustom() || now.Elapsed < longestWaitForCustom)
}

func (d *debouncer) escalates() bool { return d.settled.Status == health.Warn && d.settled.Escalating }

func (d *debouncer) warnsOf(reason health.Reason) bool {
	return d.settled != nil && d.settled.Status == health.Warn && d.settled.Reason == reason
}

// rank is severity with pass and skip level, since neither is news.
func rank(status health.Status) int { return max(status.Severity(), health.Pass.Severity()) }

func (d *debouncer) observe(run Run, now Instant, rules *Rules) change {
	result, started := run.Result, now.minus(run.Took)
	respite := d.failing() && d.hasRun() && !d.latest.Status.IsProblem() && d.betterSince != nil && started.Elapsed-d.betterSince.Elapsed >= shortestRespite
	d.latest, d.observed, d.took = result, now.Elapsed, run.Took
	believed := health.Pass
	if d.settled != nil {
		believed = d.settled.Status
	}
	step := rank(result.Status) - rank(believed)
	mark(&d.failingSince, result.Status == health.Fail, started)
	mark(&d.worseSince, step > 0, started)
	mark(&d.betterSince, step < 0, started)

	lasted := func(since *Instant, hold time.Duration) bool { return now.Elapsed-since.Elapsed >= hold }
	switch {
	case step == 0 && d.settled == nil:
		d.settle(result, started.Wall)
	case step == 0:
		return d.refresh(result, respite)
	case step < 0 && lasted(d.betterSince, d.recoveryHold(rules)):
		d.settle(result, d.betterSince.Wall)
	case step > 0 && result.Status == health.Fail && lasted(d.failingSince, d.FailHold):
		d.settle(result, d.failingSince.Wall)
	case step > 0 && result.Status != health.Fail && lasted(d.worseSince, *cmp.Or(d.Custom.WarnHold, &rules.WarnHold)):
		d.settle(result, d.worseSince.Wall)
	default:
		return unchanged
	}
	return changed
}

// expire takes the want of a new result as an unknown one. That too must last its hold, so that waking from a pause of
// the whole machine does not disturb a condition.
func (d *debouncer) expire(now Instant, rules *Rules) change {
	observed := d.observed
	stale := health.Undecided(reasonStale, "the last result is %s old", words.Span(now.Elapsed-observed))
	stale.ID = d.ID
	outcome := d.observe(Run{Result: stale}, now, rules)
	d.observed = observed
	return outcome
}

func mark(since **Instant, holds bool, now Instant) {
	if !holds {
		*since = nil
	} else if *since == nil {
		*since = new(now)
	}
}

func (d *debouncer) recoveryHold(rules *Rules) time.Duration {
	hold := *cmp.Or(d.Custom.RecoverHold, &rules.RecoverHold)
	if d.settled.Relapsed {
		return relapseFactor * hold
	}
	return hold
}

// refresh takes the new figures of a result whose status has not changed.
func (d *debouncer) refresh(result health.Result, afterRespite bool) change {
	before := d.settled.Result
	d.settled = new(*d.settled)
	d.settled.Result = result
	switch {
	case afterRespite:
		return relapsed
	case before.Reason != result.Reason, result.Status.IsProblem() && (before.CausedBy != result.CausedBy || causeOf(before) != causeOf(result)):
		return changed
	default:
		return unchanged
	}
}

func (d *debouncer) settle(result health.Result, since time.Time) {
	if d.failing() {
		d.lastFailure = new(*d.settled)
		d.lastFailure.Result, d.lastFailure.Until = health.Render(d.settled.Result), since
	}
	again := result.Status == health.Fail && d.lastFailure != nil && since.Sub(d.lastFailure.Until) < relapseWindow
	d.settled = &findings.Finding{Result: result, Area: d.Area, Since: since, Relapsed: again}
	d.worseSince, d.betterSince, d.consequence = nil, nil, nil
}

func (d *debouncer) trend() Trend {
	switch {
	case d.worseSince == nil && d.betterSince == nil:
		return Settled
	case d.latest.Status == health.Fail:
		return Failing
	default:
		return Changing
	}
}
