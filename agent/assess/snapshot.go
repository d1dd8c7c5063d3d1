package assess

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/probes/health"
)

// Snapshot is all that the agent knows at one moment. Neither it nor anything that it refers to is ever changed.
type Snapshot struct {
	// Revision rises whenever the outputs may have news to tell, which changed figures are not.
	Revision int
	// Complete is true once every check has run, but for a slow one of the user's.
	Complete bool
	// Conditions leaves out those that still wait for a first settled result.
	Conditions Conditions
	// Retired are the user's conditions that are on the Node, and that no check feeds any more.
	Retired []corev1.NodeConditionType
	// Findings is what the annotation should hold, with the occurrences and incidents.
	Findings     findings.Findings
	Taints       []taints.Explanation
	TaintReverts int
	// Events are those that arose in the step that made this snapshot.
	Events []Event

	// Node is nil until it has been seen, and while NodeAbsent.
	Node       *corev1.Node
	NodeAbsent bool
	// Recalled is true once what an earlier agent left on the Node has been taken over.
	Recalled bool

	rules   *Rules
	checks  []*debouncer
	history taints.History
	// describedAt is when the host was last known to be as Findings.Description has it.
	describedAt time.Time
	// sample is nil unless a failure may be shared, and other nodes have been looked at.
	sample *PeerSample
	// resumed is true if the state directory has given what the Node otherwise would.
	resumed bool
	// restoredConditions are those of the last run that wait for their first verdict in this one.
	restoredConditions Conditions
	// held are the occurrences whose Events wait to see whether their check fails.
	held          []heldOccurrence
	problemCounts map[health.Reason]int
}

// Empty returns the snapshot of an agent that has seen nothing yet.
func Empty(rules Rules) *Snapshot {
	s := &Snapshot{}
	s.follow(rules, time.Time{})
	return s
}

// Latest returns the newest result of each check that has run, whether or not it has lasted, and how long each took.
func (s *Snapshot) Latest() ([]health.Result, []time.Duration) {
	results, took := make([]health.Result, 0, len(s.checks)), make([]time.Duration, 0, len(s.checks))
	for _, d := range s.checks {
		if d.hasRun() {
			results, took = append(results, d.latest), append(took, d.took)
		}
	}
	return s.diagnosed(results), took
}

// Trend says whether a check's latest result agrees with what is believed.
func (s *Snapshot) Trend(check int) Trend { return s.checks[check].trend() }
