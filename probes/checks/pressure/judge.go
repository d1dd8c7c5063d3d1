package pressure

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
)

const (
	reasonNearThreshold health.Reason = "NearEvictionThreshold"
	reasonNearFloor     health.Reason = "NearFloor"
)

// reading is one measurement of a signal.
type reading struct {
	// subject and noun make the sentence "SUBJECT has 3 of 40 NOUN".
	subject, noun       string
	spell               func(int64) string
	available, capacity int64
	// relief is the remedy, with %s in place of the amount to release.
	relief string
	facts  health.Facts
	// elaborate, when set, adds to a shortage what costs too much to read every time.
	elaborate func(health.Result) health.Result
}

func plainCount(n int64) string { return strconv.FormatInt(n, 10) }

// check judges one signal, run after run.
type check struct {
	signal
	kubelet *kubelet.Finder
	// tripped mirrors the kubelet: once past a threshold, a signal must also win back the minimum reclaim.
	tripped atomic.Bool
}

// resume keeps a minimum reclaim tripped across a restart of the agent, as it stays in the kubelet.
func (c *check) resume(last health.Result) {
	if last.Status == health.Fail && (last.Reason == health.ReasonBelowEvictionThreshold || last.Reason == health.ReasonBelowMinimumReclaim) {
		c.tripped.Store(true)
	}
}

func (c *check) run(ctx context.Context) health.Result {
	state := c.kubelet.Look(ctx)
	if c.unwatched {
		state = unwatchedOnWindows()
	}
	if _, absent := c.kubelet.Absence(ctx); absent {
		state = withoutKubelet(state)
	}
	r, verdict := c.measure(ctx, state.Settings)
	if verdict != nil {
		return *verdict
	}
	facts := r.facts
	facts.Signal = &health.Signal{Available: r.available, Capacity: r.capacity}
	measured := fmt.Sprintf("%s has %s of %s %s", r.subject, r.spell(r.available), r.spell(r.capacity), r.noun)
	if state.SettingsErr != nil {
		facts.Floor = c.floor.Of(r.capacity)
		result := health.Unreadable("the kubelet's thresholds", state.SettingsErr)
		if r.available < facts.Floor { // That is a fault whatever the threshold may be.
			result.Status, result.Reason = health.Fail, health.ReasonBelowFloor
		}
		result.Message = measured + ", but nodevet " + result.Message
		return result.WithFacts(facts)
	}
	limit := c.limitOf(state, r, facts.Signal)
	result := c.judge(r, measured, limit, facts.Signal).WithFacts(facts)
	if result.Status.IsProblem() && r.elaborate != nil {
		return r.elaborate(result)
	}
	return result
}

// withoutKubelet leaves nodevet's floors as the only limits, since a control plane needs memory and disk too.
func withoutKubelet(state kubelet.State) kubelet.State {
	settings := state.Settings
	settings.Hard, settings.Soft, settings.NoThresholdSource = nil, nil, "a role that runs no kubelet"
	return kubelet.State{Settings: settings}
}

// limitOf records the limits in the signal, and returns the phrase that names the one that counts.
func (c *check) limitOf(state kubelet.State, r reading, s *health.Signal) string {
	settings := state.Settings
	threshold, kind := settings.Hard[c.ID], "threshold"
	s.HardThreshold, s.SoftThreshold = threshold.Of(r.capacity), settings.Soft[c.ID].Of(r.capacity)
	// A grace period delays eviction, but not the taint.
	if s.SoftThreshold > s.HardThreshold {
		threshold, kind = settings.Soft[c.ID], "soft threshold"
	}
	note := ""
	if state.Edited {
		note = "; edited since, which counts once the kubelet restarts"
	} else if state.Doubt != "" {
		note = "; " + state.Doubt
	}
	if s.Threshold = threshold.Of(r.capacity); s.Threshold == 0 {
		s.Floor, s.ThresholdSource = c.floor.Of(r.capacity), settings.NoThresholdSource
		return fmt.Sprintf("nodevet's floor of %s (no kubelet threshold in %s, so Kubernetes will neither taint nor evict for it%s)",
			r.spell(s.Floor), s.ThresholdSource, note)
	}
	s.ThresholdSource, s.MinimumReclaim = threshold.Source, settings.MinimumReclaim[c.ID].Of(r.capacity)
	if threshold.Percent > 0 {
		return fmt.Sprintf("the kubelet's %s of %s (%s, from %s%s)", kind, threshold.Text, r.spell(s.Threshold), threshold.Source, note)
	}
	return fmt.Sprintf("the kubelet's %s of %s (from %s%s)", kind, r.spell(s.Threshold), threshold.Source, note)
}

func (c *check) judge(r reading, measured, limitPhrase string, s *health.Signal) health.Result {
	limit, below, near := s.Threshold, health.ReasonBelowEvictionThreshold, reasonNearThreshold
	if limit == 0 {
		limit, below, near = s.Floor, health.ReasonBelowFloor, reasonNearFloor
	}
	clearsAt, warnsAt := limit+s.MinimumReclaim, limit+c.margin.Of(r.capacity)
	held := r.available < clearsAt && c.tripped.Load()
	c.tripped.Store(r.available < limit || held)
	release := func(target int64) string { return fmt.Sprintf(r.relief, r.spell(target-r.available)) }
	switch {
	case r.available < limit:
		return health.Failed(below, "%s, below %s", measured, limitPhrase).WithRemedy("%s", release(clearsAt))
	case held:
		return health.Failed(health.ReasonBelowMinimumReclaim, "%s; it fell below %s, and the kubelet's minimum reclaim holds it until %s",
			measured, limitPhrase, r.spell(clearsAt)).WithRemedy("%s", release(clearsAt))
	case r.available < warnsAt:
		return health.Warned(near, "%s, only %s above %s", measured, r.spell(r.available-limit), limitPhrase).
			WithRemedy("%s", release(warnsAt))
	default:
		return health.Passed("%s, above %s", measured, limitPhrase)
	}
}

func unreadable(what string, err error) (reading, *health.Result) {
	return reading{}, new(health.Unreadable(what, err))
}
