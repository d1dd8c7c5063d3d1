package transcript

import (
	"cmp"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// AddTo puts what was read into an inventory, and returns the workloads in it. Call it once, after the last of the
// text, since a later line may name the pod of an earlier one.
func (t *Transcript) AddTo(inv *objects.Inventory, now time.Time) (workloads []objects.Ref) {
	if t.Found() == 0 {
		return nil
	}
	inv.HasDaemonLog, inv.LogFindings = len(t.daemons) > 0, t.logFindings()
	t.nameFragment(inv)
	youngest := time.Duration(math.MaxInt64)
	for _, p := range t.pods {
		t.observe(p.savedAt())
		for _, e := range p.events {
			if e.age != unknownAge {
				youngest = min(youngest, e.age)
			}
		}
	}
	now = inv.PastedAt(t.latest, now.UTC().Truncate(time.Second))
	namespace := metav1.NamespaceDefault
	if inv.Query != nil {
		namespace = cmp.Or(inv.Query.Namespace, namespace)
	}
	var featured []*objects.Workload
	for _, p := range t.pods {
		p.namespace = cmp.Or(p.namespace, namespace)
		if workload := p.addTo(inv, now, youngest); workload != nil {
			if workloads = append(workloads, workload.Ref); workload.Featured {
				featured = append(featured, workload)
			}
		}
	}
	if q := inv.Query; len(featured) == 1 && len(inv.Workloads) == 0 && q != nil && len(q.Refs) == 0 && q.Selector == nil {
		inv.Workloads = featured // A paste about one pod gets an answer about it, even if it runs.
	}
	for _, n := range t.nodes {
		inv.AddPartialNode(&n.Node, n.detail)
		inv.AddUnlistedLoad(n.Name, n.requested)
	}
	for _, e := range t.others {
		e.namespace = cmp.Or(e.namespace, namespace)
		inv.Add(objects.KindOf[objects.Event](), e.object(now))
		if kind, makesPods := objects.ParseKind(e.kind); makesPods && e.reason == "FailedCreate" && e.name != "" {
			workloads = append(workloads, addRefusedWorkload(inv, objects.Ref{Kind: kind, Namespace: e.namespace, Name: e.name}))
		}
	}
	return workloads
}

// nameFragment finds the pod that output without a name is about: the one that was asked about, or the only one that
// it can be. Failing that, it stays a pod of its own.
func (t *Transcript) nameFragment(inv *objects.Inventory) {
	for _, fragment := range t.byName[""] {
		namespace, name := t.likelyPod(inv)
		named := t.pod(cmp.Or(namespace, fragment.namespace), name)
		if named.events = append(named.events, fragment.events...); named.described == nil || !named.described.whole && fragment.described != nil && !named.described.hasStates() {
			named.described = fragment.described
		}
	}
	t.pods = slices.DeleteFunc(t.pods, func(p *pod) bool { return p.name == "" })
}

func (t *Transcript) likelyPod(inv *objects.Inventory) (namespace, name string) {
	if q := inv.Query; q != nil && len(q.Refs) == 1 && cmp.Or(q.Refs[0].Kind, objects.Pod) == objects.Pod && len(t.byName[q.Refs[0].Name]) == 0 {
		return q.Refs[0].Namespace, q.Refs[0].Name
	}
	var described, troubled []objects.Ref
	for _, w := range inv.Workloads {
		if w.Kind == objects.Pod && w.Applied {
			described = append(described, w.Ref)
		}
	}
	for _, p := range t.pods {
		switch ref := (objects.Ref{Namespace: p.namespace, Name: p.name}); {
		case p.name == "":
		case p.described != nil && len(p.events) == 0:
			described = append(described, ref)
		case p.row != nil && !p.row.allReady && p.row.status != "Completed", p.row == nil && p.described == nil && len(p.events) > 0:
			troubled = append(troubled, ref)
		}
	}
	for _, candidates := range [][]objects.Ref{described, troubled} {
		if len(candidates) == 1 {
			return candidates[0].Namespace, candidates[0].Name
		}
	}
	return "", objects.UnnamedPod
}

// addTo returns nil unless the text shows the pod's state.
func (p *pod) addTo(inv *objects.Inventory, now time.Time, youngest time.Duration) *objects.Workload {
	object, detail := p.object(now, youngest)
	if object == nil {
		return nil
	}
	for _, e := range p.events {
		e.kind, e.namespace, e.name = "Pod", p.namespace, p.name
		inv.Add(objects.KindOf[objects.Event](), e.object(now))
	}
	for container, text := range p.logs {
		inv.AddLog(p.namespace, p.name, container, text)
	}
	if inv.AddPod(object); object.Status.Phase == "" && p.described == nil {
		return nil
	}
	object.Status.Phase = cmp.Or(object.Status.Phase, corev1.PodPending)
	workload := &objects.Workload{Ref: objects.Ref{Kind: objects.Pod, Namespace: p.namespace, Name: p.name}, Pod: object, Applied: true, Detail: detail}
	workload.Featured = p.described != nil || len(p.events) > 0
	offer(inv, workload, object)
	return workload
}

// addRefusedWorkload adds a workload of which only its Events are known, which say that it cannot create pods.
func addRefusedWorkload(inv *objects.Inventory, ref objects.Ref) objects.Ref {
	controller := &objects.Controller{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}
	offer(inv, &objects.Workload{Ref: ref, Pod: pod, Applied: true, Controller: controller, Detail: objects.StatusOnly, Featured: true}, controller)
	return ref
}

func offer(inv *objects.Inventory, workload *objects.Workload, object metav1.Object) {
	_ = inv.Offer(workload.Kind, object, func() (*objects.Workload, error) { return workload, nil }) // It fails only if this function does.
}
