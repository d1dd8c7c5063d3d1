package filter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// create does to a template what its controller and the API server do on the way to a pod.
func (c *Cycle) create(p *Pod) {
	if p.Workload.Kind == objects.StatefulSet {
		c.nameReplica(p)
	}
	applyDefaults(p)
	c.applyLimitRanges(p)
	c.applyPriority(p)
	c.applyLabelKeys(p)
	p.Spec.Tolerations = append(p.Spec.Tolerations, automaticTolerations(p.Workload.Kind, p.Spec.HostNetwork)...)
	if class := p.runtimeClass; class != nil && class.Scheduling != nil {
		p.Spec.NodeSelector = withDefaults(p.Spec.NodeSelector, class.Scheduling.NodeSelector)
		p.Spec.Tolerations = append(p.Spec.Tolerations, class.Scheduling.Tolerations...)
	}
	if class := p.runtimeClass; class != nil && class.Overhead != nil {
		p.Spec.Overhead = class.Overhead.PodFixed
	}
	// OpenShift always applies this annotation. Its counterpart elsewhere needs a plugin that is off by default.
	p.Spec.NodeSelector = withDefaults(p.Spec.NodeSelector, c.namespaceSelector(p, openShiftSelector))
}

// nameReplica takes a StatefulSet's first ordinal that has no pod, since the name decides which claims it gets.
func (c *Cycle) nameReplica(p *Pod) {
	if p.Workload.Controller == nil {
		return
	}
	taken := map[string]bool{}
	for pod := range c.pods {
		if p.IsSibling(pod) {
			taken[pod.ID] = true
		}
	}
	for ordinal := p.Workload.Controller.Spec.Ordinals.Start; ; ordinal++ {
		if p.Name = fmt.Sprint(p.Workload.Name, "-", ordinal); !taken[p.Namespace+"/"+p.Name] {
			return
		}
	}
}

func withDefaults[M ~map[K]V, K comparable, V any](own, defaults M) M {
	merged := M{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, own)
	return merged
}

// applyDefaults makes each limit that has no request into one, and opens the ports of a pod on the host's network.
func applyDefaults(p *Pod) {
	requested := corev1.ResourceList{}
	for _, container := range p.containers() {
		container.Resources.Requests = withDefaults(container.Resources.Requests, container.Resources.Limits)
		maps.Copy(requested, container.Resources.Requests)
		for i, port := range container.Ports {
			if p.Spec.HostNetwork && port.HostPort == 0 {
				container.Ports[i].HostPort = port.ContainerPort
			}
		}
	}
	if whole := p.Spec.Resources; whole != nil {
		limits := maps.Clone(whole.Limits)
		for name := range requested {
			delete(limits, name)
		}
		whole.Requests = withDefaults(whole.Requests, limits)
	}
}

func (c *Cycle) applyLimitRanges(p *Pod) {
	ranges, _ := objects.List[corev1.LimitRange](c.Store, p.Namespace)
	for _, limitRange := range ranges {
		for _, limit := range limitRange.Spec.Limits {
			if limit.Type != corev1.LimitTypeContainer {
				continue
			}
			// The API server fills in a LimitRange like this, which a manifest has yet to go through.
			limits := withDefaults(limit.Default, limit.Max)
			requests := withDefaults(limit.DefaultRequest, withDefaults(limits, limit.Min))
			for _, container := range p.containers() {
				r := &container.Resources
				before := len(r.Requests)
				if r.Limits, r.Requests = withDefaults(r.Limits, limits), withDefaults(r.Requests, requests); len(r.Requests) > before {
					p.limitRange = limitRange.Name
				}
			}
		}
	}
}

// builtInPriority is that of the two classes that every cluster has, or zero.
func builtInPriority(class string) int32 {
	return map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}[class]
}

func (c *Cycle) applyPriority(p *Pod) {
	if value := builtInPriority(p.Spec.PriorityClassName); value != 0 {
		p.Spec.Priority = &value
		return
	}
	classes, _ := objects.List[schedulingv1.PriorityClass](c.Store, "")
	for _, class := range classes {
		if class.Name == p.Spec.PriorityClassName || p.Spec.PriorityClassName == "" && class.GlobalDefault {
			p.Spec.PriorityClassName, p.Spec.Priority, p.Spec.PreemptionPolicy = class.Name, &class.Value, class.PreemptionPolicy
		}
	}
}

// applyLabelKeys gives the pod its revision's label, and merges matchLabelKeys into the selectors of its affinities.
func (c *Cycle) applyLabelKeys(p *Pod) {
	revisionKey := map[objects.WorkloadKind]string{
		objects.Deployment: "pod-template-hash", objects.StatefulSet: "controller-revision-hash", objects.DaemonSet: "controller-revision-hash",
	}[p.Workload.Kind]
	if revisionKey != "" {
		revision := ""
		if sibling := c.findPod(p.IsSibling); sibling != nil && p.Workload.Applied {
			revision = sibling.Traits.Labels.Get(revisionKey)
		}
		metav1.SetMetaDataLabel(&p.ObjectMeta, revisionKey, cmp.Or(revision, "next"))
	}
	for _, term := range slices.Concat(p.affinityTerms(), p.antiAffinityTerms()) {
		narrow(term.LabelSelector, p.Labels, metav1.LabelSelectorOpIn, term.MatchLabelKeys)
		narrow(term.LabelSelector, p.Labels, metav1.LabelSelectorOpNotIn, term.MismatchLabelKeys)
	}
}

// narrow adds a requirement for each of the keys that the pod has as a label.
func narrow(selector *metav1.LabelSelector, podLabels map[string]string, operator metav1.LabelSelectorOperator, keys []string) {
	for _, key := range keys {
		if value, found := podLabels[key]; found && selector != nil {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}

// automaticTolerations are those that a pod gets without asking.
func automaticTolerations(owner objects.WorkloadKind, hostNetwork bool) []corev1.Toleration {
	var list []corev1.Toleration
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			list = append(list, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	if owner == objects.DaemonSet {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
		if hostNetwork {
			add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
		}
	}
	return list
}
