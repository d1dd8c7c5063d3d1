package probes

import (
	"slices"

	"nodevet/probes/words"
)

// Effect is a problem in one check that a failure in another brings about.
type Effect struct {
	ID ID
	// Reason narrows the effect to one kind of problem. Empty means any.
	Reason Reason
}

// KubeletCannotStart is the effect of a setting that makes the kubelet exit.
func KubeletCannotStart() []Effect {
	return []Effect{{KubeletHealth, ReasonKubeletNotRunning}, {KubeletHealth, ReasonKubeletRestarting}}
}

// Link returns the results with each consequence pointing at the failure that caused it.
func Link(results []Result) []Result {
	linked := slices.Clone(results)
	for i, result := range results {
		if !result.Status.IsProblem() {
			continue
		}
		for j := range results {
			// A cause that already points at this result would close a circle, and silence both.
			if i != j && results[j].accountsFor(result) && !leadsTo(linked, j, result.ID) {
				linked[i] = result.becauseOf(results[j])
				break
			}
		}
	}
	return linked
}

func (r Result) accountsFor(other Result) bool {
	return r.Status == Fail && slices.ContainsFunc(r.Explains, func(effect Effect) bool {
		return effect.ID == other.ID && (effect.Reason == "" || effect.Reason == other.Reason)
	})
}

func leadsTo(results []Result, from int, id ID) bool {
	for from >= 0 && results[from].CausedBy != "" {
		cause := results[from].CausedBy
		if cause == id {
			return true
		}
		from = slices.IndexFunc(results, func(r Result) bool { return r.ID == cause })
	}
	return false
}

func (r Result) becauseOf(cause Result) Result {
	r.CausedBy = cause.ID
	r.Message = words.Line(r.Message+": "+cause.Message, maxText)
	r.Remedy = cause.Remedy
	return r
}

// Urgency orders results as Severity does, with a cause above its consequences.
func (r Result) Urgency() int {
	if r.CausedBy != "" {
		return 2*r.Status.Severity() - 1
	}
	return 2 * r.Status.Severity()
}
