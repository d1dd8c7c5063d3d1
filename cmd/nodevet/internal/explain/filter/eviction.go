package filter

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// BlockedOnlyByPods reports whether other pods are all that keeps the pod off the node.
func (n *Candidate) BlockedOnlyByPods() bool {
	return !n.Passes() && !slices.ContainsFunc(n.Reasons, func(r Reason) bool { return !r.Why().Evictable })
}

// Victims returns the fewest and least of the node's pods that must leave for the pod to fit, of those that may.
// It is nil if that is not enough.
func (c *Cycle) Victims(node *Candidate, mayLeave func(*objects.Tenant) bool) (victims []*objects.Tenant) {
	if !node.BlockedOnlyByPods() {
		return nil
	}
	leaving := matching(node.Pods, mayLeave)
	staying := matching(node.Pods, func(t *objects.Tenant) bool { return !mayLeave(t) })
	passes := func(pods []*objects.Tenant) bool { return len(c.judge(node, pods).Reasons) == 0 }
	if len(leaving) == 0 || !passes(staying) {
		return nil
	}
	slices.SortStableFunc(leaving, func(a, b *objects.Tenant) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, pod := range leaving {
		if with := append(slices.Clip(staying), pod); passes(with) {
			staying = with
		} else {
			victims = append(victims, pod)
		}
	}
	return victims
}

// Outranks reports whether the pod's priority is above another's.
func (p *Pod) Outranks(other *objects.Tenant) bool { return other.Priority < p.Usage.Priority }

// MayPreempt reports whether the scheduler would evict pods for this one.
func (p *Pod) MayPreempt() bool {
	return p.PinnedTo() == "" && ptr.Deref(p.Spec.PreemptionPolicy, corev1.PreemptLowerPriority) != corev1.PreemptNever
}
