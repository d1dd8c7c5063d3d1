package filter

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Pod is the pod as the scheduler sees it, or would see it once it is made from its template.
type Pod struct {
	*corev1.Pod
	Workload *objects.Workload
	Usage    objects.Tenant
	Target   kubectl.Target
	// OS is the operating system that the pod needs, and OSAssumed is true if nothing says so.
	OS        string
	OSAssumed bool
	// Refusal is nil unless the scheduler has tried the pod and turned it down.
	Refusal *Refusal

	nodeAffinity *affinity
	runtimeClass *nodev1.RuntimeClass
	// limitRange is the LimitRange that gave a template's containers their requests.
	limitRange string
}

func (c *Cycle) newPod(workload *objects.Workload) *Pod {
	p := &Pod{Pod: workload.Pod.DeepCopy(), Workload: workload}
	p.Name, p.Namespace = workload.Name, cmp.Or(workload.Namespace, metav1.NamespaceDefault)
	p.Target = kubectl.TargetOf(workload, p.Namespace, p.addedByAdmission)
	if name := p.Spec.RuntimeClassName; name != nil {
		p.runtimeClass, _ = objects.Get[nodev1.RuntimeClass](c.Store, "", *name)
	}
	if !p.Exists() {
		c.create(p)
	}
	p.Usage, p.nodeAffinity, p.OS = objects.Claims(p.Pod), newAffinity(&p.Spec), statedOS(&p.Spec)
	p.Usage.Traits = c.TraitsOf(p.Pod)
	if p.Exists() && p.BoundTo() == "" {
		p.Refusal = c.refusal(p)
	}
	return p
}

func (c *Cycle) refusal(p *Pod) *Refusal {
	for _, condition := range p.Status.Conditions {
		if condition.Type != corev1.PodScheduled || condition.Status != corev1.ConditionFalse || condition.Reason == corev1.PodReasonSchedulingGated {
			continue
		}
		if condition.Message == "" {
			if event := objects.Newest(c.eventsOf(p), "FailedScheduling"); event != nil {
				condition.Message = event.Message
			}
		}
		return ParseRefusal(condition.Message, condition.LastTransitionTime.Time)
	}
	return nil
}

func (c *Cluster) eventsOf(p *Pod) []*objects.Event {
	events, _ := c.Events(p.EventTarget(), p.UID)
	return events
}

// EventTarget names the pod as its Events do.
func (p *Pod) EventTarget() objects.EventTarget {
	return objects.EventTarget{Kind: string(objects.Pod), Namespace: p.Namespace, Name: p.Name}
}

// AutoscalerEvent is the last that a node autoscaler said of the pod, or nil.
func (c *Cycle) AutoscalerEvent() *objects.Event {
	if c.Pod.Refusal == nil {
		return nil
	}
	return objects.Newest(c.eventsOf(c.Pod), "TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")
}

// Exists reports whether this is a pod in a cluster, rather than a manifest or a template.
func (p *Pod) Exists() bool { return p.Workload.Kind == objects.Pod && p.Workload.Applied }

// BoundTo is the node that the pod has been given, or empty.
func (p *Pod) BoundTo() string {
	if p.Exists() {
		return p.Spec.NodeName
	}
	return ""
}

// PinnedTo is the node that a template names, bypassing the scheduler.
func (p *Pod) PinnedTo() string {
	if p.Exists() {
		return ""
	}
	return p.Spec.NodeName
}

// PerNode reports whether this is a DaemonSet or one of its pods, to which another node is no help.
func (p *Pod) PerNode() bool { return p.Target.Kind == objects.DaemonSet }

// replaces reports whether a pod on a node is this one, or the one whose place it would take there.
func (p *Pod) replaces(tenant *objects.Tenant) bool {
	return p.Workload.Kind == objects.Pod && tenant.ID == p.Usage.ID || p.Workload.Kind == objects.DaemonSet && tenant.DaemonSet == p.Usage.ID
}

// IsSibling reports whether a pod on a node has the same owner.
func (p *Pod) IsSibling(tenant *objects.Tenant) bool {
	return tenant.Traits.Namespace == p.Namespace && tenant.Traits.Owner().Is(string(p.Target.Kind), p.Target.Name)
}

// addedByAdmission errs towards false: appending to a list that is not there fails, where replacing one would lose entries.
func (p *Pod) addedByAdmission(t corev1.Toleration) bool {
	const defaultSeconds = 300
	automatic := automaticTolerations(objects.WorkloadKind(objects.OwnerOf(p.Pod).Kind), p.Spec.HostNetwork)
	return slices.ContainsFunc(automatic, func(a corev1.Toleration) bool { return a.MatchToleration(&t) }) &&
		(t.TolerationSeconds == nil || *t.TolerationSeconds == defaultSeconds)
}

// containers returns the init containers and the others, for changing in place.
func (p *Pod) containers() (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

// orAddNode is the way out that ends most advice on a full node.
func (c *Cycle) orAddNode() string {
	if c.Pod.PerNode() || c.Pod.PinnedTo() != "" || c.Pod.Spec.NodeSelector[corev1.LabelHostname] != "" {
		return ""
	}
	for _, claim := range c.claims {
		if claim.volume == nil || claim.volume.Spec.NodeAffinity == nil {
			continue
		}
		if len(hostsOf(claim.volume)) > 0 {
			return ""
		}
		return ", or add a node with " + describeSelector(claim.volume.Spec.NodeAffinity.Required) + ", where its volume is"
	}
	return ", or add a node"
}
