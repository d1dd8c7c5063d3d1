package taints

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
)

func (x explainer) explainUnreachable(e *Explanation) {
	m, _ := mirrorOf(corev1.TaintNodeUnreachable)
	causes := x.causes(m)
	if !e.Since.IsZero() {
		e.Cause += " at " + x.at(e.Since)
	}
	switch {
	case x.found == nil:
		e.Cause += ": the machine is switched off or cut off, or its kubelet is dead"
	case x.agentSilent(e.Since):
		e.Reason = "HostSilent"
		e.Cause += ", and the agent is silent too, so the machine is probably switched off or cut off"
		x.addLastWords(e, causes)
	case len(causes) > 0:
		x.blame(e, causes)
		e.Cause = "the machine is up but its kubelet is not reporting, and nodevet's agent says: " + e.Cause
	default:
		if ready := findings.Condition(x.node, corev1.NodeReady); !x.explainRecovered(e, m, "") {
			x.explainUnseen(e, m, quote("; the node controller says", ready))
			e.Cause = "the machine is up and reaches the API server, but its kubelet is not heard there; " + e.Cause
			e.Remedy += " for errors in reaching the API server, and check its kubeconfig and node name"
		}
	}
}

// agentSilent reports whether the agent has said nothing since the kubelet fell silent.
func (x explainer) agentSilent(since time.Time) bool {
	answered := x.found.Time.After(since) ||
		slices.ContainsFunc(x.found.Taints, func(t findings.Taint) bool { return t.Key == corev1.TaintNodeUnreachable })
	return x.stale() || !answered && x.now.Sub(x.found.Time) > AgentLag
}
