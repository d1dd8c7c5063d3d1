package assess

import (
	"slices"
	"time"

	"nodevet/agent/findings"
)

// Saved is what a snapshot hands to the agent's next start. Unlike the Node's copy it is not trimmed, and does not
// wait for the API server.
type Saved struct {
	Findings   findings.Findings `json:"findings"`
	Conditions []savedCondition  `json:"conditions"`
	// HasNodesPast is false for a run that never learnt what earlier agents had left on the Node.
	HasNodesPast bool `json:"hasNodesPast"`
}

type savedCondition struct {
	findings.Verdict
	Since, PreviousSince time.Time
	Inherited, Announced bool
}

// Save returns what the next start needs, and the Events that still wait for their checks, which it will not raise.
func (s *Snapshot) Save(now time.Time) (Saved, []Event) {
	saved, conditions := Saved{Findings: s.Findings, HasNodesPast: s.Recalled || s.resumed}, s.restoredConditions
	if saved.Findings.Time = now; s.Complete {
		conditions = slices.Concat(s.Conditions, conditions)
	}
	for _, c := range conditions {
		saved.Conditions = append(saved.Conditions, savedCondition{c.Verdict, c.Since, c.previousSince, c.inherited, c.announced})
	}
	var waiting []Event
	for _, held := range s.held {
		if !held.Failing {
			waiting = append(waiting, occurred(held.Occurrence, true))
		}
	}
	return saved, waiting
}

// resume continues from the state directory, unless another agent has written to the Node since. It comes before any
// result does.
func (s *Snapshot) resume(saved *Saved, node *NodeVersion, now Instant) {
	if node != nil && node.Object != nil {
		if stored, _ := findings.FromNode(node.Object); stored != nil && stored.Time.After(saved.Findings.Time) {
			return
		}
	}
	s.resumed, s.Findings.Silences = saved.HasNodesPast, saved.Findings.Silences
	s.restore(&saved.Findings, now)
	for _, c := range saved.Conditions {
		s.restoredConditions = append(s.restoredConditions,
			Condition{Verdict: c.Verdict, Since: c.Since, previousSince: c.PreviousSince, inherited: c.Inherited, announced: c.Announced})
	}
}

// withRestored adds to the conditions those of the last run that have their first verdict now, so that only a real
// change is a transition. Until then they are not published, since no check vouches for them.
func (s *Snapshot) withRestored(verdicts []findings.Verdict) Conditions {
	all, waiting := slices.Clip(s.Conditions), Conditions(nil)
	for _, verdict := range verdicts {
		if i := slices.IndexFunc(s.restoredConditions, func(c Condition) bool { return c.Type == verdict.Type }); i >= 0 {
			all = append(all, s.restoredConditions[i])
		}
	}
	for _, c := range s.restoredConditions {
		if !slices.ContainsFunc(all, func(other Condition) bool { return other.Type == c.Type }) {
			waiting = append(waiting, c)
		}
	}
	s.restoredConditions = waiting
	return all
}
