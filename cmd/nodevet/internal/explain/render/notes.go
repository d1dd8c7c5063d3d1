package render

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/words"
)

const mostNotes = 3

func (r renderer) addNotes() {
	switch {
	case r.Outcome == plan.Bound:
		r.noteOwnNode()
		return
	case r.Outcome == plan.Partial:
		r.noteAutoscaler()
		return
	case r.Outcome == plan.NoNode, r.Outcome == plan.NoOS:
		r.noteDangers()
		r.noteUselessTolerations()
		r.notePriority()
	case r.Outcome == plan.SomeNode && r.Passes():
		r.noteEvictions()
		for _, warning := range r.Warnings {
			r.note("%s", warning.Explain(r.Cycle, nil).Message)
		}
	}
	r.noteWorkload()
	r.noteLimits()
}

func isFault(e taints.Explanation) bool { return e.Fault }

// noteDangers says what goes wrong if someone forces the pod past the best node's taints.
func (r renderer) noteDangers() {
	if r.Best == nil {
		return
	}
	for _, reason := range r.Best.Reasons {
		switch t, is := reason.(*filter.Taint); {
		case !is:
		case t.Key == corev1.TaintNodeUnschedulable && r.Best.Spec.Unschedulable:
			r.note("removing %s would not help: it comes back for as long as the node is cordoned", t.Key)
		case t.Info.Class == taints.Fault && t.Info.Returns && !t.Info.Overdue:
			r.note("removing or tolerating %s would not help: it comes straight back, and the pod would be refused, evicted or never started", t.Key)
		case t.Info.Class == taints.Startup && t.Toleration == nil:
			r.note("do not remove or tolerate %s: the node would run pods while it is only half set up", t.Key)
		case t.Toleration != nil && t.Info.Returns && t.Info.Class != taints.Role:
			r.note("removing %s would not help: %s puts it back", t.Key, t.Info.Owner)
		}
	}
}

// noteUselessTolerations warns off the usual advice, to delete or tolerate a taint, wherever that is wrong.
func (r renderer) noteUselessTolerations() {
	var keys []string
	example := map[string]*filter.Candidate{} // nil for a taint that is worth tolerating somewhere
	for _, node := range r.Candidates {
		for _, reason := range node.Reasons {
			if plan.Tolerable(reason) == nil {
				continue
			}
			key := reason.Why().Key
			if _, seen := example[key]; !seen {
				keys, example[key] = append(keys, key), node
			}
			if node == r.Best || node.RunsOS && firstIntolerable(node) == nil {
				example[key] = nil
			}
		}
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return example[key] == nil })
	for _, key := range keys[:min(len(keys), mostNotes)] {
		r.note("removing or tolerating the taint %s would not help: %s", key, r.whyTolerationFails(example[key]))
	}
}

// firstIntolerable returns a reason of the node's that no toleration clears, or nil.
func firstIntolerable(node *filter.Candidate) filter.Reason {
	if i := slices.IndexFunc(node.Reasons, func(reason filter.Reason) bool { return plan.Tolerable(reason) == nil }); i >= 0 {
		return node.Reasons[i]
	}
	return nil
}

// whyTolerationFails says why no toleration would get the pod running on the node, if none would.
func (r renderer) whyTolerationFails(node *filter.Candidate) string {
	if !node.RunsOS {
		return fmt.Sprintf("a %s pod cannot run on %s", r.os(), filter.OSName(node.OS()))
	}
	if reason := firstIntolerable(node); reason != nil {
		return "the pod would still be stopped by " + r.brief(reason, node)
	}
	return ""
}

// notePriority says what preemption can do for a pod that the scheduler has refused.
func (r renderer) notePriority() {
	nominated := r.Where(func(n *filter.Candidate) bool { return n.Name == r.Pod.Status.NominatedNodeName })
	clearable := r.Where(func(n *filter.Candidate) bool { return r.Victims[n] != nil })
	switch {
	case len(nominated) > 0:
		var leaving []string
		for _, pod := range nominated[0].Pods {
			if pod.Traits.Terminating {
				leaving = append(leaving, pod.ID)
			}
		}
		if len(leaving) > 0 {
			r.detail("the scheduler has nominated %s for it by preemption, and it waits for %s to end", nominated[0].Name, words.Few(leaving))
			wait := kubectl.Step{Text: "wait for the preempted pods' grace period; if one stays, `nodevet explain pod` on it says why"}
			r.report.Fixes = slices.Insert(r.report.Fixes, 0, Fix{Node: nominated[0].Name, Steps: []kubectl.Step{wait}})
		}
	case len(clearable) > 0:
		r.note("%s, so the scheduler may yet make room", r.preemption(clearable[0]))
	case r.Best == nil || !r.Best.BlockedOnlyByPods():
	case !r.Pod.MayPreempt() && r.Cycle.Victims(r.Best, r.Pod.Outranks) != nil:
		r.detail("it outranks the pods in its way, but its preemptionPolicy is Never, from the priority class %s", r.Pod.Spec.PriorityClassName)
	case r.Pod.Spec.PriorityClassName != "":
		r.note("its priority of %d, from the class %s, is too low to preempt enough of the pods in its way", r.Pod.Usage.Priority, r.Pod.Spec.PriorityClassName)
	}
}

