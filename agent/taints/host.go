package taints

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	// defaultLinger is the kubelet's default evictionPressureTransitionPeriod.
	defaultLinger = 5 * time.Minute
	// statusPeriod is how long a working kubelet takes to notice and report a recovery.
	statusPeriod = 20 * time.Second
	// AgentLag is ample for a running agent to answer a new taint.
	AgentLag = 15 * time.Second
)

// bearsOn reports whether a check can account for the taint.
func (x explainer) bearsOn(m mirror, f findings.Finding) bool {
	// Starvation, or a kernel, disk or network fault, can be what stops the kubelet, or be all that is seen when it goes quiet.
	if m.condition == corev1.NodeReady && f.Status == health.Fail &&
		(f.Area == health.Kernel || f.Area == health.Starvation || f.Area == health.Network || f.Area == health.Hardware && f.ID != "hardware.gpu" || f.ID == "disk.filesystems") {
		return true
	}
	switch m.key {
	case corev1.TaintNodeUnreachable:
		return f.Area == health.Kubelet && f.ID != health.KubeletServing
	case corev1.TaintNodeNetworkUnavailable:
		return f.Reason == health.ReasonNetworkNotReady
	case corev1.TaintNodeNotReady:
		// A Docker engine beside containerd is nothing to the kubelet.
		usesDocker := strings.HasPrefix(x.node.Status.NodeInfo.ContainerRuntimeVersion, "docker:")
		return f.ID == health.RuntimeHealth || f.ID == health.KubeletHealth || f.ID == health.DockerEngine && usesDocker
	}
	return f.Area == m.pressure && slices.Contains(health.Signals(), f.ID) && f.Reason != health.ReasonBelowFloor
}

func (x explainer) bearing(m mirror, list []findings.Finding) []findings.Finding {
	return slices.DeleteFunc(slices.Clone(list), func(f findings.Finding) bool { return !x.bearsOn(m, f) })
}

// causes returns the current findings that account for the taint.
func (x explainer) causes(m mirror) []findings.Finding {
	if x.found == nil {
		return nil
	}
	all := slices.DeleteFunc(x.bearing(m, x.found.Checks), func(f findings.Finding) bool {
		return f.Status != health.Fail && f.Reason != health.ReasonBelowMinimumReclaim && f.Reason != health.ReasonNetworkNotReady
	})
	// A consequence repeats its cause's words, so one of the two is enough.
	roots := slices.DeleteFunc(slices.Clone(all), func(f findings.Finding) bool {
		return slices.ContainsFunc(all, func(other findings.Finding) bool { return other.ID == f.CausedBy })
	})
	return roots
}

func (x explainer) explainFromHost(e *Explanation, m mirror, condition *corev1.NodeCondition) {
	said := quote("; the kubelet says", condition)
	if m.key == corev1.TaintNodeNetworkUnavailable {
		said = quote("; the condition says", condition)
	}
	causes := x.causes(m)
	switch {
	case x.found == nil:
		x.explainFromNode(e, m, condition, said)
	case x.stale():
		x.explainFromNode(e, m, condition, said)
		x.addLastWords(e, causes)
	case len(causes) > 0:
		x.blame(e, causes)
	case !x.explainRecovered(e, m, said):
		x.explainUnseen(e, m, said)
	}
}

// explainFromNode uses the Node alone.
func (x explainer) explainFromNode(e *Explanation, m mirror, condition *corev1.NodeCondition, said string) {
	switch m.pressure {
	case health.Memory:
		e.Cause += x.capacity(corev1.ResourceMemory, " (it has %s in all)")
		if x.node.Name == "docker-desktop" || strings.Contains(x.node.Status.NodeInfo.OSImage, "Docker Desktop") {
			e.Remedy = "give Docker Desktop more memory (Settings > Resources, or memory= in .wslconfig under WSL 2), or stop containers that you do not need"
		}
	case health.Disk:
		e.Cause += x.capacity(corev1.ResourceEphemeralStorage, " (the kubelet's filesystem is %s in all)")
	case health.PIDs:
	default: // Under pressure the kubelet's message only repeats the taint's name.
		e.Cause += said
	}
	if condition != nil && m.key == corev1.TaintNodeNotReady && strings.Contains(condition.Message, "NetworkPluginNotReady") {
		e.Remedy = fmt.Sprintf("install a network plugin (CNI) if the cluster has none; otherwise read the log of its pod on %s", x.node.Name)
	}
}

func (x explainer) capacity(name corev1.ResourceName, format string) string {
	if quantity := x.node.Status.Capacity[name]; quantity.Sign() > 0 {
		return fmt.Sprintf(format, words.Bytes(quantity.Value()))
	}
	return ""
}

func (x explainer) blame(e *Explanation, causes []findings.Finding) {
	first := causes[0]
	e.Check, e.Reason = first.ID, cmp.Or(words.Line(string(first.Reason), maxName), e.Reason)
	e.Cause, e.Remedy = messages(causes)+incident.Relapses(x.found.Incidents, first.ID), cmp.Or(first.Remedy, e.Remedy)
}

func messages(list []findings.Finding) string {
	const most = 2
	var texts []string
	for _, f := range list[:min(len(list), most)] {
		texts = append(texts, Clause(f.Message))
	}
	return strings.Join(slices.Compact(texts), "; also, ")
}

func (x explainer) explainUnseen(e *Explanation, m mirror, said string) {
	e.Reason, e.Cause = "NoHostCause", "the host shows no cause"+said
	if near := x.bearing(m, x.found.Checks); len(near) > 0 && near[0].Status == health.Unknown {
		e.Reason, e.Cause = "HostUnreadable", "the agent could not look ("+messages(near[:1])+")"+said
	} else if len(near) > 0 {
		e.Cause += "; the nearest finding is: " + messages(near[:1])
	}
	if m.key != corev1.TaintNodeNetworkUnavailable {
		e.Remedy = fmt.Sprintf("read the kubelet's log on %s", x.node.Name)
	}
}

func (x explainer) addLastWords(e *Explanation, causes []findings.Finding) {
	e.Stale = true
	e.Cause += fmt.Sprintf("; the agent's findings are stale (%s old)", words.Span(x.now.Sub(x.found.Time)))
	if len(causes) > 0 {
		e.Cause += ", and said: " + messages(causes)
	}
}
