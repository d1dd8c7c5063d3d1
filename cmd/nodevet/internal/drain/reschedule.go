package drain

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// evict has the pods leave as fast as their budgets allow, and their replacements placed in order of priority. Like
// the scheduler, it tries a replacement again whenever something has moved.
func (r *rehearsal) evict(remove func(*pod), place func(*pod) bool) {
	staying, waiting := slices.Clone(r.leaving), []*pod(nil)
	slices.SortStableFunc(staying, func(a, b *pod) int { return cmp.Compare(scheduling.PodPriority(b.Pod), scheduling.PodPriority(a.Pod)) })
	settle := func(mayLeave func(*pod) bool) {
		for moved := true; moved; {
			before := len(staying)
			staying = slices.DeleteFunc(staying, func(p *pod) bool {
				if !mayLeave(p) {
					return false
				}
				if remove(p); !p.unowned && !p.terminating() {
					waiting = append(waiting, p)
				}
				return true
			})
			unplaced := len(waiting)
			waiting = slices.DeleteFunc(waiting, func(p *pod) bool {
				if p.stranded = !place(p); !p.stranded {
					p.replaced()
				}
				return !p.stranded
			})
			moved = len(staying) < before || len(waiting) < unplaced
		}
	}
	settle((*pod).mayLeave)
	// Whoever relaxes a budget needs to know what would happen next.
	settle(func(p *pod) bool {
		p.held = true
		return true
	})
}

// reschedule finds the replacements their nodes in turn, so that they compete for the room that is left.
func (r *rehearsal) reschedule(cluster *filter.Cluster) {
	fates := map[*pod]Finding{}
	r.evict(func(p *pod) { cluster.Evict(p.Spec.NodeName, p.id()) }, func(p *pod) (placed bool) {
		fates[p], placed = r.place(cluster.Run(replacement(p.Pod)), p)
		return placed
	})
	for _, pods := range groups(r.leaving, func(p *pod) string { return fateKey(p, fates[p]) }) {
		f := fates[pods[0]]
		subject := workloads(pods)
		if f.Status != health.Unknown {
			subject = words.Count(len(pods), "pod") + " of " + subject
		}
		f.Message = subject + " " + f.Message
		r.add(f, pods...)
	}
}

// fateKey puts together a workload's pods that fare alike, and all pods that want the same missing input.
func fateKey(p *pod, f Finding) string {
	switch f.Status {
	case "":
		return ""
	case health.Unknown:
		return f.Message
	}
	return f.Reason + p.workload()
}

// replacement is the pod that a controller would make in place of this one.
func replacement(old *corev1.Pod) *objects.Workload {
	fresh := &corev1.Pod{ObjectMeta: old.ObjectMeta, Spec: old.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	fresh.CreationTimestamp, fresh.Spec.NodeName = metav1.Time{}, ""
	// It gets new ephemeral volumes, which are not tied to where the old ones are.
	fresh.Spec.Volumes = slices.DeleteFunc(slices.Clone(old.Spec.Volumes), isEphemeral)
	return &objects.Workload{Ref: objects.Ref{Kind: objects.Pod, Namespace: old.Namespace, Name: old.Name}, Pod: fresh, Applied: true}
}

// place binds a replacement if it can. The finding is empty if all is well, and its message lacks a subject.
func (r *rehearsal) place(c *filter.Cycle, p *pod) (_ Finding, placed bool) {
	fitting := c.Where(func(n *filter.Candidate) bool { return c.Passes() && n.Passes() && n.RunsOS })
	if len(fitting) == 0 {
		if f, done := preempt(c); done {
			return f, true
		}
		return r.whyStranded(c, p), false
	}
	node := slices.MinFunc(fitting, func(a, b *filter.Candidate) int {
		return cmp.Or(cmp.Compare(r.reluctance(a), r.reluctance(b)), cmp.Compare(load(a), load(b)))
	})
	c.Bind(node)
	if gaps := slices.Concat(c.Gaps, node.Gaps); len(gaps) > 0 {
		return Finding{
			Status: health.Unknown, Reason: "PlacementNotJudged", Message: "may have nowhere to go, for this was not judged: " + gaps[0].Rule,
			Remedy: cmp.Or(gaps[0].Next, r.howToRead(gaps[0].Kinds)),
		}, true
	}
	if i := slices.IndexFunc(fitting, func(n *filter.Candidate) bool { return r.drains(n.Name) }); i >= 0 {
		return Finding{
			Status: health.Warn, Reason: "ToleratesCordon", Message: "can come straight back to " + fitting[i].Name + ", as its tolerations cover a cordon",
			Remedy: "narrow those tolerations, or expect it to be running there after the drain",
		}, true
	}
	return Finding{}, true
}

// reluctance prefers a node that was fully judged, and then one that stays.
func (r *rehearsal) reluctance(node *filter.Candidate) int {
	switch {
	case len(node.Gaps) > 0:
		return 2
	case r.drains(node.Name):
		return 1
	}
	return 0
}

// load is the share of a node's CPU and memory that is requested. The scheduler prefers the least.
func load(node *filter.Candidate) (share float64) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		var requested int64
		for _, t := range node.Pods {
			for _, request := range t.Requests {
				if request.Name == name {
					requested += request.Amount
				}
			}
		}
		share += float64(requested) / float64(max(1, objects.Amount(name, node.Status.Allocatable[name])))
	}
	return share
}

