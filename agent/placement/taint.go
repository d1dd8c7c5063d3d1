package placement

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"nodevet/agent/inventory"
	"nodevet/agent/taints"
	"nodevet/probes/words"
)

const ifItBelongs = ", if the pod belongs on such nodes"

// tolerates counts Gt and Lt, since an API server that has them switched off refuses the pod.
func tolerates(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(klog.Logger{}, tolerations, &taint, true)
}

func (q *inquiry) markMeant(nodes []*corev1.Node) {
	tolerations := q.pod.Spec.Tolerations
	q.meant = make([]bool, len(tolerations))
	for _, node := range nodes {
		for _, taint := range node.Spec.Taints {
			for i := range tolerations {
				q.meant[i] = q.meant[i] || tolerates(tolerations[i:i+1], taint)
			}
		}
	}
}

func (q *inquiry) taintObstacles(c *candidate) []obstacle {
	var list []obstacle
	for i, taint := range taints.Effective(c.Node) {
		// Without the scheduler, only the kubelet looks at taints, and only at NoExecute.
		blocks := taint.Effect == corev1.TaintEffectNoExecute || taint.Effect == corev1.TaintEffectNoSchedule && q.pinnedTo() == ""
		if !blocks || tolerates(q.pod.Spec.Tolerations, taint) {
			continue
		}
		e := c.taints[i]
		o := obstacle{Blocker: Blocker{Kind: Taint, Key: taint.Key, Value: taint.Value, Effect: taint.Effect, Class: e.Class}, taint: e}
		if e.Class.Tolerable() && (!e.SoundsUnwell() || q.nearMiss(taint).correction != "") {
			list = append(list, q.reserved(o, taint))
		} else if !slices.ContainsFunc(list, func(other obstacle) bool { return other.Key == taint.Key }) {
			list = append(list, q.withheld(o, c.Node))
		}
	}
	return list
}

func unknown(e taints.Explanation) bool { return e.Reason == "Custom" }

// reserved describes a taint that keeps a healthy node for certain pods.
func (q *inquiry) reserved(o obstacle, taint corev1.Taint) obstacle {
	toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}
	miss := q.nearMiss(taint)
	if taint.Value == "" || miss.wantsExists {
		toleration.Operator, toleration.Value = corev1.TolerationOpExists, ""
	}
	o.toleration, o.NearMiss, o.effort = &toleration, miss.what, q.effortToTolerate(o.taint)
	o.Message = "the taint " + taint.ToString() + " is not tolerated"
	o.predicate = "has the taint " + taint.ToString()
	o.step.Text = "tolerate " + taint.ToString()
	switch {
	case miss.what != "":
		o.Message += ": " + miss.what
		o.predicate += ", but " + miss.what
	case unknown(o.taint):
		o.predicate += ", which the pod does not tolerate"
	default:
		o.predicate += ", which the pod does not tolerate (" + o.taint.Cause + ")"
	}
	if miss.correction != "" {
		o.effort, o.step.Text = effortSlip, miss.correction
	} else if o.effort > effortIntended {
		o.step.Text += ifItBelongs
	}
	return o
}

func (q *inquiry) effortToTolerate(e taints.Explanation) float64 {
	usesDevice := slices.ContainsFunc(q.claims.Requests, func(r inventory.Request) bool { return string(r.Name) == e.Key })
	switch {
	case e.Reason == "OperatingSystem", usesDevice, q.asksFor(e.Key, e.Value):
		return effortIntended
	case e.Class == taints.Role:
		return effortRole
	case e.Class == taints.Dedicated:
		return effortReserved
	}
	return effortCustom
}

// withheld describes a taint that no ordinary pod should get past: the node must change, not the pod.
func (q *inquiry) withheld(o obstacle, node *corev1.Node) obstacle {
	e := o.taint
	o.Message = "taint " + e.Key + ": " + e.Cause
	o.predicate = "has the taint " + e.Key + ": " + e.Cause
	o.effort, o.step.Text = effortRepair, e.Remedy
	switch {
	case unknown(e):
		o.Message = "the taint " + o.asTaint().ToString() + " is not tolerated, and its name says that the node is not fit for use"
		o.predicate = "has the taint " + o.asTaint().ToString() + ", whose name says that the node is not fit for use"
		o.effort, o.step.Text = effortRevive, fmt.Sprintf("ask whoever set %s on %s (owner: %s) to lift it once what it marks is over", e.Key, node.Name, e.Owner)
	case e.Key == corev1.TaintNodeUnschedulable && node.Spec.Unschedulable:
		o.effort, o.predicate = effortUncordon, "is cordoned"
		if !e.Since.IsZero() {
			o.predicate += " (since " + words.Moment(e.Since) + ")"
		}
		o.step = Step{Text: fmt.Sprintf("check that the maintenance of %s is over, then uncordon it", node.Name), Commands: []string{"kubectl uncordon " + words.Shell(node.Name)}}
	case e.Key == corev1.TaintNodeUnreachable:
		o.effort = effortRevive
	case e.Key == taints.Uninitialized && slices.ContainsFunc(q.inv.CloudControllers(), q.makes):
		o.step.Text = "this is the controller that lifts the taint, so the cluster is deadlocked: install it again from its vendor's manifest, which lets it start on nodes that are not initialized"
	case e.Class == taints.Startup && e.Overdue && q.perNode():
		o.step.Text += "; if this DaemonSet is itself what lifts " + e.Key + ", the node is deadlocked: install it again from its vendor's manifest, which lets it start on such nodes"
	case e.Class == taints.Lifecycle && !e.Overdue && q.perNode():
		o.effort, o.step.Text = effortLeaving, "leave "+node.Name+" alone: it is on its way out"
	case e.Class == taints.Lifecycle && !e.Overdue:
		o.effort, o.step.Text = effortLeaving, "add a node, or wait for the replacement of "+node.Name
	case e.Class == taints.Lifecycle:
		o.effort = effortReserved
	case strings.HasPrefix(e.Remedy, "wait"):
		o.effort = effortIntended
	case e.Class == taints.Fault && e.Returns && !e.Overdue:
		o.step.Text += "; the taint then lifts by itself"
	}
	if !strings.Contains(o.step.Text, node.Name) && e.Key != taints.Uninitialized {
		o.step.Text = "on " + node.Name + ", " + o.step.Text
	}
	return o
}

// makes reports whether pod is the subject or one of its pods.
func (s *subject) makes(pod *corev1.Pod) bool {
	return pod.Namespace == s.pod.Namespace && strings.HasPrefix(pod.Name, s.pod.Name)
}
