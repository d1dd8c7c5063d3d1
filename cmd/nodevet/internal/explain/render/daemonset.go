package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/words"
)

// concludeDaemonSet asks the opposite question to a pod's: not whether one node fits, but which do not.
func (r renderer) concludeDaemonSet() {
	r.headline("gets a pod on %d of %s", len(r.Passing), words.Count(len(r.Candidates), "node"))
	if left := r.Where(func(n *filter.Candidate) bool { return !n.Selected }); len(left) > 0 {
		r.note("its own selector or affinity leaves out %s", words.Few(filter.Names(left)))
	}
	if i := slices.IndexFunc(r.Passing, func(n *filter.Candidate) bool { return r.Victims[n] != nil }); i >= 0 {
		r.detail("%s", r.preemption(r.Passing[i]))
	}
	missed := r.Missed()
	if len(missed) == 0 {
		r.detail("it misses no %s node that it selects", r.os())
		if todo := r.tolerate(nil); len(todo) > 0 {
			r.report.Fixes = []Fix{{Steps: todo}}
		} else {
			r.advise("leave it as it is")
		}
		return
	}
	briefs, todo, tolerable := r.daemonSetRemedies(missed)
	r.detail("it is kept off %s by %s", words.Few(filter.Names(missed)), words.Few(briefs))
	r.report.Fixes = []Fix{{Steps: slices.Concat(todo, r.tolerate(tolerable))}}
	// Tolerating everything would also open the nodes of another operating system.
	if len(todo) == 0 && !slices.ContainsFunc(r.Candidates, func(n *filter.Candidate) bool { return n.Selected && !n.RunsOS }) {
		r.report.Fixes = append(r.report.Fixes, Fix{Steps: []kubectl.Step{r.Pod.Target.Tolerate(
			"only if it must run on every node, even those that are unwell, starting or tainted later, tolerate everything",
			[]corev1.Toleration{{Operator: corev1.TolerationOpExists}})}})
	}
}

// daemonSetRemedies gathers every toleration, since each is needed, but only one example of each other reason.
func (r renderer) daemonSetRemedies(missed []*filter.Candidate) (briefs []string, todo []kubectl.Step, tolerable []*filter.Taint) {
	const most = 24
	var seen []filter.Reason
	for _, node := range missed {
		for _, reason := range needingRemedy(node.Reasons) {
			taint := plan.Tolerable(reason)
			if taint != nil && len(tolerable) < most && !slices.ContainsFunc(tolerable, func(t *filter.Taint) bool { return *t.Toleration == *taint.Toleration }) {
				tolerable = append(tolerable, taint)
			}
			if len(seen) == most || slices.ContainsFunc(seen, func(other filter.Reason) bool { return plan.Same(other, reason) }) {
				continue
			}
			w := reason.Explain(r.Cycle, node)
			seen, briefs = append(seen, reason), append(briefs, w.Brief)
			if taint == nil {
				step := w.Remedies[0]
				step.Text += sameForOtherNodes(missed, node, reason)
				todo = append(todo, step)
			}
		}
	}
	return briefs, todo, tolerable
}

// sameForOtherNodes names the other nodes that need what one node's step does.
func sameForOtherNodes(missed []*filter.Candidate, example *filter.Candidate, reason filter.Reason) string {
	others := slices.DeleteFunc(slices.Clone(missed), func(n *filter.Candidate) bool { return n == example || !plan.Has(n, reason) })
	if len(others) == 0 {
		return ""
	}
	return "; likewise for " + words.Few(filter.Names(others))
}
