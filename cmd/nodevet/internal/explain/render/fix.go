package render

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func (r renderer) fixes() (fixes []Fix) {
	for _, option := range r.Options {
		fix := Fix{Steps: r.optionSteps(option)}
		if option.Node != nil && !option.Final() && option.Action != plan.GiveWorkerRole {
			fix.Node = option.Node.Name
		}
		fixes = append(fixes, fix)
		// A lone reason has room for its other remedies.
		if lone := needingRemedy(option.Reasons); option.Action == plan.Clear && option.Node == r.Best && len(lone) == 1 {
			for _, remedy := range lone[0].Explain(r.Cycle, option.Node).Remedies[1:] {
				fixes = append(fixes, Fix{Node: fix.Node, Steps: []kubectl.Step{remedy}})
			}
		}
	}
	return fixes
}

// needingRemedy returns the reasons that need a remedy of their own.
func needingRemedy(reasons []filter.Reason) []filter.Reason {
	return slices.DeleteFunc(slices.Clone(reasons), func(r filter.Reason) bool { return r.Why().Shared })
}

func (r renderer) optionSteps(o plan.Option) []kubectl.Step {
	var last kubectl.Step
	switch o.Action {
	case plan.Clear:
		return r.clear(o.Node, o.Reasons)
	case plan.Untaint:
		last = untaint(o, "remove the taint from "+o.Node.Name+", if it is only left over")
	case plan.OpenToPods:
		last = untaint(o, "let "+o.Node.Name+" run ordinary pods, if it is meant to")
	case plan.GiveWorkerRole:
		last.Text = "give " + o.Node.Name + " the worker role in the cluster's configuration; removing its taints by hand does not last"
	case plan.JoinWorker:
		last.Text = "join a worker node; with kubeadm, that is `kubeadm join` without --control-plane"
	case plan.LetOldPodGo:
		target := r.Pod.Target
		last.Text = fmt.Sprintf("let the old pod go first: in Deployment %s, %s", target.Name, letOldPodGo)
		last.Commands = []string{kubectl.Merge(target.Namespace, target.String(), "/spec/strategy/rollingUpdate/maxUnavailable", 1)}
	}
	if len(o.Reasons) == 0 {
		return []kubectl.Step{last}
	}
	return append(r.clear(o.Node, o.Reasons), last)
}

const letOldPodGo = "set maxUnavailable: 1 or the strategy Recreate, if a short outage is acceptable"

func untaint(o plan.Option, text string) kubectl.Step {
	if pool := o.Node.Pool(); pool != "" {
		return kubectl.Step{Text: text + ". Do that in its " + pool + ": a taint that the pool sets comes back, on this node or the next"}
	}
	args := []string{"taint", "node", o.Node.Name}
	for _, t := range o.Taints {
		args = append(args, t.Key+":"+string(t.Taint.Effect)+"-")
	}
	return kubectl.Step{Text: text, Commands: []string{kubectl.Command("", args...)}}
}

// clear gives each of a node's reasons its remedy.
func (r renderer) clear(node *filter.Candidate, reasons []filter.Reason) (list []kubectl.Step) {
	var tolerable []*filter.Taint
	for _, reason := range needingRemedy(reasons) {
		if taint := plan.Tolerable(reason); taint != nil {
			tolerable = append(tolerable, taint)
		} else {
			list = append(list, reason.Explain(r.Cycle, node).Remedies[0])
		}
	}
	if len(reasons) == 1 && reasons[0].Why().Final {
		return list
	}
	return append(list, r.tolerate(tolerable)...)
}

// tolerate gathers the tolerations into one step, and keeps the pod off other operating systems first.
func (r renderer) tolerate(list []*filter.Taint) (todo []kubectl.Step) {
	var tolerations []corev1.Toleration
	var distinct []*filter.Taint
	for _, taint := range list {
		if !slices.Contains(tolerations, *taint.Toleration) {
			tolerations, distinct = append(tolerations, *taint.Toleration), append(distinct, taint)
		}
	}
	if r.WouldReachOtherOS(tolerations) {
		todo = []kubectl.Step{r.keepOnOS()}
	}
	if len(tolerations) > 0 {
		todo = append(todo, r.Pod.Target.Tolerate(filter.TolerationAdvice(distinct), tolerations))
	}
	return todo
}

func (r renderer) keepOnOS() kubectl.Step {
	text := "keep the pod on " + r.os() + " nodes"
	if r.Pod.OSAssumed {
		text += ", if that is all that its images are built for"
	}
	return r.Pod.Target.Reselect(text, "", corev1.LabelOSStable, r.Pod.OS)
}

// blockerFixes clears what belongs to no node.
func (r renderer) blockerFixes() (fixes []Fix) {
	const most = 4
	var first []kubectl.Step
	for _, reason := range r.Reasons[:min(len(r.Reasons), most)] {
		remedies := reason.Explain(r.Cycle, nil).Remedies
		if len(r.Reasons) > 1 {
			first = append(first, remedies[0])
			continue
		}
		for _, remedy := range remedies {
			fixes = append(fixes, Fix{Steps: []kubectl.Step{remedy}})
		}
	}
	if first != nil {
		return []Fix{{Steps: first}}
	}
	return fixes
}
