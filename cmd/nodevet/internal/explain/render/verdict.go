package render

import (
	"fmt"
	"slices"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/words"
)

// conclude writes the headline, its details and the fixes.
func (r renderer) conclude() {
	switch {
	case r.Outcome == plan.Bound:
		r.concludeBound()
	case r.Outcome == plan.Partial && (r.Passes() || filter.IsCounted(r.Lead())):
		r.concludePartial()
	case !r.Passes():
		r.concludeBlockedBeforeNodes()
	case r.Outcome == plan.NodesUnread:
		r.headline("cannot be judged, because the nodes could not be read")
		r.advise("ask for the right to list nodes, or for the output of this command, to give to -f", objects.CollectCommand(nil))
	case r.Verdict == plan.Undecided && r.Outcome != plan.IfAdmitted:
		r.concludeUndecided()
		if r.Outcome == plan.PerNode && len(r.Missed()) > 0 {
			r.addNodeVerdict()
		}
	default:
		r.concludeNodes()
	}
}

func (r renderer) concludeNodes() {
	switch r.Outcome {
	case plan.NoNodes:
		r.headline("fits no node: the cluster has none")
		r.advise("join a node")
	case plan.NoOS:
		r.headline("%s", r.fitsNoNodeClause())
		r.detail("it needs a %[1]s node, and no %[1]s node has joined the cluster", r.os())
		r.advise(fmt.Sprintf("join a %s worker; if one should be there already, run `nodevet preflight` on it to see why it has not joined", r.os()))
	case plan.PerNode:
		r.concludeDaemonSet()
	case plan.SomeNode:
		r.concludeFits()
	case plan.IfAdmitted:
		r.headline("fits wherever the admission plugin ExtendedResourceToleration is on")
		r.detail("the node %s has the taint %s, which that plugin tolerates for a pod that asks for the resource. EKS and GKE have it on; by default it is off, and the API does not show which", r.Best.Name, r.Lead().Why().Key)
		r.report.NotEvaluated = append(r.report.NotEvaluated, "whether ExtendedResourceToleration is on")
		r.report.Fixes = r.fixes()
	case plan.NoNode:
		r.concludeNoNode()
	}
}

func (r renderer) tellBlockers() {
	const most = 4
	for _, reason := range r.Reasons[:min(len(r.Reasons), most)] {
		w := reason.Explain(r.Cycle, nil)
		r.report.Details = slices.Concat(r.report.Details, []string{w.Message}, w.Evidence)
	}
}

// concludeBlockedBeforeNodes is for a pod that no node can help. What the nodes would then say is told as well.
func (r renderer) concludeBlockedBeforeNodes() {
	r.headline("is blocked: %s", r.brief(r.Lead(), nil))
	r.tellBlockers()
	r.report.Fixes = r.blockerFixes()
	if len(r.Passing) == 0 && r.Outcome != plan.NodesUnread && r.Outcome != plan.Partial {
		r.addNodeVerdict()
	} else if len(r.report.SchedulingGates) > 0 && len(r.Unjudged) == 0 && len(r.Passing) > 0 {
		r.detail("once released, it fits %s", r.passingNodesPhrase())
	}
}

// addNodeVerdict follows another verdict with what the nodes have against the pod, and adds the best fix for that to each fix.
func (r renderer) addNodeVerdict() {
	then := renderer{Plan: r.Plan, report: &Report{}, title: "apart from that, it"}
	then.concludeNodes()
	r.report.Details = slices.Concat(r.report.Details, []string{then.report.Headline}, then.report.Details)
	for i := range r.report.Fixes {
		r.report.Fixes[i].Steps = slices.Concat(r.report.Fixes[i].Steps, then.report.Fixes[0].Steps)
	}
}

func (r renderer) concludeFits() {
	r.headline("fits %s", r.passingNodesPhrase())
	if victims := r.Victims[r.Best]; victims != nil {
		r.headline("fits %s by preempting other pods", r.passingNodesPhrase())
		r.detail("%s", r.preemption(r.Best))
	}
	advice := "leave the pod as it is"
	switch node, fault := r.faultOnEveryFit(); {
	case fault != nil:
		r.detail("it fits only by tolerating a fault, so it may not run there: %s has the taint %s", node.Name, fault.Key)
		advice = fault.Remedy
	case r.Pod.Refusal != nil:
		r.detail("the scheduler's message is stale: a node that takes the pod has joined, or been nominated for it, since")
		advice += "; the scheduler tries again within 5 minutes, and if the pod stays Pending, check that kube-scheduler is running"
	case r.Pod.Exists():
		advice += "; the scheduler has not tried it yet, and if it stays Pending, check that kube-scheduler is running"
	}
	todo := r.clear(nil, nil)
	if len(todo) == 0 {
		todo = []kubectl.Step{{Text: advice}}
	}
	if node, overdue := r.overdue(); overdue != nil {
		todo = append(todo, kubectl.Step{Text: fmt.Sprintf("apart from that, %s has had the taint %s for too long: %s", node.Name, overdue.Key, overdue.Remedy)})
	}
	r.report.Fixes = []Fix{{Steps: todo}}
}

func (r renderer) preemption(node *filter.Candidate) string {
	var names []string
	for _, victim := range r.Victims[node] {
		names = append(names, victim.ID)
	}
	priority := fmt.Sprintf("its priority of %d", r.Pod.Usage.Priority)
	if class := r.Pod.Spec.PriorityClassName; class != "" {
		priority += ", from the class " + class + ","
	}
	return fmt.Sprintf("%s lets it preempt %s on %s", priority, words.Few(names), node.Name)
}

// passingNodesPhrase spells the nodes that pass as a part of the cluster.
func (r renderer) passingNodesPhrase() string {
	if len(r.Candidates) == 1 && len(r.Passing) == 1 {
		return "the only node (" + r.Passing[0].Name + ")"
	}
	return fmt.Sprintf("%d of %d nodes (%s)", len(r.Passing), len(r.Candidates), words.Few(filter.Names(r.Passing)))
}
