package objects

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Query says which workloads were asked about.
type Query struct {
	// Refs name them. With none, they are those that Selector matches, or else manifests and the pods that do not run.
	Refs     []Ref
	Selector labels.Selector
	// Namespace limits a query that has no Refs. Empty is any.
	Namespace string
	// Pods, if it is set, chooses pods in place of all the above. It is asked once about each.
	Pods func(*corev1.Pod) bool
}

// wants reports whether the query asks about an object that is, or makes, pods. A nil query asks about none.
func (q *Query) wants(kind WorkloadKind, object metav1.Object) bool {
	if q == nil {
		return false
	}
	ref := Ref{kind, object.GetNamespace(), object.GetName()}
	if len(q.Refs) > 0 {
		return slices.ContainsFunc(q.Refs, func(wanted Ref) bool { return wanted.Matches(ref) })
	}
	pod, isPod := object.(*corev1.Pod)
	switch {
	case q.Pods != nil:
		return isPod && q.Pods(pod)
	case !(Ref{Namespace: q.Namespace}).Matches(ref), !isPod && object.GetUID() != "":
		return false
	case q.Selector != nil:
		return q.Selector.Matches(labels.Set(object.GetLabels()))
	}
	return !isPod || unsettled(pod)
}

// restarted is worth a look, since a pod that keeps crashing is ready between two crashes.
func restarted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 1 })
}

// unsettled reports whether a pod does not run, has failed, or does not end.
func unsettled(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil || !Ready(pod) && pod.Status.Phase != corev1.PodSucceeded
}

// wantsReplica reports whether the pod may be in trouble, and belongs to a workload that the query names.
func (q *Query) wantsReplica(pod *corev1.Pod) bool {
	if q == nil || !unsettled(pod) && !restarted(pod) {
		return false
	}
	owner := OwnerOf(pod)
	return slices.ContainsFunc(q.Refs, func(ref Ref) bool {
		return cmp.Or(ref.Namespace, pod.Namespace) == cmp.Or(pod.Namespace, ref.Namespace) && owner.Is(cmp.Or(string(ref.Kind), owner.Kind), ref.Name)
	})
}

// Offer keeps a workload if the inventory's Query asks about it or about its owner, or if other pods may wait for it.
// The object need have only its metadata and a pod's status, as decode is called for the rest.
func (inv *Inventory) Offer(kind WorkloadKind, object metav1.Object, decode func() (*Workload, error)) error {
	const mostDaemons = 1000
	pod, isPod := object.(*corev1.Pod)
	asked, replica := inv.Query.wants(kind, object), isPod && inv.Query.wantsReplica(pod)
	daemon := isPod && len(inv.failingDaemons) < mostDaemons && pod.Spec.NodeName != "" && unsettled(pod) && mayBeDaemon(pod)
	if !asked && !replica && !daemon {
		return nil
	}
	workload, err := decode()
	switch {
	case err != nil && !asked && !replica: // Nobody asked for it.
		return nil
	case err != nil:
		return err
	case asked:
		inv.Workloads = append(inv.Workloads, workload)
	case replica:
		inv.replicas = append(inv.replicas, workload)
	}
	if daemon {
		inv.failingDaemons[cmp.Or(pod.Namespace, metav1.NamespaceDefault)+"/"+pod.Name] = workload
	}
	return nil
}

// mayBeDaemon is true of a pod that shows no owner too, as in a table.
func mayBeDaemon(pod *corev1.Pod) bool {
	kind := OwnerOf(pod).Kind
	return kind == string(DaemonSet) || kind == "" && pod.UID == ""
}

// FailingDaemon returns in full a tenant that is a DaemonSet's and is not ready. It is nil for any other.
func (inv *Inventory) FailingDaemon(tenant *Tenant) *Workload { return inv.failingDaemons[tenant.ID] }

// Replicas returns the pods of a workload that may be in trouble, newest first.
func (inv *Inventory) Replicas(workload *Workload) []*Workload {
	pods := slices.DeleteFunc(slices.Concat(inv.replicas, inv.Workloads), func(w *Workload) bool {
		return w.Kind != Pod || !inv.Query.wantsReplica(w.Pod) || !(Ref{Namespace: workload.Namespace}).Matches(w.Ref) ||
			!OwnerOf(w.Pod).Is(string(workload.Kind), workload.Name)
	})
	slices.SortStableFunc(pods, func(a, b *Workload) int { return b.Pod.CreationTimestamp.Compare(a.Pod.CreationTimestamp.Time) })
	return pods
}
