package objects

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Detail is how much of an object the input shows.
type Detail int

// The levels of detail, most first.
const (
	Complete   Detail = iota // the object itself
	Described                // `kubectl describe`, which leaves out affinities, among other fields
	StatusOnly               // a row of a table, or a mention in an Event
)

// These stand for a name that a paste does not show. No real name has capitals, and they read well in a command.
const (
	UnnamedPod  = "POD"
	UnnamedNode = "NODE"
)

// UnknownExit is the exit status of a container that a table shows to have failed.
const UnknownExit = -1

// AddPartialNode keeps a node that was read from text, unless more of it is known.
func (inv *Inventory) AddPartialNode(node *corev1.Node, detail Detail) {
	if inv.nodes[node.Name] == nil || detail <= inv.nodeDetail[node.Name] {
		inv.AddNode(node)
		inv.nodeDetail[node.Name] = detail
	}
}

// NodeDetail is how much is known of a node that the inventory has.
func (inv *Inventory) NodeDetail(name string) Detail { return inv.nodeDetail[name] }

// AddUnlistedLoad records what a node's totals show to be requested, beyond the requests of the pods that are known.
func (inv *Inventory) AddUnlistedLoad(node string, totals corev1.ResourceList) {
	rest := Claims(&corev1.Pod{Spec: corev1.PodSpec{NodeName: node, Overhead: totals}})
	rest.ID, rest.Traits = "the rest of its load", inv.TraitsOf(&corev1.Pod{})
	left := false
	for i := range rest.Requests {
		total := &rest.Requests[i]
		for _, tenant := range inv.tenants[node] {
			total.Amount = max(0, total.Amount-tenant.Requested(total.Name))
		}
		left = left || total.Amount > 0
	}
	if left {
		inv.tenants[node] = append(inv.tenants[node], rest)
	}
}

// PastedAt returns the time that a paste's ages count back from: the latest of those that it and the other files
// show. If they show none it is now, and the input is marked as undated.
func (inv *Inventory) PastedAt(latest, now time.Time) time.Time {
	if inv.observe(metav1.NewTime(latest)); inv.newest.IsZero() {
		inv.newest, inv.undated = now, true
	}
	return inv.newest
}

// Dated reports whether ages count from a time in the input.
func (inv *Inventory) Dated() bool { return !inv.Live && !inv.undated }

// ShowsThePresent reports whether the input has a time close to when it was saved. A pod alone has none.
func (inv *Inventory) ShowsThePresent() bool {
	return inv.Live || inv.hasHeartbeat || len(inv.events) > 0
}

// OnlyNamespace returns the namespace of the files' pods, if they have only one and so look like the output of a
// command without -A.
func (inv *Inventory) OnlyNamespace() string {
	if inv.Live || inv.manyNamespaces {
		return ""
	}
	return inv.firstNamespace
}

// RefusedPod is a pod that the scheduler has turned down for want of room, with its words.
type RefusedPod struct {
	Tenant
	Message string
}

// RefusedPods returns some of them.
func (inv *Inventory) RefusedPods() []RefusedPod { return inv.refused }

// noteCoverage keeps what a pod shows of how much of the cluster the input holds.
func (inv *Inventory) noteCoverage(pod *corev1.Pod) {
	const mostRefused = 32
	if inv.firstNamespace == "" {
		inv.firstNamespace = pod.Namespace
	}
	inv.manyNamespaces = inv.manyNamespaces || pod.Namespace != inv.firstNamespace
	if c := Condition(pod, corev1.PodScheduled); c != nil && pod.Spec.NodeName == "" && len(inv.refused) < mostRefused && strings.Contains(c.Message, "Insufficient ") {
		inv.refused = append(inv.refused, RefusedPod{Claims(pod), c.Message})
	}
}
