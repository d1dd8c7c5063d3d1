package filter

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/internal/kubectl"
	"nodevet/agent/internal/objects"
	"nodevet/probes/words"
)

func (c *Cycle) stalledDeletion() []Reason {
	if c.Pod.DeletionTimestamp == nil {
		return nil
	}
	return []Reason{c.undeleted()}
}

func (c *Cycle) undeleted() Reason {
	p := c.Pod
	// Finalizers are waited for only once the kubelet has stopped the pod, which it shows by a grace period of zero.
	runs := slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Running != nil })
	stopping := p.DeletionGracePeriodSeconds != nil && *p.DeletionGracePeriodSeconds > 0 && (runs || c.Now.Before(p.DeletionTimestamp.Time))
	if len(p.Finalizers) > 0 && !stopping {
		return &finalizing{Cause{Kind: KindFinalizer, Key: p.Finalizers[0]}}
	}
	return &terminating{Cause{Kind: KindTerminating, Transient: c.Now.Before(p.DeletionTimestamp.Time)}}
}

type finalizing struct{ Cause }

func (r *finalizing) Explain(c *Cycle, _ *Candidate) Wording {
	p := c.Pod
	return Wording{
		Brief:   "its deletion waits for the finalizer " + r.Key,
		Message: fmt.Sprintf("the pod was deleted at %s, and stays until %s has been removed from its finalizers", words.Moment(p.DeletionTimestamp.Time), few(p.Finalizers)),
		Remedies: append(advise("get the controller that owns %s running, and read its log; it removes the finalizer when it has cleaned up", r.Key),
			run("only if that controller is gone for good, remove the finalizer, and do its cleaning up by hand",
				kubectl.Patch(p.Namespace, "pod/"+p.Name, kubectl.Test("/metadata/finalizers/0", r.Key), kubectl.Remove("/metadata/finalizers/0")))),
	}
}

type terminating struct{ Cause }

func (r *terminating) Explain(c *Cycle, _ *Candidate) Wording {
	deadline := words.Moment(c.Pod.DeletionTimestamp.Time)
	if r.Transient {
		return Wording{Brief: "it is terminating", Message: "its grace period ends at " + deadline, Remedies: advise("wait for it to end")}
	}
	return c.withHostCause(Wording{
		Brief:    "the kubelet has not stopped it",
		Message:  "its grace period ended at " + deadline + quote(objects.Newest(c.eventsOf(c.Pod), "FailedKillPod", "FailedPreStopHook")),
		Remedies: advise("run `nodevet check` on %s; the usual causes are a hung container runtime and a volume that cannot be unmounted", c.Pod.BoundTo()),
	})
}
