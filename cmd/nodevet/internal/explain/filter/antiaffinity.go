package filter

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// The two directions of anti-affinity.
const (
	KindAntiAffinity         Kind = "podAntiAffinity"
	KindExistingAntiAffinity Kind = "existingAntiAffinity"
)

func (p *Pod) antiAffinityTerms() []corev1.PodAffinityTerm {
	if a := p.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		return a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// podAntiAffinity keeps the pod from those that it shuns.
func podAntiAffinity(c *Cycle) check {
	terms := c.Pod.Usage.Traits.AntiAffinity
	m := &termMatcher{Cycle: c, rule: "pod anti-affinity"}
	var othersAntiAffinity []*domains
	for _, term := range terms {
		othersAntiAffinity = append(othersAntiAffinity, c.domainsOf(term.TopologyKey, func(t *objects.Tenant) bool { return m.selects(term, c.Pod.Namespace, &t.Traits) }))
	}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		var r *ownAntiAffinity
		for i, d := range othersAntiAffinity {
			other := d.find(node, pods)
			if other == nil {
				continue
			}
			if r == nil {
				r = &ownAntiAffinity{Cause: Cause{Kind: KindAntiAffinity, Key: d.key, Effort: EffortGrow, Evictable: true}, other: *other, term: terms[i]}
				result.add(r)
			}
			r.broken = append(r.broken, i)
		}
	}
}

type ownAntiAffinity struct {
	Cause
	other placedPod
	term  *objects.AffinityTerm
	// broken are the indexes of all the terms that the node fails.
	broken []int
}

func (r *ownAntiAffinity) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{
		Brief:     "its pod anti-affinity",
		Predicate: fmt.Sprintf("%s, and the pod's anti-affinity allows no pod with %s in the same %s", r.other.describeNearness(node, r.Key), describeTerm(r.term), r.Key),
	}
	if !c.Pod.PerNode() {
		w.Remedies = advise("%s", addDomain(r.Key))
	}
	listed := len(c.Pod.Spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0
	w.Remedies = append(w.Remedies, c.prefer("podAntiAffinity", listed, r.broken, "make the anti-affinity preferred, if such pods may share a "+domainNoun(r.Key)))
	return w
}

func addDomain(key string) string {
	if key == corev1.LabelHostname {
		return "add a node that the pod may use, as each can have only one such pod"
	}
	return "add a node with a new value of " + key + ", as each can have only one such pod"
}

func domainNoun(key string) string {
	switch key {
	case corev1.LabelHostname:
		return "node"
	case corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone:
		return "zone"
	}
	return "value of " + key
}

// existingAntiAffinity keeps the pod from those that shun it.
func existingAntiAffinity(c *Cycle) check {
	m := &termMatcher{Cycle: c, rule: "other pods' anti-affinity"}
	termOf := func(t *objects.Tenant, key string) *objects.AffinityTerm {
		for _, term := range t.Traits.AntiAffinity {
			if term.TopologyKey == key && m.selects(term, t.Traits.Namespace, &c.Pod.Usage.Traits) {
				return term
			}
		}
		return nil
	}
	var keys []string
	for t := range c.pods {
		for _, term := range t.Traits.AntiAffinity {
			if !slices.Contains(keys, term.TopologyKey) && termOf(t, term.TopologyKey) != nil {
				keys = append(keys, term.TopologyKey)
			}
		}
	}
	var shunning []*domains
	for _, key := range keys {
		shunning = append(shunning, c.domainsOf(key, func(t *objects.Tenant) bool { return termOf(t, key) != nil }))
	}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		for _, d := range shunning {
			if other := d.find(node, pods); other != nil {
				r := &othersAntiAffinity{Cause{Kind: KindExistingAntiAffinity, Key: d.key, Effort: EffortGrow, Evictable: true}, *other, termOf(other.Tenant, d.key)}
				// Replicas shun each other, which is one thing to put right and not two.
				if r.Shared = c.Pod.IsSibling(other.Tenant) && slices.ContainsFunc(result.Reasons, func(mine Reason) bool { return mine.Why().Kind == KindAntiAffinity }); r.Shared {
					r.Effort = 0
				}
				result.add(r)
			}
		}
	}
}

type othersAntiAffinity struct {
	Cause
	other placedPod
	term  *objects.AffinityTerm
}

func (r *othersAntiAffinity) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{
		Brief:     "the anti-affinity of " + r.other.ID,
		Predicate: fmt.Sprintf("%s, whose anti-affinity allows no pod with %s in the same %s, and this pod has those labels", r.other.describeNearness(node, r.Key), describeTerm(r.term), r.Key),
		Remedies: append([]kubectl.Step{c.Pod.Target.Edit(fmt.Sprintf("change the pod's labels so that they no longer match %s, if it is not one of the pods that the rule means", describeTerm(r.term)))},
			advise("narrow that selector in %s to the pods that must be kept apart%s", ownerName(r.other.Tenant), c.orAddNode())...),
	}
	if c.Pod.IsSibling(r.other.Tenant) {
		w.Remedies = advise("%s; or replace %s, which keeps the rule that it was made with, if a short outage is acceptable", addDomain(r.Key), r.other.ID)
	}
	return w
}
