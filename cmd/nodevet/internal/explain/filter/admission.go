package filter

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// The kinds of reason for which the API server refuses a pod.
const (
	KindAdmission   Kind = "admission"
	KindPodSecurity Kind = "podSecurity"
	KindLimitRange  Kind = "limitRange"
)

const creation = "whether the pod may be created"

// admission finds what the API server would refuse a new pod for. Files that lack a namespace's policies are
// taken to have none, or no manifest could be judged against a list of nodes.
func admission(c *Cycle) check {
	if !c.needsCreating() {
		return nil
	}
	c.checkClasses()
	c.checkPodSecurity()
	ranges, known := objects.List[corev1.LimitRange](c.Store, c.Pod.Namespace)
	if !known && c.Live {
		c.skip(unread[corev1.LimitRange](creation))
	}
	for _, limitRange := range ranges {
		for _, limit := range limitRange.Spec.Limits {
			c.checkLimit(limitRange.Name, limit)
		}
	}
	return nil
}

// needsCreating is false for a pod that exists, and for a DaemonSet that has all its pods.
func (c *Cycle) needsCreating() bool {
	w := c.Pod.Workload
	if w.Kind == objects.DaemonSet && w.Controller != nil {
		status := w.Controller.Status
		return status.CurrentNumberScheduled == 0 || status.CurrentNumberScheduled < status.DesiredNumberScheduled
	}
	return !c.Pod.Exists()
}

func (c *Cycle) checkClasses() {
	if name := c.Pod.Spec.RuntimeClassName; name != nil {
		switch _, presence := objects.Get[nodev1.RuntimeClass](c.Store, "", *name); presence {
		case objects.Absent:
			c.add(&missingClass{Cause{Kind: KindAdmission, Key: *name}, "RuntimeClass", "runtimeClassName"})
		case objects.Unknown:
			c.skip(unread[nodev1.RuntimeClass]("runtime class"))
		}
	}
	if name := c.Pod.Spec.PriorityClassName; name != "" && c.Pod.Spec.Priority == nil {
		switch _, presence := objects.Get[schedulingv1.PriorityClass](c.Store, "", name); presence {
		case objects.Absent:
			c.add(&missingClass{Cause{Kind: KindAdmission, Key: name}, "PriorityClass", "priorityClassName"})
		case objects.Unknown:
			c.skip(unread[schedulingv1.PriorityClass]("priority class"))
		}
	}
}

type missingClass struct {
	Cause
	kind, field string
}

func (r *missingClass) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:    fmt.Sprintf("the %s %s does not exist", r.kind, r.Key),
		Message:  fmt.Sprintf("the pod's %s is %s, and the API server refuses a pod whose %s does not exist", r.field, r.Key, r.kind),
		Remedies: append(advise("create the %s %s", r.kind, r.Key), c.Pod.Target.Edit("name a "+r.kind+" that exists in "+r.field)),
	}
}
