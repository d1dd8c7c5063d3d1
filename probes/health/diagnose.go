package health

import (
	"slices"
	"strings"
)

// likelihood is how well one failure accounts for another problem.
type likelihood int

const (
	ruledOut likelihood = iota
	possible
	// confirmed is a cause that the failing component's own words name.
	confirmed
)

// Diagnose returns the results with each consequence pointing at the failure that best accounts for it. A silenced
// failure accounts for nothing, so that its consequences raise their own alarms.
func Diagnose(results []Result) []Result {
	linked := slices.Clone(results)
	var suspects []*Result // Of hundreds of failures, few can cause another.
	for i := range linked {
		if linked[i].canBeCause() && len(linked[i].Type.Causes) > 0 {
			suspects = append(suspects, &linked[i])
		}
	}
	for i := range linked {
		result := &linked[i]
		if !result.Status.IsProblem() {
			continue
		}
		// One that an earlier agent stored has its cause in its message already.
		if result.CausedBy != "" {
			if !slices.ContainsFunc(results, func(r Result) bool { return r.ID == result.CausedBy && r.canBeCause() }) {
				result.CausedBy = ""
			}
			continue
		}
		best := ruledOut
		for _, suspect := range suspects {
			// A cause that already leads to this result would close a circle, and silence both.
			if fit := suspect.accountsFor(result); fit > best && !suspect.leadsTo(result) {
				best, result.cause, result.CausedBy = fit, suspect, suspect.ID
			}
		}
	}
	return linked
}

func (r *Result) canBeCause() bool { return r.Status == Fail && !r.Silenced }

func (r *Result) accountsFor(other *Result) likelihood {
	affects := func(e Effect) bool { return e.ID == other.ID && (e.Reason == "" || e.Reason == other.Reason) }
	if !slices.ContainsFunc(r.Type.Causes, affects) || slices.Contains(r.spared, other.ID) {
		return ruledOut
	}
	switch said := other.Evidence.testimony(); {
	case said == "" || len(r.Type.Keywords) == 0:
		return possible
	case slices.ContainsFunc(r.Type.Keywords, func(keyword string) bool { return strings.Contains(said, keyword) }):
		return confirmed
	default:
		return ruledOut
	}
}

func (r *Result) leadsTo(other *Result) bool {
	return r == other || r.CausedBy == other.ID || r.cause != nil && r.cause.leadsTo(other)
}

// Urgency orders results as Severity does, with a cause above its consequences.
func (r Result) Urgency() int {
	if r.CausedBy != "" {
		return 2*r.Status.Severity() - 1
	}
	return 2 * r.Status.Severity()
}
