package taints

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	// controllerLag is ample for the controller to bring a taint into line with its condition.
	controllerLag = time.Minute
	// startupGrace is how long a new node may be not ready before that is a fault.
	startupGrace = 2 * time.Minute
	// registrationSkew is how close to a Node's creation a condition that it was born with is dated.
	registrationSkew = 10 * time.Second
)

// mirror is a taint that the node lifecycle controller keeps in step with a condition.
type mirror struct {
	key       string
	condition corev1.NodeConditionType // empty for a cordon, which follows spec.unschedulable
	status    corev1.ConditionStatus
	// pressure is the area whose eviction signals set the condition.
	pressure health.Area
}

var mirrors = []mirror{
	{corev1.TaintNodeNotReady, corev1.NodeReady, corev1.ConditionFalse, ""},
	{corev1.TaintNodeUnreachable, corev1.NodeReady, corev1.ConditionUnknown, ""},
	{corev1.TaintNodeMemoryPressure, corev1.NodeMemoryPressure, corev1.ConditionTrue, health.Memory},
	{corev1.TaintNodeDiskPressure, corev1.NodeDiskPressure, corev1.ConditionTrue, health.Disk},
	{corev1.TaintNodePIDPressure, corev1.NodePIDPressure, corev1.ConditionTrue, health.PIDs},
	{corev1.TaintNodeNetworkUnavailable, corev1.NodeNetworkUnavailable, corev1.ConditionTrue, ""},
	{key: corev1.TaintNodeUnschedulable},
}

func mirrorOf(key string) (mirror, bool) {
	if i := slices.IndexFunc(mirrors, func(m mirror) bool { return m.key == key }); i >= 0 {
		return mirrors[i], true
	}
	return mirror{}, false
}

// due reports whether the controller wants the taint on the node.
func (m mirror) due(node *corev1.Node) bool {
	if m.condition == "" {
		return node.Spec.Unschedulable
	}
	condition := findings.Condition(node, m.condition)
	return condition != nil && condition.Status == m.status
}

// WithDueTaints returns the node with the taints that its conditions call for, whether or not the controller has written them.
func WithDueTaints(node *corev1.Node) *corev1.Node {
	tainted := *node
	for _, m := range mirrors {
		if m.due(node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == m.key }) {
			tainted.Spec.Taints = append(slices.Clip(tainted.Spec.Taints), corev1.Taint{Key: m.key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	return &tainted
}

func (x explainer) explainMirrored(e *Explanation, m mirror) {
	condition := findings.Condition(x.node, m.condition)
	if condition != nil && m.due(x.node) && !condition.LastTransitionTime.IsZero() {
		e.Since = condition.LastTransitionTime.UTC()
	}
	switch {
	case m.key == corev1.TaintNodeNotReady && m.due(x.node) && strings.Contains(condition.Message, "node is shutting down"):
		x.explainShutdown(e, condition)
	case x.startingUp(m, condition):
		e.Reason = reasonStarting
		e.Cause = "the node has just registered and is starting up" + quote("; the kubelet says", condition)
		e.Remedy = "wait; this is a fault only if it lasts " + words.Span(startupGrace)
	case m.pressure != "" && condition != nil && condition.Status == corev1.ConditionUnknown && len(x.causes(m)) > 0:
		x.explainFromHost(e, m, condition) // The kubelet fell silent, which is no recovery.
	case !m.due(x.node) && (len(x.node.Status.Conditions) > 0 || m.condition == ""):
		x.explainUnbacked(e, m, condition)
	case m.key == corev1.TaintNodeUnreachable:
		x.explainUnreachable(e)
	case m.condition != "":
		x.explainFromHost(e, m, condition)
	}
}

// explainShutdown covers the kubelet's graceful shutdown. A real one ends in silence, and the taint unreachable.
func (x explainer) explainShutdown(e *Explanation, condition *corev1.NodeCondition) {
	const longestShutdown = 30 * time.Minute
	e.Reason, e.Cause = reasonShuttingDown, "the machine is shutting down, and the kubelet is stopping its pods first"
	e.Remedy = "nothing needs repair; the node is Ready again if the machine comes back"
	if !e.Since.IsZero() && condition.LastHeartbeatTime.Sub(e.Since) > longestShutdown {
		e.Reason, e.Overdue = reasonOverdue, true
		e.Cause = "the kubelet began a shutdown at " + x.at(e.Since) + ", but the machine is still up"
		e.Remedy = "finish the shutdown, or restart the kubelet if it was cancelled"
	}
}

func (x explainer) startingUp(m mirror, condition *corev1.NodeCondition) bool {
	created := x.node.CreationTimestamp.Time
	if m.key != corev1.TaintNodeNotReady && m.key != corev1.TaintNodeNetworkUnavailable || x.now.Sub(created) > startupGrace {
		return false
	}
	neverWell := condition == nil || !m.due(x.node) || condition.LastTransitionTime.Sub(created) < registrationSkew
	return neverWell && !slices.ContainsFunc(x.causes(m), func(f findings.Finding) bool {
		return f.Reason != health.ReasonNetworkNotReady && f.Reason != health.ReasonStarting
	})
}

// explainUnbacked covers a taint whose condition does not call for it.
func (x explainer) explainUnbacked(e *Explanation, m mirror, condition *corev1.NodeCondition) {
	state, changed := "the node is not cordoned", e.Since
	if condition != nil {
		state = fmt.Sprintf("the node's %s condition is %s", m.condition, condition.Status)
		changed = latest(changed, condition.LastTransitionTime.Time)
	} else if m.condition != "" {
		state = fmt.Sprintf("the node has no %s condition", m.condition)
	}
	_, written := lastWriter(x.node)
	// Nothing dates an uncordon, so only a reader who is not watching it happen may call it stuck.
	watching := m.condition == "" && x.found != nil && x.now.Sub(x.found.Time) < time.Second
	if watching || x.now.Sub(latest(changed, written)) < controllerLag {
		e.Reason, e.Cause, e.Remedy = reasonRecovered, state+", so the taint is about to lift", "wait a few seconds"
		return
	}
	e.Overdue, e.Reason = true, reasonOverdue
	e.Cause = "the taint has no matching condition: " + state + ", so the controller should have lifted it"
	e.Remedy = "check that kube-controller-manager is running and read its log; if it is well, look for a tool that keeps writing this taint"
}

// quote passes on a condition's own words, after a lead-in.
func quote(leadIn string, condition *corev1.NodeCondition) string {
	if condition == nil || condition.Message == "" && condition.Reason == "" {
		return ""
	}
	said := strings.Trim(condition.Reason+": "+condition.Message, ": ")
	return leadIn + ` "` + words.Line(said, maxName) + `"`
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
