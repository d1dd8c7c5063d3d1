// Package forecast estimates when a signal will reach its limit, and says nothing unless the decline is steady.
package forecast

import (
	"context"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonHeadingForThreshold health.Reason = "HeadingForEvictionThreshold"
	reasonHeadingForFloor     health.Reason = "HeadingForFloor"
)

// reach is how far a trend is carried forward, as a multiple of the time for which it has held.
const reach = 3

// Adding returns the check of a signal with a forecast added to its results. A horizon of 0 adds none.
func Adding(check health.Check, horizon time.Duration) health.Check {
	if measure := check.Run; horizon > 0 {
		f, start := newForecaster(horizon), time.Now()
		check.Run = func(ctx context.Context) health.Result { return f.apply(measure(ctx), time.Since(start)) }
	}
	return check
}

// forecaster follows one signal.
type forecaster struct {
	horizon time.Duration
	history history
	warning bool
}

func newForecaster(horizon time.Duration) *forecaster {
	return &forecaster{horizon: horizon, history: history{step: stepFor(horizon).Seconds()}}
}

// stepFor asks for 12 minutes of decline, which outlasts an image pull, unless the horizon is too near to wait so long.
func stepFor(horizon time.Duration) time.Duration { return min(time.Minute, horizon/60) }

// observe takes a reading, and returns the time that is left, or 0 when that cannot be told.
func (f *forecaster) observe(at time.Duration, headroom int64) time.Duration {
	f.history.add(point{at.Seconds(), float64(headroom)})
	// A warning ends later than it starts, so that an estimate near the edge does not flap.
	slack := 1.0
	if f.warning {
		slack = 1.25
	}
	left := f.history.secondsLeft(float64(headroom), slack*reach)
	f.warning = left > 0 && left <= slack*f.horizon.Seconds()
	return time.Duration(left * float64(time.Second))
}

func (f *forecaster) apply(result health.Result, at time.Duration) health.Result {
	signal := result.Facts.Signal
	if result.Status == health.Fail {
		// What the kubelet frees by eviction is no sign that the next decline will turn by itself.
		*f = *newForecaster(f.horizon)
	}
	if signal == nil || result.Status != health.Pass && result.Status != health.Warn {
		return result
	}
	left := f.observe(at, signal.Available-max(signal.Threshold, signal.Floor))
	signal.TimeToThresholdSeconds = int64(left.Round(time.Second).Seconds())
	if !f.warning {
		return result
	}
	reason, outcome := reasonHeadingForThreshold, "the node is tainted"
	if signal.Threshold == 0 {
		reason, outcome = reasonHeadingForFloor, "it reaches the floor"
	}
	result = result.Noting("at this rate %s in about %s", outcome, words.Span(rough(left)))
	if result.Status == health.Pass {
		result.Status, result.Reason, result.Escalating = health.Warn, reason, true
		result.Remedy = "stop the growth before then"
	}
	return result
}

// rough drops the precision that an estimate does not have.
func rough(left time.Duration) time.Duration {
	switch {
	case left < 2*time.Minute:
		return max(10*time.Second, left.Round(10*time.Second))
	case left < 20*time.Minute:
		return left
	default:
		return left.Round(5 * time.Minute)
	}
}
