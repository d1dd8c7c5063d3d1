package filter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/internal/objects"
	"nodevet/agent/taints"
	"nodevet/probes"
	"nodevet/probes/words"
)

// The kinds of reason for which a pod that has a node does not run, or does not end.
const (
	KindNode        Kind = "node"
	KindFinalizer   Kind = "finalizer"
	KindTerminating Kind = "terminating"
	KindFailed      Kind = "failed"
	KindMount       Kind = "mount"
	KindSandbox     Kind = "sandbox"
	KindStarting    Kind = "starting"
)

// Home is the node that the pod is bound to, or nil.
func (c *Cycle) Home() *Candidate {
	if i := slices.IndexFunc(c.Candidates, func(n *Candidate) bool { return n.Name == c.Pod.BoundTo() }); i >= 0 {
		return c.Candidates[i]
	}
	return nil
}

// stalls finds why a bound pod does not run. The first of these that finds anything has the cause.
func (c *Cycle) stalls() []Reason {
	if c.Pod.Status.Phase == corev1.PodSucceeded && c.Pod.DeletionTimestamp == nil {
		return nil
	}
	for _, find := range []func() []Reason{c.lostNode, c.stalledDeletion, c.failedPod, c.failingContainers, c.failingSetup, c.notStarted} {
		if found := find(); len(found) > 0 {
			return found
		}
	}
	return nil
}

func (c *Cycle) lostNode() []Reason {
	p, home := c.Pod, c.Home()
	cause := Cause{Kind: KindNode, Key: p.BoundTo()}
	if p.Status.Phase == corev1.PodFailed && p.DeletionTimestamp == nil {
		return nil
	}
	if home == nil {
		if c.Live && len(c.Nodes) > 0 {
			return []Reason{&deadNode{cause}}
		}
		return nil
	}
	ready := findings.Condition(home.Node.Node, corev1.NodeReady)
	settled := objects.Runs(p.Pod) && p.DeletionTimestamp == nil
	if ready != nil && (ready.Status == corev1.ConditionUnknown || ready.Status == corev1.ConditionFalse && !settled) {
		return []Reason{&deadNode{cause}}
	}
	return nil
}

type deadNode struct{ Cause }

func (r *deadNode) Explain(c *Cycle, _ *Candidate) Wording {
	home := c.Home()
	if home == nil {
		return Wording{
			Brief: "its node no longer exists", Message: "there is no node named " + r.Key,
			Remedies: advise("wait a minute for kube-controller-manager to delete the pod; if the name is a mistake, correct the pod's nodeName"),
		}
	}
	ready := findings.Condition(home.Node.Node, corev1.NodeReady)
	w := Wording{
		Brief: "its node is not ready", Message: fmt.Sprintf("%s is not ready: %s", r.Key, cmp.Or(ready.Message, ready.Reason, "it gives no reason")),
		Remedies: advise("log in to %s and run `nodevet check`", r.Key),
	}
	if fault := home.FindTaint(func(e taints.Explanation) bool {
		return e.Key == corev1.TaintNodeUnreachable || e.Key == corev1.TaintNodeNotReady
	}); fault != nil {
		w.Message, w.Remedies = r.Key+" has the taint "+fault.Key+": "+fault.Cause, advise("%s", fault.Remedy)
	}
	if ready.Status == corev1.ConditionUnknown {
		w.Brief = "its node does not answer"
	}
	if c.Pod.DeletionTimestamp != nil {
		w.Message += "; the pod cannot finish terminating until the kubelet confirms it"
		w.Remedies[0].Text += ". Do not force the pod's deletion unless the machine is off, or two copies may write to one volume"
	}
	return w
}

// withHostCause adds the failure that the node's agent reports, whose remedy then comes first.
func (c *Cycle) withHostCause(w Wording) Wording {
	home := c.Home()
	if home == nil || home.Agent == nil || home.Agent.Stale {
		return w
	}
	for _, finding := range home.Agent.Checks {
		if finding.Status == probes.Fail && finding.CausedBy == "" {
			w.Message += fmt.Sprintf("; on %s the agent's check %s fails: %s", home.Name, finding.ID, finding.Message)
			if finding.Remedy != "" {
				w.Remedies = append(advise("on %s, %s", home.Name, finding.Remedy), w.Remedies...)
			}
			break
		}
	}
	return w
}

func (c *Cycle) failedPod() []Reason {
	if c.Pod.Status.Phase != corev1.PodFailed {
		return nil
	}
	if c.Pod.Status.Reason == "" {
		if found := c.failingContainers(); len(found) > 0 {
			return found
		}
	}
	return []Reason{&failed{Cause{Kind: KindFailed, Key: c.Pod.Status.Reason}}}
}

type failed struct{ Cause }

func (r *failed) Explain(c *Cycle, _ *Candidate) Wording {
	return c.withHostCause(Wording{
		Brief: "it has failed, and will not be started again", Message: "its phase is Failed (" + cmp.Or(strings.Trim(r.Key+": "+c.Pod.Status.Message, ":. "), "no reason is given") + ")",
		Remedies: advise("deal with what the kubelet reports, then let the pod be replaced; `nodevet explain node %s` shows the node's state", words.Shell(c.Pod.BoundTo())),
	})
}
