package usage

import (
	"slices"

	"nodevet/probes/health"
)

// level is how things stood with a resource when a check ran.
type level struct {
	status          health.Status
	used, available int64
}

// shortage reads the level from a result, and reports whether it is worth a scan.
// A signal's check that fails with no figures has found a hung or broken filesystem, which is best left alone.
func (s search) shortage(id health.ID, result health.Result) (level, bool) {
	now, facts := level{status: result.Status}, result.Facts
	switch {
	case facts.Signal != nil:
		now.used, now.available = facts.Capacity-facts.Available, facts.Available
	case slices.Contains(health.Signals(), id):
		return now, false
	case facts.Value != nil && facts.Limit != nil:
		now.used, now.available = *facts.Value, *facts.Limit-*facts.Value
	}
	return now, result.Status == health.Fail || result.Status == health.Warn && !s.onlyFailures
}

// known is false for a check that gives no figures.
func (l level) known() bool { return l.used+l.available > 0 }

// differs reports whether use has moved by more than 1% of capacity.
func (l level) differs(other level) bool {
	return max(l.used-other.used, other.used-l.used) > (l.used+l.available)/100
}
