package objects

import (
	"cmp"
	"math"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// Tenant is a pod, reduced to what it takes from a node.
type Tenant struct {
	ID        string // namespace/name
	DaemonSet string // namespace/name of the DaemonSet that owns it, if one does
	// ReplicaSet is the name of the ReplicaSet that owns it, if one does.
	ReplicaSet string
	Requests   []Request
	Ports      []HostPort
	Priority   int32
	Nominated  bool // not bound yet: the scheduler holds room for it
	// Traits are set for the tenants of an Inventory.
	Traits Traits
}

// Request is an amount of a resource, in the units of Amount.
type Request struct {
	Name   corev1.ResourceName
	Amount int64
}

// HostPort is a port that a pod opens on its node.
type HostPort struct {
	IP       string // empty for every address
	Protocol corev1.Protocol
	Port     int32
}

// Clashes reports whether one node cannot serve both ports.
func (p HostPort) Clashes(other HostPort) bool {
	return p.Port == other.Port && p.Protocol == other.Protocol && (p.IP == other.IP || p.IP == "" || other.IP == "")
}

// Amount converts a quantity as the scheduler does: thousandths for CPU, whole units otherwise.
func Amount(name corev1.ResourceName, quantity resource.Quantity) int64 {
	scale := resource.Scale(0)
	if name == corev1.ResourceCPU {
		scale = resource.Milli
	}
	const most = 1 << 62 // An absurd request must not wrap around and fit.
	if quantity.AsApproximateFloat64() > most*math.Pow10(int(scale)) {
		return most
	}
	return quantity.ScaledValue(scale)
}

// Claims returns what pod would take from a node.
func Claims(pod *corev1.Pod) Tenant {
	tenant := Tenant{ID: pod.Namespace + "/" + pod.Name, Nominated: pod.Spec.NodeName == "", Ports: hostPorts(&pod.Spec), Priority: scheduling.PodPriority(pod)}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == string(DaemonSet) {
		tenant.DaemonSet = pod.Namespace + "/" + owner.Name
	} else if owner != nil && owner.Kind == string(ReplicaSet) {
		tenant.ReplicaSet = owner.Name
	}
	// During an in-place resize the scheduler counts the larger of spec and status.
	requests := podresource.PodRequests(pod, podresource.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true})
	tenant.Requests = make([]Request, 0, len(requests))
	for name, quantity := range requests {
		if amount := Amount(name, quantity); amount > 0 {
			tenant.Requests = append(tenant.Requests, Request{name, amount})
		}
	}
	slices.SortFunc(tenant.Requests, func(a, b Request) int { return cmp.Compare(a.Name, b.Name) })
	return tenant
}

func hostPorts(spec *corev1.PodSpec) []HostPort {
	var ports []HostPort
	collect := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if port.HostPort <= 0 {
				continue
			}
			if port.HostIP == "0.0.0.0" {
				port.HostIP = ""
			}
			ports = append(ports, HostPort{port.HostIP, cmp.Or(port.Protocol, corev1.ProtocolTCP), port.HostPort})
		}
	}
	for i := range spec.InitContainers {
		// Only a sidecar keeps its ports once the pod has started.
		if policy := spec.InitContainers[i].RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
			collect(&spec.InitContainers[i])
		}
	}
	for i := range spec.Containers {
		collect(&spec.Containers[i])
	}
	return ports
}

// Requested is how much of a resource the pod asks for.
func (t *Tenant) Requested(name corev1.ResourceName) int64 {
	if i := slices.IndexFunc(t.Requests, func(r Request) bool { return r.Name == name }); i >= 0 {
		return t.Requests[i].Amount
	}
	return 0
}

// Name is the pod's name without its namespace.
func (t *Tenant) Name() string { return path.Base(t.ID) }
