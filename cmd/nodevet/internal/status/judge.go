package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	agentCheck = "agent"
	maxName    = 320
	maxText    = 2048
	// forgottenCordon is when the alert of that name fires, too.
	forgottenCordon = 24 * time.Hour
)

// Judge decides each node's state.
type Judge struct {
	Taints taints.Catalogue
	// Inventory has the agents' pods, and says what time it is. It need not have the nodes.
	Inventory *objects.Inventory
	Now       time.Time
	// Detailed keeps each node's taints and history.
	Detailed bool
}

// Node judges one node.
func (j Judge) Node(object *corev1.Node) *Node {
	described := nodereport.Describe(j.Taints, j.Inventory, []*corev1.Node{taints.WithDueTaints(object)}, j.Now)
	detail, now := described.Nodes[0], described.AsOf
	node := &Node{Name: object.Name, State: Healthy, Problems: []Problem{}, Traits: traitsOf(object)}
	if detail.Agent == nil || detail.Agent.Stale {
		node.Problems = append(node.Problems, missingAgent(object, detail, now))
	} else {
		node.Problems, node.Omitted = append(node.Problems, hostProblems(detail.Agent, now)...), detail.Agent.Omitted
	}
	for _, taint := range detail.Taints {
		if problem, found := taintProblem(taint, node.Problems, now); found {
			node.Problems = append(node.Problems, problem)
		}
	}
	slices.SortStableFunc(node.Problems, func(a, b Problem) int { return a.rank() - b.rank() })
	if node.Silenced = node.main().Silenced; len(node.Problems) > 0 && !node.Silenced {
		node.State = node.Problems[0].State
	}
	if detail.Agent != nil {
		node.ReportedAt = detail.Agent.Time
	}
	if j.Detailed {
		node.Detail = &detail
	}
	return node
}

func (p Problem) rank() int {
	rank := 2 * p.State.rank()
	if p.Silenced {
		rank += 2 * len(worstFirst())
	}
	if p.CausedBy != "" {
		rank++
	}
	return rank
}

// missingAgent is the problem of a node whose agent has not spoken lately, or at all.
func missingAgent(object *corev1.Node, detail taints.NodeReport, now time.Time) Problem {
	p := Problem{
		Check: agentCheck, State: Unknown, Reason: "AgentMissing", Message: "no agent has reported from this node",
		Remedy: "install nodevet's agent, or see why its pod is not on this node",
	}
	if agent := detail.Agent; agent != nil {
		p.Reason, p.Since = "AgentSilent", agent.Time
		p.Message = "the agent last reported " + words.Span(now.Sub(agent.Time)) + " ago"
		p.Remedy = "look at the agent's pod or service on this node, and at its log"
	} else if _, err := findings.FromNode(object); err != nil {
		p.Reason, p.Message = "FindingsUnreadable", words.Line(err.Error(), maxText)
		p.Remedy = "use a nodevet as new as the agent; a running agent replaces a damaged annotation by itself"
	}
	if absence := detail.AgentAbsence; absence != nil {
		p.Message, p.Remedy, p.Since = absence.Cause+"; "+p.Message, absence.Remedy, cmp.Or(absence.Since, p.Since)
	}
	if detail.Agent != nil {
		if i := slices.IndexFunc(detail.Agent.Checks, func(f findings.Finding) bool { return f.Status == health.Fail }); i >= 0 {
			p.Message += ", and then said: " + words.Line(detail.Agent.Checks[i].Message, maxText)
		}
	}
	return p
}

func hostProblems(agent *taints.AgentReport, now time.Time) (problems []Problem) {
	for _, f := range agent.Checks {
		if f.Status == health.Pass || f.Status == health.Skip {
			continue
		}
		problems = append(problems, Problem{
			Check: words.Line(string(f.ID), maxName), Reason: words.Line(string(f.Reason), maxName),
			State:   cmp.Or(map[health.Status]State{health.Fail: Failing, health.Warn: Warning}[f.Status], Unknown),
			Message: words.Line(f.Message, maxText), Remedy: words.Line(f.Remedy, maxText), Since: f.Since,
			AfterChange: words.Line(f.AfterChange, maxText), Peers: f.Peers,
			CausedBy: health.ID(words.Line(string(f.CausedBy), maxName)), Silenced: f.Silenced, Silence: silenceOf(agent, f.ID, f.Reason),
		})
	}
	for _, past := range agent.Incidents {
		// Between two spells of a loop every check passes.
		if taints.Relapsing(past, now) && !past.Until.IsZero() {
			silence := silenceOf(agent, past.Check, past.Reason)
			problems = append(problems, Problem{
				Check: words.Line(string(past.Check), maxName), State: Warning, Reason: "Relapsing", Since: past.Since,
				Message: fmt.Sprintf("it has failed %d times, last %s ago: %s", past.Count, words.Span(now.Sub(past.Until)), words.Line(past.Message, maxText)),
				Remedy:  "remove the cause, or it will fail again", Silenced: silence.Name != "", Silence: silence,
			})
		}
	}
	return problems
}

// silenceOf returns the longest of the silences in force that name a check or its reason, or the zero value.
func silenceOf(agent *taints.AgentReport, check health.ID, reason health.Reason) (longest health.Silence) {
	for _, s := range agent.Silences {
		outlasts := longest.Name == "" || !longest.Until.IsZero() && (s.Until.IsZero() || s.Until.After(longest.Until))
		if outlasts && (s.Name == string(reason) || check.Within(s.Name)) {
			longest = health.Silence{Name: words.Line(s.Name, maxName), Until: s.Until}
		}
	}
	return longest
}

// taintProblem reports a taint that needs attention, unless a problem that is known already says as much.
func taintProblem(e taints.Explanation, known []Problem, now time.Time) (Problem, bool) {
	p := Problem{Check: cmp.Or(words.Line(string(e.Check), maxName), e.Key), State: Warning, Reason: e.Reason, Message: e.Cause, Remedy: e.Remedy, Since: e.Since}
	if slices.ContainsFunc(known, func(other Problem) bool {
		return other.Check == p.Check && (other.State == Failing || other.Message == p.Message && other.Reason == p.Reason)
	}) {
		return p, false
	}
	switch {
	case e.Fault && !e.Lifting():
		p.State = Failing
	case e.Class == taints.Fault, e.Overdue, e.SoundsUnwell():
	case e.Key == corev1.TaintNodeUnschedulable && !e.Since.IsZero() && now.Sub(e.Since) > forgottenCordon:
	default:
		return p, false
	}
	return p, true
}
