package health

import (
	"time"

	"nodevet/agent/findings"
	"nodevet/probes"
)

const (
	// A check that fails again within relapseWindow must stay well relapseFactor times as long to be believed.
	relapseWindow = 5 * time.Minute
	relapseFactor = 4
)

// track is one check's results over time.
type track struct {
	Check
	latest   probes.Result
	observed time.Time
	took     time.Duration

	// settled is what the agent believes. It is nil until a first result has lasted its hold.
	settled *findings.Finding
	// Each of these is when the current run of such results began, or zero.
	failingSince, worseSince, betterSince time.Time

	// lastFailure is the latest failure that has ended.
	lastFailure *findings.Finding
	relapsed    bool
	// consequence is the settled result as it last pointed at another check.
	consequence *probes.Result
}

// rank is severity with pass and skip level, since neither is news.
func rank(status probes.Status) int { return max(status.Severity(), probes.Pass.Severity()) }

// observe takes the result of a run that began at started, and reports whether the settled result changed in kind.
func (t *track) observe(result probes.Result, started, now time.Time, holds Holds) bool {
	t.latest, t.observed, t.took = result, now, now.Sub(started)
	believed := probes.Pass
	if t.settled != nil {
		believed = t.settled.Status
	}
	change := rank(result.Status) - rank(believed)
	mark(&t.failingSince, result.Status == probes.Fail, started)
	mark(&t.worseSince, change > 0, started)
	mark(&t.betterSince, change < 0, started)

	switch {
	case change == 0:
		return t.refresh(result, started)
	case change < 0 && now.Sub(t.betterSince) >= t.recoveryHold(holds):
		t.settle(result, t.betterSince)
	case change > 0 && result.Status == probes.Fail && now.Sub(t.failingSince) >= t.FailHold:
		t.settle(result, t.failingSince)
	case change > 0 && result.Status != probes.Fail && now.Sub(t.worseSince) >= holds.Warn:
		t.settle(result, t.worseSince)
	default:
		return false
	}
	return true
}

func mark(since *time.Time, holds bool, now time.Time) {
	if !holds {
		*since = time.Time{}
	} else if since.IsZero() {
		*since = now
	}
}

func (t *track) recoveryHold(holds Holds) time.Duration {
	if t.relapsed {
		return relapseFactor * holds.Recover
	}
	return holds.Recover
}

// refresh takes the new figures of a result whose status has not changed.
func (t *track) refresh(result probes.Result, now time.Time) bool {
	if t.settled == nil {
		t.settle(result, now)
		return true
	}
	before := t.settled.Result
	t.settled.Result = result
	return before.Reason != result.Reason || result.Status.IsProblem() && findings.Wording(before.Message) != findings.Wording(result.Message)
}

func (t *track) settle(result probes.Result, since time.Time) {
	if t.settled != nil && t.settled.Status == probes.Fail {
		t.lastFailure = t.settled
		t.lastFailure.Until = since
	}
	t.relapsed = result.Status == probes.Fail && t.lastFailure != nil && since.Sub(t.lastFailure.Until) < relapseWindow
	t.settled = &findings.Finding{Result: result, Area: t.Area, Since: since}
	t.worseSince, t.betterSince, t.consequence = time.Time{}, time.Time{}, nil
}

func (t *track) trend() Trend {
	switch {
	case t.worseSince.IsZero() && t.betterSince.IsZero():
		return Settled
	case t.latest.Status == probes.Fail:
		return Failing
	default:
		return Changing
	}
}
