package agent

import (
	"cmp"
	"time"

	"nodevet/agent/assess"
	"nodevet/agent/config"
	"nodevet/probes/health"
)

const (
	// looksPerHold is how often a new failure is looked at before it is believed.
	looksPerHold = 4
	// shortestPause keeps a hold of zero, or an event that never stops firing, from spinning.
	shortestPause = 50 * time.Millisecond
)

// interval is how often a check runs while it passes.
func interval(p *health.Check, intervals config.Intervals) time.Duration {
	switch {
	case p.Foreign():
		return intervals.Slow.Duration
	case p.Custom != nil:
		return p.Custom.Interval
	case p.Pace == health.Fast:
		return intervals.Fast.Duration
	case p.Pace == health.Brisk:
		return 2 * intervals.Fast.Duration
	case p.Pace == health.Steady:
		return intervals.Steady.Duration
	default:
		return intervals.Slow.Duration
	}
}

// editsEvery is how soon an edit to a file is acted on. With the hold of a warning, it shows within a minute.
func editsEvery(intervals config.Intervals) time.Duration { return 3 * intervals.Steady.Duration }

// pause is long while all is well, and short on suspicion.
func (s *schedule) pause(j *job, result health.Result, trend assess.Trend) time.Duration {
	every, fast, steady := interval(&j.Check, s.intervals), s.intervals.Fast.Duration, s.intervals.Steady.Duration
	plunging := j.plunging(result)
	j.applied = j.applied || result.Status != health.Skip
	switch {
	case j.Custom != nil && trend == assess.Settled: // A user's program runs no more often than they said.
	case j.Custom != nil && trend == assess.Failing:
		return min(every, max(fast/2, failHold(&j.Check, s.holds)/looksPerHold))
	case j.Custom != nil:
		every = min(every, max(fast, *cmp.Or(j.Custom.RecoverHold, &s.holds.Recover.Duration)/looksPerHold))
	case trend == assess.Failing:
		return max(shortestPause, failHold(&j.Check, s.holds)/looksPerHold)
	case plunging:
		every = fast / 8
	case result.Status == health.Warn && result.Facts.Signal != nil:
		every = fast / 2 // Near a threshold, the kubelet may act at any moment.
	case trend == assess.Changing:
		every = min(every, fast)
	case result.Status == health.Fail:
		every = min(every, steady)
	case !j.applied && j.Pace == health.Steady && time.Since(s.epoch) > editsEvery(s.intervals): // It is about something that this host lacks.
		every = editsEvery(s.intervals)
	case result.Status.IsProblem():
		every = min(every, 3*steady)
	}
	return untilNext(s.epoch, every)
}

// plunging reports whether a signal will pass its threshold within a few readings, if it goes on falling as it just did.
func (j *job) plunging(result health.Result) bool {
	const readingsAhead = 8
	signal := result.Facts.Signal
	if signal == nil {
		return false
	}
	lost := j.available - signal.Available
	j.available = signal.Available
	return result.Status != health.Fail && signal.Threshold > 0 && signal.Available-signal.Threshold < readingsAhead*lost
}

// untilNext keeps every interval on one grid, so that the process wakes once for all that is due.
func untilNext(epoch time.Time, interval time.Duration) time.Duration {
	return interval - time.Since(epoch)%interval
}