func preempt(c *filter.Cycle) (f Finding, done bool) {
	for _, node := range c.Where(func(n *filter.Candidate) bool { return c.Passes() && c.Pod.MayPreempt() && n.RunsOS }) {
		var victims []string
		for _, victim := range c.Victims(node, c.Pod.Outranks) {
			victims = append(victims, victim.ID)
		}
		if len(victims) == 0 {
			continue
		}
		for _, id := range victims {
			c.Evict(node.Name, id)
		}
		c.Bind(node)
		return Finding{
			Status: health.Fail, Reason: "Preempts", Remedy: "add a node first, unless those pods may wait",
			Message: fmt.Sprintf("would get a node only by evicting pods of lower priority, such as %s on %s", words.Few(victims), node.Name),
		}, true
	}
	return f, false
}

// whyStranded tells of the node that comes closest to taking the pod.
func (r *rehearsal) whyStranded(c *filter.Cycle, p *pod) Finding {
	why, f := "no other node runs "+c.Pod.OS, Finding{Status: health.Fail, Reason: "NowhereToGo", Remedy: "add a node that suits the pod"}
	others := c.Where(func(n *filter.Candidate) bool { return !r.drains(n.Name) && n.RunsOS && !n.Passes() })
	switch claim := tiedClaim(others); {
	case !c.Passes():
		wording := c.Reasons[0].Explain(c, nil)
		return Finding{Status: health.Fail, Reason: f.Reason, Message: "could not be replaced: " + cmp.Or(wording.Message, wording.Brief), Remedy: "fix that first"}
	case claim != "":
		why, f.Reason, f.Remedy = "no other node can reach the volume of its claim "+claim, "LocalVolume", "move the pod's data"
	case len(others) > 0:
		node := slices.MinFunc(others, func(a, b *filter.Candidate) int { return cmp.Compare(effort(a), effort(b)) })
		reason := slices.MaxFunc(node.Reasons, func(a, b filter.Reason) int { return cmp.Compare(a.Why().Effort, b.Why().Effort) })
		why = fmt.Sprintf("the closest node, %s, %s", node.Name, reason.Explain(c, node).Predicate)
	}
	f.Message = "would have nowhere to go: " + why
	f.Remedy += " first, or accept that it waits until " + p.Spec.NodeName + " is back"
	return f
}

func effort(node *filter.Candidate) (sum filter.Effort) {
	for _, reason := range node.Reasons {
		sum += reason.Why().Effort
	}
	return sum
}

// tiedClaim names a claim whose volume none of the nodes can reach.
func tiedClaim(nodes []*filter.Candidate) (claim string) {
	for _, node := range nodes {
		i := slices.IndexFunc(node.Reasons, func(r filter.Reason) bool {
			return r.Why().Kind == filter.KindVolumeAffinity || r.Why().Kind == filter.KindVolumeZone
		})
		if i < 0 {
			return ""
		}
		claim = node.Reasons[i].Why().Key
	}
	return claim
}