// faultOnEveryFit returns a fault of the first node that the pod fits, if every such node has one.
func (r renderer) faultOnEveryFit() (*filter.Candidate, *taints.Explanation) {
	if slices.ContainsFunc(r.Passing, func(n *filter.Candidate) bool { return n.RunsOS && n.FindTaint(isFault) == nil }) {
		return nil, nil
	}
	return r.Best, r.Best.FindTaint(isFault)
}

// overdue finds a taint that has stayed too long, which costs the cluster a node whether or not this pod needs it.
func (r renderer) overdue() (*filter.Candidate, *taints.Explanation) {
	for _, node := range r.Candidates {
		if found := node.FindTaint(func(e taints.Explanation) bool { return e.Overdue }); found != nil {
			return node, found
		}
	}
	return nil, nil
}

// noteEvictions warns of a toleration that runs out.
func (r renderer) noteEvictions() {
	tolerations := r.Pod.Spec.Tolerations
	for _, taint := range r.Best.Spec.Taints {
		i := slices.IndexFunc(tolerations, func(t corev1.Toleration) bool { return filter.Tolerates([]corev1.Toleration{t}, taint) })
		if taint.Effect == corev1.TaintEffectNoExecute && i >= 0 && tolerations[i].TolerationSeconds != nil {
			r.note("on %s it would be evicted after %d seconds, the tolerationSeconds for %s", r.Best.Name, *tolerations[i].TolerationSeconds, taint.Key)
		}
	}
}

func (r renderer) noteWorkload() {
	w := r.Pod.Workload
	if w.Controller == nil || w.Kind == objects.DaemonSet {
		return
	}
	switch spec, has := &w.Controller.Spec, int(w.Controller.Status.Replicas); {
	case r.Rollout != nil:
		r.note("this is about one more pod: the Deployment already runs %s on %s, and a new pod fits in its place; for a rollout, %s", r.Rollout.Old.ID, r.Rollout.Node.Name, letOldPodGo)
	case spec.Suspend:
		r.note("the %s is suspended, so it makes no pods", w.Kind)
	case spec.Replicas != nil && *spec.Replicas == 0:
		r.note("the %s has replicas: 0, so it makes no pods", w.Kind)
	case spec.Paused:
		r.note("the %s is paused, so changes to its template make no new pods", w.Kind)
	case has > 0:
		r.note("this is about one more pod: the %s has %s already", w.Kind, words.Count(has, "pod"))
	}
}

// unreadyWithoutTaint reports whether the node is not ready, and no taint has followed.
func unreadyWithoutTaint(node *filter.Candidate) bool {
	ready := findings.Condition(node.Node.Node, corev1.NodeReady)
	return ready != nil && ready.Status != corev1.ConditionTrue && node.FindTaint(func(e taints.Explanation) bool { return e.Class == taints.Fault }) == nil
}

// noteLimits adds the limits on the verdict.
func (r renderer) noteLimits() {
	if r.Pod.OSAssumed && slices.ContainsFunc(r.Candidates, func(n *filter.Candidate) bool { return !n.RunsOS && n.Selected }) {
		r.note("the pod does not say which operating system it needs, so nodevet assumes %s", r.os())
	}
	if r.Verdict == plan.Fits && !slices.ContainsFunc(r.Passing, func(n *filter.Candidate) bool { return !unreadyWithoutTaint(n) }) {
		r.note("every node that it fits is not ready, yet has no taint to say so, and the pod may not start there: see `nodevet explain node`")
	}
	if r.Verdict != plan.Blocked && len(r.Passing) > 0 && r.LacksPods() {
		r.note("the input has no other pods, so every node is taken to be empty")
	} else if namespace := r.OnlyNamespace(); r.Verdict == plan.Fits && namespace != "" && len(r.Pod.Usage.Requests) > 0 && !r.Whole() {
		r.note("the input has only the pods of namespace %s, and those of other namespaces take room too", namespace)
	}
	if r.Verdict == plan.Blocked && len(r.Unjudged) > 0 {
		r.note("even after the fix, it may be held back by what was not judged: %s", words.List(r.report.NotEvaluated))
	}
	if counted, known := r.CountedNodes(); known && len(r.Candidates) > 0 && counted != len(r.Candidates) {
		r.note("the scheduler's message counts %s, not %d, so nodes have come or gone since, or some are missing here", words.Count(counted, "node"), len(r.Candidates))
	}
	r.noteAutoscaler()
}

func (r renderer) noteAutoscaler() {
	if event := r.AutoscalerEvent(); event != nil {
		r.note("the node autoscaler said: %s", event.Message)
	}
}
