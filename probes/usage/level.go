package usage

import (
	"slices"

	"nodevet/probes"
)

// level is how things stood with a resource when a check ran.
type level struct {
	status          probes.Status
	used, available int64
}

// shortage reads the level from a result, and reports whether it is worth a scan.
// A signal's check that fails with no figures has found a hung or broken filesystem, which is best left alone.
func (s survey) shortage(id probes.ID, result probes.Result) (level, bool) {
	now, facts := level{status: result.Status}, result.Facts
	switch {
	case facts.Signal != nil:
		now.used, now.available = facts.Capacity-facts.Available, facts.Available
	case slices.Contains(probes.Signals(), id):
		return now, false
	case facts.Value != nil && facts.Limit != nil:
		now.used, now.available = *facts.Value, *facts.Limit-*facts.Value
	}
	troubled := result.Status == probes.Warn || result.Status == probes.Fail
	return now, troubled && (s.reasons == nil || slices.Contains(s.reasons, result.Reason))
}

// differs reports whether use has moved by more than 1% of capacity.
func (l level) differs(other level) bool {
	return max(l.used-other.used, other.used-l.used) > (l.used+l.available)/100
}
