package filter

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// KindPodAffinity is a pod affinity that no pod near the node meets.
const KindPodAffinity Kind = "podAffinity"

func (p *Pod) affinityTerms() []corev1.PodAffinityTerm {
	if a := p.Spec.Affinity; a != nil && a.PodAffinity != nil {
		return a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// termMatcher matches pods against affinity terms, and notices when that would take a namespace's labels.
type termMatcher struct {
	*Cycle
	rule string
	// unsure is true once a namespace's labels were missed.
	unsure bool
}

// selects reports whether a term, of a pod in the given namespace, is about another pod.
func (m *termMatcher) selects(term *objects.AffinityTerm, namespace string, other *objects.Traits) bool {
	switch {
	case !term.Pods.Matches(other.Labels):
		return false
	case term.NamespaceSelector == nil && len(term.Namespaces) == 0:
		return other.Namespace == namespace
	case slices.Contains(term.Namespaces, other.Namespace):
		return true
	case term.NamespaceSelector == nil:
		return false
	}
	rules, _ := term.NamespaceSelector.Requirements()
	if !slices.ContainsFunc(rules, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName }) {
		return term.NamespaceSelector.Matches(labels.Set{corev1.LabelMetadataName: other.Namespace})
	}
	object, _ := objects.Get[corev1.Namespace](m.Store, "", other.Namespace)
	if object == nil {
		m.unsure = true
		m.skip(unread[corev1.Namespace](m.rule))
		return false
	}
	return term.NamespaceSelector.Matches(labels.Set(object.Labels))
}

// podAffinity follows the scheduler in that one pod must meet all the terms, and that the first of a group may
// go anywhere if it meets them itself.
func podAffinity(c *Cycle) check {
	terms := c.Terms(c.Pod.affinityTerms())
	if len(terms) == 0 {
		return nil
	}
	m := &termMatcher{Cycle: c, rule: "pod affinity"}
	meetsAll := func(t *objects.Tenant) bool {
		return !slices.ContainsFunc(terms, func(term *objects.AffinityTerm) bool { return !m.selects(term, c.Pod.Namespace, &t.Traits) })
	}
	partners, mayLead := c.placed(meetsAll), meetsAll(&c.Pod.Usage)
	var near []*domains
	for _, term := range terms {
		near = append(near, newDomains(term.TopologyKey, meetsAll, partners))
	}
	if !c.podsKnown {
		c.skip(Gap{Rule: m.rule, Kinds: []*objects.Kind{objects.Lookup("pods")}})
	}
	if m.unsure || !c.podsKnown {
		return nil
	}
	wish := &affinityTarget{terms: terms}
	if len(partners) == 0 {
		wish.stray = c.findPod(func(t *objects.Tenant) bool { return terms[0].Pods.Matches(t.Traits.Labels) })
	}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		leads := mayLead && !slices.ContainsFunc(near, func(d *domains) bool { return d.inAnyDomain(node, pods) })
		for i, d := range near {
			if _, labelled := node.Labels[d.key]; !labelled || !leads && d.find(node, pods) == nil {
				result.add(&unmetPodAffinity{Cause{Kind: KindPodAffinity, Key: d.key, Effort: EffortReserved - 1}, wish, terms[i], d, partners})
				return
			}
		}
	}
}

// affinityTarget is what is the same for every node.
type affinityTarget struct {
	terms []*objects.AffinityTerm
	// stray has the labels that are asked for, though no pod meets all the terms. It may be nil.
	stray *objects.Tenant
}

type unmetPodAffinity struct {
	Cause
	*affinityTarget
	term     *objects.AffinityTerm
	near     *domains
	partners []placedPod
}

func (r *unmetPodAffinity) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{Brief: "its pod affinity"}
	wanted, indexes := describeTerm(r.term), make([]int, len(r.terms))
	for i := range indexes {
		indexes[i] = i
	}
	relax := c.prefer("podAffinity", len(c.Pod.Spec.Affinity.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0, indexes,
		"make the pod affinity preferred, if the pod may run apart from those pods")
	switch _, labelled := node.Labels[r.Key]; {
	case !labelled:
		w.Predicate = "lacks the label " + r.Key + ", which is the topologyKey of the pod's affinity"
		w.Remedies = advise("label the nodes with their real %s, or correct the topologyKey", r.Key)
	case len(r.partners) > 0:
		const shown = 8
		where := r.partners[0].ID + " is on " + r.partners[0].node.Name
		if len(r.near.byValue) > 1 && len(r.near.byValue) < shown {
			where = "they are in " + words.Few(slices.Sorted(maps.Keys(r.near.byValue)))
		}
		w.Predicate = fmt.Sprintf("has no pod with %s in its %s, which the pod's affinity requires; %s", wanted, r.Key, where)
		w.Remedies = advise("make room for the pod beside %s, or run such a pod where there is room for both", r.partners[0].ID)
	default:
		w.Predicate = fmt.Sprintf("is near no pod with %s, which the pod's affinity requires, and no such pod is on any node", wanted)
		w.Remedies = advise("get a pod with %s running first, or correct the affinity's selector", wanted)
		if r.stray != nil && len(r.terms) > 1 {
			w.Predicate = fmt.Sprintf("is near no pod that meets all %d terms of the pod's affinity at once, as the scheduler requires; %s has the labels of the first", len(r.terms), r.stray.ID)
		} else if r.stray != nil {
			w.NearMiss = r.stray.ID + " has those labels, but the term does not cover its namespace"
			w.Predicate += " in the namespaces that it covers; " + w.NearMiss
			w.Remedies = []kubectl.Step{c.Pod.Target.Edit("add "+r.stray.Traits.Namespace+" to the namespaces of the pod affinity",
				kubectl.Add("/affinity/podAffinity/"+required+"/0/namespaces", append(slices.Clone(r.term.Namespaces), r.stray.Traits.Namespace)))}
		}
	}
	w.Remedies = append(w.Remedies, relax)
	return w
}

func describeTerm(term *objects.AffinityTerm) string {
	if term.Pods.Empty() {
		return "any labels"
	}
	return words.Clip(term.Pods.String(), maxText/8)
}

const (
	required  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferred = "preferredDuringSchedulingIgnoredDuringExecution"
)

// prefer moves required terms to the preferred ones. It moves rather than copies them, since a pod's terms are
// not quite its template's. listed is true if there are preferred terms already.
func (c *Cycle) prefer(field string, listed bool, indexes []int, text string) kubectl.Step {
	type weighted struct {
		Weight int `json:"weight"`
	}
	base := "/affinity/" + field + "/"
	var operations []kubectl.Operation
	if !listed {
		operations = append(operations, kubectl.Add(base+preferred, []weighted{}))
	}
	for _, i := range slices.Backward(indexes) {
		operations = append(operations, kubectl.Add(base+preferred+"/0", weighted{100}),
			kubectl.Move(fmt.Sprint(base, required, "/", i), base+preferred+"/0/podAffinityTerm"))
	}
	return c.Pod.Target.Edit(text, operations...)
}
