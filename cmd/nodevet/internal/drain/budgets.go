package drain

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

type budget = policyv1.PodDisruptionBudget

func budgetKind() *objects.Kind { return objects.KindOf[budget]() }

// allowance is what is left of a budget as the drain goes on. An eviction is paid back when its replacement is ready.
type allowance struct {
	*budget
	pods []*pod
	// sure is the evictions that it allows. hoped is those more that it would, if unready pods' replacements were ready.
	sure, hoped int32
	// gambled is true once one of the latter has been needed.
	gambled bool
}

func newAllowance(b *budget, pods []*pod) *allowance {
	a := &allowance{budget: b, pods: pods, sure: b.Status.DisruptionsAllowed, hoped: min(0, b.Status.CurrentHealthy-b.Status.DesiredHealthy)}
	if a.sure <= 0 && b.Status.CurrentHealthy > b.Status.DesiredHealthy {
		a.hoped = math.MinInt32 // Something other than its pods' health holds it at 0.
	}
	return a
}

// costs is false for a pod that has not started, or that is not ready and may go all the same.
func (a *allowance) costs(p *pod) bool {
	always := ptr.Deref(a.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	met := a.Status.DesiredHealthy > 0 && a.Status.CurrentHealthy >= a.Status.DesiredHealthy
	return p.Status.Phase != corev1.PodPending && (objects.Ready(p.Pod) || !always && !met)
}

// mayLeave asks for a pod's eviction, as the API server would answer.
func (p *pod) mayLeave() bool {
	switch a := p.allowance; {
	case p.held:
		return false
	case a == nil || !a.costs(p):
	case a.sure > 0:
		a.sure--
	case a.hoped > 0:
		a.hoped, a.gambled = a.hoped-1, true
	default:
		return false
	}
	return true
}

// replaced pays the pod's budget back.
func (p *pod) replaced() {
	if a := p.allowance; a != nil && a.costs(p) {
		a.sure++
	} else if a != nil {
		a.hoped++
	}
}

// findBudgets gives each pod its allowance.
func (r *rehearsal) findBudgets() {
	var unread []*pod
	for _, pods := range groups(r.where(func(p *pod) bool { return !p.terminating() }), func(p *pod) string { return p.Namespace }) {
		all, known := objects.List[budget](r.Store, pods[0].Namespace)
		if !known {
			unread = append(unread, pods...)
		}
		covered, names := map[*budget][]*pod{}, map[*pod][]string{}
		for _, b := range all {
			selector := objects.Selector(b.Spec.Selector)
			for _, p := range pods {
				if selector.Matches(labels.Set(p.Labels)) {
					covered[b], names[p] = append(covered[b], p), append(names[p], b.Name)
				}
			}
		}
		r.overlaps(pods, names)
		for _, b := range all {
			r.cover(b, slices.DeleteFunc(covered[b], func(p *pod) bool { return len(names[p]) > 1 }))
		}
	}
	if len(unread) == 0 {
		return
	}
	f := Finding{Status: health.Unknown, Reason: "BudgetsNotRead", Message: "the PodDisruptionBudgets could not be read", Remedy: r.howToRead(nil)}
	if !r.Live {
		f.Message = "the input holds no PodDisruptionBudget, which does not show that there is none"
		f.Remedy = "add the output of `kubectl get --raw /apis/policy/v1/poddisruptionbudgets` with another -f"
	}
	r.add(f, unread...)
}

func (r *rehearsal) overlaps(pods []*pod, budgetsOf map[*pod][]string) {
	started := slices.DeleteFunc(slices.Clone(pods), func(p *pod) bool { return p.Status.Phase == corev1.PodPending })
	for _, group := range groups(started, func(p *pod) string { return words.List(budgetsOf[p]) }) {
		if names := budgetsOf[group[0]]; len(names) > 1 {
			for _, p := range group {
				p.held = true
			}
			r.block("SeveralBudgets", group, "delete all but one of those budgets, or narrow their selectors",
				"the budgets %s each cover %s, and the API server evicts no pod that has more than one", words.Few(names), workloads(group))
		}
	}
}

func (r *rehearsal) cover(b *budget, pods []*pod) {
	if len(pods) == 0 {
		return
	}
	a := newAllowance(b, pods)
	if b.Status.ObservedGeneration < b.Generation || !objects.Applied(b) && b.Status.ExpectedPods == 0 {
		r.add(Finding{
			Status: health.Unknown, Reason: "BudgetNotCounted", Message: a.title() + " has not been counted since it was written, and allows no eviction until it is",
			Remedy: "ask again in a moment; if nothing changes, check that kube-controller-manager is running",
		}, pods...)
		return
	}
	for _, p := range pods {
		p.allowance = a
	}
	r.allowances = append(r.allowances, a)
}

func (a *allowance) title() string { return "the budget " + a.pods[0].Namespace + "/" + a.Name }

// reportBudgets tells of those that have kept a pod from leaving, or may.
func (r *rehearsal) reportBudgets() {
	for _, a := range r.allowances {
		held := slices.DeleteFunc(slices.Clone(a.pods), func(p *pod) bool { return !p.held })
		switch allowed := int(a.Status.DisruptionsAllowed); {
		case len(held) > 0 && allowed <= 0 && a.operator() != "":
			r.heldByOperator(a, held)
		case len(held) > 0 && allowed <= 0:
			why, remedy := whyNothingIsAllowed(a.budget, held)
			r.block("BudgetAllowsNothing", held, remedy, "%s allows no eviction of %s: %s", a.title(), workloads(held), why)
		case len(held) > 0:
			r.block("BudgetRunsOut", held, "give those pods somewhere to go first",
				"%s allows %s of %s, and then waits for replacements that would not start", a.title(), words.Count(allowed, "eviction"), workloads(held))
		case a.gambled:
			r.add(Finding{
				Status: health.Unknown, Reason: "BudgetNeedsUnreadyPods", Remedy: "get those pods ready first: " + explainCommand(a.budget, a.pods[0].Namespace),
				Message: a.title() + " lets the drain finish only if pods that are not ready now become so on another node",
			}, a.pods...)
		}
	}
}

// operator names the object that manages the budget or its pods, if that is not one of Kubernetes' own controllers.
func (a *allowance) operator() string {
	owners := slices.Concat(a.OwnerReferences, a.pods[0].OwnerReferences)
	i := slices.IndexFunc(owners, func(o metav1.OwnerReference) bool {
		return objects.Identify(o.APIVersion, o.Kind) == nil && o.Kind != "ReplicationController"
	})
	if i < 0 {
		return ""
	}
	return owners[i].Kind + " " + owners[i].Name
}

// heldByOperator allows for storage and database operators, which hold a drain with a budget until they have moved
// their data or their leader. They start on that when they see the cordon, and would undo an edit.
func (r *rehearsal) heldByOperator(a *allowance, held []*pod) {
	message := fmt.Sprintf("%s allows no eviction of %s until the operator of %s lifts it", a.title(), workloads(held), a.operator())
	if r.Node(held[0].Spec.NodeName).Spec.Unschedulable {
		r.block("BudgetHeldByOperator", held, "read that object's status and the operator's log, for what it is waiting for", "%s", message)
		return
	}
	r.add(Finding{
		Status: health.Unknown, Reason: "BudgetHeldByOperator", Message: message,
		Remedy: "many operators do so during a drain; check that this one does, and that its other replicas are healthy",
	}, held...)
}

func whyNothingIsAllowed(b *budget, pods []*pod) (why, remedy string) {
	status, namespace := b.Status, pods[0].Namespace
	edit := "`" + kubectl.Command(namespace, "edit", "pdb", b.Name) + "`"
	if c := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		return "it cannot be counted (" + words.Line(c.Message, 256) + ")", "give it a whole number for minAvailable, with " + edit
	}
	switch {
	case status.ExpectedPods == 0:
		return "it expects no pods, as when they have no controller that scales", "give it a whole number for minAvailable, with " + edit
	case status.DesiredHealthy >= status.ExpectedPods && b.Spec.MinAvailable != nil && b.Spec.MinAvailable.String() != "100%":
		return fmt.Sprintf("it needs %d ready, of %s", status.DesiredHealthy, words.Count(int(status.ExpectedPods), "pod")),
			fmt.Sprintf("run more replicas, or lower its minAvailable with %s", edit)
	case status.DesiredHealthy >= status.ExpectedPods:
		return "it needs every pod, however many there are", "let one be unavailable, with " + edit
	}
	why = fmt.Sprintf("it needs %d ready, and has %d of %d", status.DesiredHealthy, status.CurrentHealthy, status.ExpectedPods)
	if !slices.ContainsFunc(pods, func(p *pod) bool { return objects.Ready(p.Pod) }) {
		if status.DesiredHealthy == 0 {
			why = "it guards pods that are not ready, too"
		}
		return why, "these pods are not ready themselves, so let them go: set unhealthyPodEvictionPolicy to AlwaysAllow with " + edit
	}
	return why, "see why the others are not ready, with " + explainCommand(b, namespace)
}

func explainCommand(b *budget, namespace string) string {
	command := "nodevet explain pod -n " + words.Shell(namespace)
	if !objects.Selector(b.Spec.Selector).Empty() {
		command += " -l " + words.Shell(metav1.FormatLabelSelector(b.Spec.Selector))
	}
	return "`" + command + "`"
}
