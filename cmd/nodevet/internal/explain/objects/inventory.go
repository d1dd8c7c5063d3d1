package objects

import (
	"maps"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// Inventory is a cluster's nodes and what their pods have claimed.
type Inventory struct {
	// Store holds every kind but nodes and pods.
	*Store
	// Unread names what the caller was not allowed to read.
	Unread []string
	// PodsUnread is true if some of that is pods.
	PodsUnread bool
	// Query says what was asked about, and Workloads are those objects, in full.
	Query     *Query
	Workloads []*Workload
	Agents    Agents
	// LogFindings are the failures in the log of a kubelet or a runtime, if the input has such a log.
	LogFindings  []health.Result
	HasDaemonLog bool

	replicas         []*Workload
	nodes            map[string]*corev1.Node
	tenants          map[string][]Tenant
	seen             map[string]struct{}
	cloudControllers []*corev1.Pod
	newest           time.Time
	// failingDaemons are the pods of DaemonSets that are not ready, in full, since other pods may wait for them.
	failingDaemons map[string]*Workload

	// These show how much of the cluster the input holds.
	nodeDetail                            map[string]Detail
	refused                               []RefusedPod
	firstNamespace                        string
	manyNamespaces, hasHeartbeat, undated bool
}

// New returns an empty inventory.
func New() *Inventory {
	store := &Store{
		tables: map[*Kind]map[key]metav1.Object{}, sorted: map[*Kind][]metav1.Object{}, events: map[EventTarget][]*Event{},
		answered: map[Read]bool{}, terms: map[string]*AffinityTerm{}, logs: map[Read]string{},
	}
	return &Inventory{
		Store: store, nodes: map[string]*corev1.Node{}, tenants: map[string][]Tenant{}, seen: map[string]struct{}{},
		failingDaemons: map[string]*Workload{}, nodeDetail: map[string]Detail{},
	}
}

// AddNode keeps the parts of node that bear on taints and scheduling. A later copy replaces an earlier one.
func (inv *Inventory) AddNode(node *corev1.Node) {
	slim := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, Labels: node.Labels,
			CreationTimestamp: node.CreationTimestamp, DeletionTimestamp: node.DeletionTimestamp,
		},
		Spec: node.Spec,
		Status: corev1.NodeStatus{
			Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
			Conditions: node.Status.Conditions, NodeInfo: node.Status.NodeInfo, DeclaredFeatures: node.Status.DeclaredFeatures,
		},
	}
	for key, value := range node.Annotations {
		if key != findings.Annotation {
			value = "" // The key alone shows which controllers manage the node.
		}
		metav1.SetMetaDataAnnotation(&slim.ObjectMeta, key, value)
	}
	for _, entry := range node.ManagedFields {
		if entry.Subresource == "" {
			slim.ManagedFields = append(slim.ManagedFields, entry)
		}
	}
	inv.nodes[node.Name] = slim
	inv.observe(node.CreationTimestamp)
	for _, condition := range node.Status.Conditions {
		inv.hasHeartbeat = inv.hasHeartbeat || !condition.LastHeartbeatTime.IsZero()
		inv.observe(condition.LastHeartbeatTime)
		inv.observe(condition.LastTransitionTime)
	}
	for _, taint := range node.Spec.Taints {
		if taint.TimeAdded != nil {
			inv.observe(*taint.TimeAdded)
		}
	}
}

// AddPod records what pod claims of its node. A pod given twice counts once.
func (inv *Inventory) AddPod(pod *corev1.Pod) {
	id := pod.Namespace + "/" + pod.Name
	if _, twice := inv.seen[id]; twice {
		return
	}
	inv.seen[id] = struct{}{}
	inv.observe(pod.CreationTimestamp)
	inv.Agents.Add(pod)
	inv.noteCoverage(pod)
	if finished(pod) {
		return
	}
	if isCloudController(pod) {
		inv.cloudControllers = append(inv.cloudControllers, pod.DeepCopy())
	}
	node := pod.Spec.NodeName
	if node == "" {
		node = pod.Status.NominatedNodeName
	}
	if node != "" {
		tenant := Claims(pod)
		tenant.Traits = inv.TraitsOf(pod)
		inv.tenants[node] = append(inv.tenants[node], tenant)
	}
}

// Add keeps one object of a kind other than Node and Pod.
func (inv *Inventory) Add(kind *Kind, object metav1.Object) {
	inv.add(kind, object)
	switch typed := object.(type) {
	case *Event:
		inv.observe(metav1.NewTime(typed.Last()))
	case *coordinationv1.Lease:
		inv.observe(metav1.Time(ptr.Deref(typed.Spec.RenewTime, metav1.MicroTime{})))
	}
}

// Nodes returns the nodes in order of name.
func (inv *Inventory) Nodes() []*corev1.Node {
	return slices.SortedFunc(maps.Values(inv.nodes), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
}

// Node returns one of them, or nil.
func (inv *Inventory) Node(name string) *corev1.Node { return inv.nodes[name] }

// Tenants returns the unfinished pods that are bound to the node or nominated for it.
func (inv *Inventory) Tenants(node string) []Tenant { return inv.tenants[node] }

// PodCount is the number of distinct pods seen.
func (inv *Inventory) PodCount() int { return len(inv.seen) }

// CloudControllers returns the pods that look like a cloud controller manager.
func (inv *Inventory) CloudControllers() []*corev1.Pod { return inv.cloudControllers }

// AsOf is the time that ages are counted from: now for a live cluster, and for files their
// newest timestamp, so that a dump reads the same next week as on the day it was taken.
func (inv *Inventory) AsOf(now time.Time) time.Time {
	if inv.Live || inv.newest.IsZero() {
		return now
	}
	return inv.newest
}

func (inv *Inventory) observe(t metav1.Time) {
	if t.After(inv.newest) {
		inv.newest = t.Time
	}
}

// finished reports whether the pod has ended, and so holds nothing on its node.
func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isCloudController(pod *corev1.Pod) bool {
	return slices.ContainsFunc([]string{"cloud-controller", "cloud-provider", "cloud-node-manager", "-ccm-", "vsphere-cpi"},
		func(mark string) bool { return strings.Contains(pod.Name, mark) })
}

// AllTenants yields every tenant with the name of its node, which the inventory need not have.
func (inv *Inventory) AllTenants(yield func(node string, tenant *Tenant) bool) {
	for _, node := range slices.Sorted(maps.Keys(inv.tenants)) {
		for i := range inv.tenants[node] {
			if !yield(node, &inv.tenants[node][i]) {
				return
			}
		}
	}
}
