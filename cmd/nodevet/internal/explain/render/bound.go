package render

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func (r renderer) concludeBound() {
	var on string
	if node := r.Pod.BoundTo(); node != "" && node != objects.UnnamedNode {
		on = " on " + node
	}
	switch {
	case r.Passes() && r.Pod.Status.Phase == corev1.PodSucceeded:
		r.headline("has run to completion%s", on)
		r.advise("leave it as it is")
		return
	case r.Passes():
		r.headline("is running%s", on)
		r.advise("if it is not working, read its events", kubectl.Command(r.Pod.Namespace, "describe", "pod", r.Pod.Name))
		return
	case r.Verdict == plan.Undecided:
		r.headline("may be stuck%s: %s", on, r.brief(r.Lead(), nil))
	case r.Verdict != plan.Stuck:
		r.headline("is %s%s: %s", r.Verdict, on, r.brief(r.Lead(), nil))
	case r.Pod.Status.Phase == corev1.PodFailed && r.Pod.DeletionTimestamp == nil:
		r.headline("has failed%s: %s", on, r.brief(r.Lead(), nil))
	default:
		r.headline("is stuck%s: %s", on, r.brief(r.Lead(), nil))
	}
	r.tellBlockers()
	r.report.Fixes = r.blockerFixes()
	if home := r.NodeNamed(r.Pod.BoundTo()); home != nil && r.Pod.OS != "" && !r.Pod.OSAssumed && cmp.Or(home.OS(), r.Pod.OS) != r.Pod.OS {
		r.detail("its node runs %s, and this is a %s pod", filter.OSName(home.OS()), r.os())
		r.report.Fixes = slices.Insert(r.report.Fixes, 0, Fix{Steps: []kubectl.Step{r.keepOnOS()}})
	}
}

func (r renderer) noteOwnNode() {
	name := r.Pod.BoundTo()
	switch home := r.NodeNamed(name); {
	case !r.Passes() && (r.Lead().Why().Kind == filter.KindNode || r.Lead().Why().Kind == filter.KindFinalizer):
	case home != nil:
		if fault := home.FindTaint(isFault); fault != nil {
			r.note("its node has the taint %s: %s. Next: %s", fault.Key, fault.Cause, fault.Remedy)
		}
	case !r.Live && len(r.Nodes) > 0 && name != "" && name != objects.UnnamedNode:
		r.note("its node, %s, is not in the input", name)
	}
}
