package render

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// concludePartial says what the scheduler's message shows, where the input cannot show more.
func (r renderer) concludePartial() {
	collect := kubectl.Step{Text: "to have each node judged, give -f the output of this command", Commands: []string{objects.CollectCommand(r.missingKinds())}}
	if r.Passes() {
		r.headline("is undecided: the input does not show whether a node would take it")
		r.detail("%s", r.lack())
		if unready := r.unreadyNodes(); len(unready) > 0 {
			r.detail("these nodes are not ready, and so take no pod: %s", words.Few(unready))
			r.advise("to see why, give -f the output of this command", kubectl.Command("", "describe", "node", unready[0]))
		}
		r.report.Fixes = append(r.report.Fixes, Fix{Steps: []kubectl.Step{collect}})
		return
	}
	first := r.Lead().Explain(r.Cycle, nil)
	switch total := r.Pod.Refusal.Nodes; {
	case total > 1:
		r.headline("fits none of the %d nodes, because of %s", total, first.Brief)
	case total == 1:
		r.headline("does not fit the only node, because of %s", first.Brief)
	default:
		r.headline("fits no node, because of %s", first.Brief)
	}
	var found, evidence []string
	for _, reason := range r.Reasons {
		w := reason.Explain(r.Cycle, nil)
		found, evidence = append(found, w.Message), append(evidence, w.Evidence...)
	}
	r.detail("the scheduler found that %s", words.List(found))
	r.report.Details, r.report.retellsScheduler = append(r.report.Details, evidence...), true
	r.detail("%s", r.lack())
	r.report.Fixes = []Fix{{Steps: first.Remedies[:1]}}
	if i := slices.IndexFunc(r.Reasons, func(other filter.Reason) bool { return other.Why().Kind != r.Lead().Why().Kind }); i >= 0 && r.Reasons[i].Why().Effort < filter.EffortRole {
		r.report.Fixes = append(r.report.Fixes, Fix{Steps: r.Reasons[i].Explain(r.Cycle, nil).Remedies[:1]})
	}
	r.report.Fixes = append(r.report.Fixes, Fix{Steps: []kubectl.Step{collect}})
}

func (r renderer) unreadyNodes() (names []string) {
	for _, node := range r.Inventory.Nodes() {
		if ready := findings.Condition(node, corev1.NodeReady); ready != nil && ready.Status != corev1.ConditionTrue {
			names = append(names, node.Name)
		}
	}
	return names
}

// lack says why the input is not enough.
func (r renderer) lack() string {
	counted, _ := r.CountedNodes()
	switch {
	case r.Pod.Workload.Detail == objects.StatusOnly:
		return "the input lacks the pod's spec"
	case len(r.Candidates) == 0:
		return "the input lacks the nodes' taints, labels and sizes"
	case counted > len(r.Candidates):
		return fmt.Sprintf("the input has only %d of the %d nodes", len(r.Candidates), counted)
	case len(r.Unjudged) > 0:
		return "the input does not let nodevet judge " + words.List(r.report.NotEvaluated)
	}
	return "the input lacks the other pods"
}
