package placement

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/inventory"
	"nodevet/probes/words"
)

// subject is the pod as the scheduler would see it.
type subject struct {
	*inventory.Workload
	pod      *corev1.Pod
	claims   inventory.Tenant
	target   target
	affinity *affinity
	// os is the operating system that the pod needs, and osAssumed is true if nothing says so.
	os        string
	osAssumed bool
}

func newSubject(workload *inventory.Workload) *subject {
	pod := workload.Pod.DeepCopy()
	pod.Name, pod.Namespace = workload.Name, cmp.Or(workload.Namespace, metav1.NamespaceDefault)
	if workload.Kind != inventory.Pod || !workload.Applied {
		admit(&pod.Spec, workload.Kind)
	}
	return &subject{
		Workload: workload, pod: pod, claims: inventory.Claims(pod), target: targetOf(workload, pod),
		affinity: newAffinity(&pod.Spec), os: statedOS(&pod.Spec),
	}
}

// admit does to a template what its controller and the API server do on the way to a pod.
func admit(spec *corev1.PodSpec, kind inventory.Kind) {
	requested := map[corev1.ResourceName]bool{}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			defaultRequests(&containers[i].Resources, nil)
			for name := range containers[i].Resources.Requests {
				requested[name] = true
			}
			for j, port := range containers[i].Ports {
				if spec.HostNetwork && port.HostPort == 0 {
					containers[i].Ports[j].HostPort = port.ContainerPort
				}
			}
		}
	}
	if spec.Resources != nil {
		defaultRequests(spec.Resources, requested)
	}
	spec.Tolerations = append(spec.Tolerations, automaticTolerations(kind, spec.HostNetwork)...)
}

// defaultRequests makes each limit that has no request into one.
func defaultRequests(resources *corev1.ResourceRequirements, except map[corev1.ResourceName]bool) {
	requests := corev1.ResourceList{}
	for name, limit := range resources.Limits {
		if !except[name] {
			requests[name] = limit
		}
	}
	maps.Copy(requests, resources.Requests)
	resources.Requests = requests
}

// automaticTolerations are those that a pod gets without asking.
func automaticTolerations(owner inventory.Kind, hostNetwork bool) []corev1.Toleration {
	var list []corev1.Toleration
	add := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			list = append(list, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	add(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	if owner == inventory.DaemonSet {
		add(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
		if hostNetwork {
			add(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
		}
	}
	return list
}

// title names the subject in a sentence.
func (s *subject) title() string {
	return string(s.Kind) + " " + s.claims.ID
}

// owns reports whether a pod on a node is the subject itself, or the one that it would replace there.
func (s *subject) owns(tenant inventory.Tenant) bool {
	return s.Kind == inventory.Pod && tenant.ID == s.claims.ID || s.Kind == inventory.DaemonSet && tenant.DaemonSet == s.claims.ID
}

// perNode reports whether the subject is a DaemonSet or one of its pods, to which another node is no help.
func (s *subject) perNode() bool { return s.target.Kind == inventory.DaemonSet }

// orAddNode is the way out that ends most advice on a full node.
func (s *subject) orAddNode() string {
	if s.perNode() || s.pinnedTo() != "" || s.pod.Spec.NodeSelector[corev1.LabelHostname] != "" {
		return ""
	}
	return ", or add a node"
}

func (s *subject) boundTo() string {
	if s.Kind == inventory.Pod && s.Applied {
		return s.pod.Spec.NodeName
	}
	return ""
}

// pinnedTo is the node that a template names, bypassing the scheduler.
func (s *subject) pinnedTo() string {
	if s.boundTo() != "" {
		return ""
	}
	return s.pod.Spec.NodeName
}

func (s *subject) gates() []string {
	var gates []string
	for _, gate := range s.pod.Spec.SchedulingGates {
		gates = append(gates, gate.Name)
	}
	return gates
}

func (s *subject) schedulerMessage() string {
	for _, condition := range s.pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse && condition.Reason != corev1.PodReasonSchedulingGated {
			return words.Line(condition.Message, maxText)
		}
	}
	return ""
}

func (q *inquiry) notEvaluated() []string {
	spec, list := &q.pod.Spec, []string{}
	affinity := cmp.Or(spec.Affinity, &corev1.Affinity{})
	add := func(used bool, what string) {
		if used {
			list = append(list, what)
		}
	}
	add(q.ClaimsVolumes || slices.ContainsFunc(spec.Volumes, bindsToNodes), "volumes")
	add(affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0, "pod affinity")
	add(affinity.PodAntiAffinity != nil && len(affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0, "pod anti-affinity")
	add(strings.Contains(q.schedulerMessage(), "existing pods anti-affinity"), "other pods' anti-affinity")
	add(slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable != corev1.ScheduleAnyway
	}), "topology spread")
	add(len(spec.ResourceClaims) > 0, "resource claims")
	add(spec.RuntimeClassName != nil && (q.Kind != inventory.Pod || !q.Applied), "runtime class")
	add(cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName) != corev1.DefaultSchedulerName, "the rules of scheduler "+spec.SchedulerName)
	add(slices.ContainsFunc(q.candidates, func(c *candidate) bool { return q.trimmed(c.Node) }), "resources of nodes given without status.allocatable")
	add(len(q.inv.Unread) > 0 && len(q.candidates) > 0, "requests and host ports of the pods that could not be read")
	return list
}

func bindsToNodes(v corev1.Volume) bool {
	return v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil ||
		v.AzureDisk != nil || v.Cinder != nil || v.ISCSI != nil || v.RBD != nil
}
