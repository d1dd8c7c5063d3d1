package taints

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// missedReports is three of the status reports that a steady kubelet sends every five minutes.
const missedReports = 15 * time.Minute

// NodeReport is everything that bears on one node's taints.
type NodeReport struct {
	Name   string        `json:"name"`
	Taints []Explanation `json:"taints"`
	// Notes are oddities that belong to no one taint.
	Notes []string `json:"notes,omitempty"`
	// Agent is absent where no agent has written to the node.
	Agent   *AgentReport           `json:"agent,omitempty"`
	History []findings.TaintChange `json:"history,omitempty"`
	// AgentAbsence is set when the agent's pod, or the lack of one, shows that it is not at work.
	AgentAbsence *Absence `json:"agentAbsence,omitempty"`
}

// AgentReport is what the node's agent last said.
type AgentReport struct {
	Time  time.Time `json:"time"`
	Stale bool      `json:"stale"`
	// Checks are the results that do not pass.
	Checks []findings.Finding `json:"checks,omitempty"`
	// Incidents and Occurrences are what went wrong in the last days, oldest first.
	Incidents   []health.Incident   `json:"incidents,omitempty"`
	Occurrences []health.Occurrence `json:"occurrences,omitempty"`
	// Silences are those in force, and Omitted counts what did not fit on the Node.
	Silences []health.Silence `json:"silences,omitempty"`
	Omitted  findings.Omitted `json:"omitted,omitzero"`
}

// Absence is what the cluster's pods show of an agent that is not at work.
type Absence struct {
	// Cause and Remedy are clauses.
	Cause  string    `json:"cause"`
	Remedy string    `json:"remedy"`
	Since  time.Time `json:"since,omitzero"`
}

// Describe explains one node, given what its agent found and why the agent is not at work. Either may be nil.
func (c Catalogue) Describe(node *corev1.Node, found *findings.Findings, absence *Absence, now time.Time) NodeReport {
	x := explainer{node: node, found: found, now: now, absence: absence}
	report := NodeReport{Name: node.Name, Taints: x.explainAll(c), Notes: x.notes(), AgentAbsence: absence}
	if found != nil {
		report.Agent = &AgentReport{Time: found.Time, Stale: x.stale(), Checks: found.Checks, Incidents: found.Incidents, Occurrences: found.Occurrences}
		report.Agent.Silences, report.Agent.Omitted = found.Silences, found.Omitted
		report.History = found.History
	}
	return report
}

func (x explainer) notes() []string {
	var notes []string
	for _, m := range mirrors {
		condition := findings.Condition(x.node, m.condition)
		tainted := slices.ContainsFunc(x.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == m.key })
		if condition != nil && m.due(x.node) && !tainted && x.now.Sub(condition.LastTransitionTime.Time) > controllerLag {
			notes = append(notes, fmt.Sprintf("%s is %s, yet the node lacks the taint %s: check that kube-controller-manager is running", m.condition, m.status, m.key))
		}
	}
	ready := findings.Condition(x.node, corev1.NodeReady)
	if ready != nil && ready.Status != corev1.ConditionUnknown && !ready.LastHeartbeatTime.IsZero() && x.now.Sub(ready.LastHeartbeatTime.Time) > missedReports {
		notes = append(notes, "the kubelet last reported at "+x.at(ready.LastHeartbeatTime.Time)+", so the node's conditions may be out of date")
	}
	if x.found != nil {
		for i, change := range slices.Backward(x.found.History) {
			if first := lastChange(x.found.History[:i], taintOf(change)); change.Reverts && first != nil {
				return append(notes, "at "+x.at(change.Time)+", "+revertStory(x.node, *first, change))
			}
		}
	}
	return notes
}

// stale reports whether the findings may no longer be true. There must be some.
func (x explainer) stale() bool { return x.absence != nil || x.found.Stale(x.now) }
