package filter

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// The kinds of reason for which no scheduler tries a pod.
const (
	KindGate      Kind = "schedulingGate"
	KindScheduler Kind = "scheduler"
)

// untriedFor is far longer than a working scheduler takes to answer.
const untriedFor = 2 * time.Minute

// schedulingQueue finds what keeps a scheduler from trying the pod at all.
func schedulingQueue(c *Cycle) check {
	p := c.Pod
	if p.BoundTo() != "" || p.DeletionTimestamp != nil {
		return nil
	}
	for _, gate := range p.Spec.SchedulingGates {
		c.add(&gated{Cause{Kind: KindGate, Key: gate.Name}})
	}
	if group := p.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
		c.skip(Gap{
			Rule: "the PodGroup " + *group.PodGroupName + ", whose pods are scheduled together or not at all",
			Next: "check that the PodGroup exists, and that enough of its pods exist and fit: `" + kubectl.Command(p.Namespace, "describe", "podgroup/"+*group.PodGroupName) + "`",
		})
	}
	c.checkScheduler(p.Exists() && p.Workload.Detail == objects.Complete && p.Refusal == nil && len(p.Spec.SchedulingGates) == 0)
	return nil
}

func (c *Cycle) checkScheduler(untried bool) {
	name := c.Pod.Usage.Traits.Scheduler()
	stock := name == corev1.DefaultSchedulerName
	overdue := untried && !c.Pod.CreationTimestamp.IsZero() && c.Now.Sub(c.Pod.CreationTimestamp.Time) > untriedFor
	if stock && !overdue {
		return
	}
	cause, renewed := Cause{Kind: KindScheduler, Key: name}, c.leaseRenewal(name)
	switch {
	case untried && !renewed.IsZero() && c.Now.Sub(renewed) > untriedFor:
		c.add(&schedulerStopped{cause, renewed})
	case stock:
		c.skip(Gap{
			Rule: "why no scheduler has tried the pod in " + words.Span(c.Now.Sub(c.Pod.CreationTimestamp.Time)),
			Next: "check that kube-scheduler is running, and read its log",
		})
	case untried && renewed.IsZero() && !c.PodsUnread && !c.showsScheduler(name):
		c.add(&schedulerMissing{cause})
	default:
		c.skip(Gap{Rule: "the rules of scheduler " + name, Next: "check that the scheduler " + name + ", which the pod's schedulerName asks for, is running, and read its log"})
	}
}

// leaseRenewal is when the scheduler last showed that it leads, or zero.
func (c *Cycle) leaseRenewal(scheduler string) time.Time {
	if scheduler == corev1.DefaultSchedulerName {
		scheduler = "kube-scheduler"
	}
	if lease, _ := objects.Get[coordinationv1.Lease](c.Store, "kube-system", scheduler); lease != nil && lease.Spec.RenewTime != nil {
		return lease.Spec.RenewTime.Time
	}
	return time.Time{}
}

// showsScheduler looks for a pod that the scheduler has placed, or that may be the scheduler itself.
func (c *Cycle) showsScheduler(name string) bool {
	stem := cmp.Or(strings.TrimSuffix(name, "-scheduler"), name)
	return c.findPod(func(t *objects.Tenant) bool {
		return t.Traits.Scheduler() == name || t.Traits.Running && strings.Contains(t.ID, stem) && strings.Contains(t.ID, "schedul")
	}) != nil
}

type gated struct{ Cause }

func (r *gated) Explain(c *Cycle, _ *Candidate) Wording {
	w := Wording{
		Brief:    "it is held by the scheduling gate " + r.Key,
		Message:  "the scheduler does not try the pod while it has the scheduling gate " + r.Key,
		Remedies: advise("find out what the controller that set the gate %s is waiting for; it removes the gate itself", r.Key),
	}
	if strings.HasPrefix(r.Key, "kueue.x-k8s.io/") {
		w.Remedies = []kubectl.Step{run("see why Kueue has not admitted it, which is usually its queue's quota; Kueue removes the gate itself",
			kubectl.Command(c.Pod.Namespace, "describe", "workloads.kueue.x-k8s.io"))}
	}
	return w
}

type schedulerMissing struct{ Cause }

func (r *schedulerMissing) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:   "no scheduler named " + r.Key + " has tried it",
		Message: fmt.Sprintf("its schedulerName is %s, so the default scheduler ignores it; no pod here looks like that scheduler, or was placed by it", r.Key),
		Remedies: append([]kubectl.Step{c.Pod.Target.Edit("remove schedulerName, if the default scheduler will do", kubectl.Remove("/schedulerName"))},
			advise("install or start the scheduler %s", r.Key)...),
	}
}

type schedulerStopped struct {
	Cause
	renewed time.Time
}

func (r *schedulerStopped) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:    "its scheduler is not running",
		Message:  fmt.Sprintf("the scheduler %s has not tried the pod, and last renewed its Lease %s ago", r.Key, words.Span(c.Now.Sub(r.renewed))),
		Remedies: advise("start the scheduler again, and read its log for why it stopped"),
	}
}
