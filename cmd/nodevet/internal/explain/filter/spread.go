package filter

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// KindTopologySpread is a topology spread constraint that the pod would break.
const KindTopologySpread Kind = "topologySpread"

// spread is one DoNotSchedule constraint, with the pods counted in each of its domains.
type spread struct {
	corev1.TopologySpreadConstraint
	*Cycle
	index    int
	selector labels.Selector
	// self is 1 if the pod counts towards the constraint.
	self   int
	counts map[string]int
	// emptiest are the domains, in order of their counts.
	emptiest []string
	// keys are those of all the constraints. A node that lacks one counts for none.
	keys []string
	// honouring is the same constraint with nodeTaintsPolicy: Honor, once advice has needed it.
	honouring *spread
}

func topologySpread(c *Cycle) check {
	var keys []string
	for _, constraint := range c.Pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.ScheduleAnyway {
			keys = append(keys, constraint.TopologyKey)
		}
	}
	var spreads []*spread
	for i, constraint := range c.Pod.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable != corev1.ScheduleAnyway {
			spreads = append(spreads, c.newSpread(constraint, i, keys))
		}
	}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		for _, s := range spreads {
			cause := Cause{Kind: KindTopologySpread, Key: s.TopologyKey, Effort: EffortCustom + 1}
			if _, labelled := node.Labels[s.TopologyKey]; !labelled {
				cause.Effort = EffortReserved - 1
				result.add(&unlabelled{cause, s})
			} else if count, least := s.skew(node, pods); count+s.self-least > int(s.MaxSkew) {
				cause.Evictable = true
				result.add(&skewed{cause, s, count, least})
			}
		}
	}
}

func (c *Cycle) newSpread(constraint corev1.TopologySpreadConstraint, index int, keys []string) *spread {
	selector := constraint.LabelSelector.DeepCopy()
	narrow(selector, c.Pod.Labels, metav1.LabelSelectorOpIn, constraint.MatchLabelKeys)
	s := &spread{TopologySpreadConstraint: constraint, Cycle: c, index: index, selector: objects.Selector(selector), counts: map[string]int{}, keys: keys}
	if s.selector.Matches(labels.Set(c.Pod.Labels)) {
		s.self = 1
	}
	for _, node := range c.Candidates {
		if s.includes(node) {
			// To the scheduler, an empty selector counts no pod here.
			s.counts[node.Labels[s.TopologyKey]] += len(matching(node.Pods, func(t *objects.Tenant) bool {
				return !t.Traits.Terminating && !s.selector.Empty() && s.selects(t)
			}))
		}
	}
	s.emptiest = slices.SortedFunc(maps.Keys(s.counts), func(a, b string) int { return cmp.Or(cmp.Compare(s.counts[a], s.counts[b]), cmp.Compare(a, b)) })
	return s
}

func (s *spread) selects(t *objects.Tenant) bool {
	return t.Traits.Namespace == s.Pod.Namespace && s.selector.Matches(t.Traits.Labels)
}

func (s *spread) honoursTaints() bool {
	return ptr.Deref(s.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor
}

// includes reports whether the node makes a domain, and its pods count.
func (s *spread) includes(node *Candidate) bool {
	lacksKey := slices.ContainsFunc(s.keys, func(key string) bool { return !labels.Set(node.Labels).Has(key) })
	ruledOut := !node.Selected && ptr.Deref(s.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor
	return !lacksKey && !ruledOut && (!s.honoursTaints() || !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule && !Tolerates(s.Pod.Spec.Tolerations, t)
	}))
}

func (s *spread) tooFewDomains() bool { return len(s.counts) < int(ptr.Deref(s.MinDomains, 1)) }

// skew returns the count of the node's domain and the least of any, if the node held the given pods.
func (s *spread) skew(node *Candidate, pods []*objects.Tenant) (count, least int) {
	domain := node.Labels[s.TopologyKey]
	count, counted := s.counts[domain]
	if s.includes(node) {
		count += len(matching(pods, s.selects)) - len(matching(node.Pods, s.selects))
	}
	if s.tooFewDomains() {
		return count, 0
	}
	least = math.MaxInt32
	if counted {
		least = count
	}
	if i := slices.IndexFunc(s.emptiest, func(other string) bool { return other != domain }); i >= 0 {
		least = min(least, s.counts[s.emptiest[i]])
	}
	return count, least
}

func (s *spread) edit(text, field, value string) kubectl.Step {
	path := fmt.Sprint("/topologySpreadConstraints/", s.index, "/")
	operations := []kubectl.Operation{kubectl.Add(path+field, value)}
	if s.MinDomains != nil && value == string(corev1.ScheduleAnyway) { // The API server takes it only with DoNotSchedule.
		operations = append(operations, kubectl.Remove(path+"minDomains"))
	}
	return s.Pod.Target.Edit(text, operations...)
}

func (s *spread) relax() kubectl.Step {
	return s.edit("make the spread by "+s.TopologyKey+" ScheduleAnyway, if an even spread is not required", "whenUnsatisfiable", string(corev1.ScheduleAnyway))
}

type unlabelled struct {
	Cause
	spread *spread
}

func (r *unlabelled) Explain(*Cycle, *Candidate) Wording {
	return Wording{
		Brief: "its topology spread by " + r.Key, Predicate: "lacks the label " + r.Key + ", which the pod's topology spread constraint requires",
		Remedies: append([]kubectl.Step{r.spread.relax()}, advise("label the nodes with their real %s", r.Key)...),
	}
}

type skewed struct {
	Cause
	spread       *spread
	count, least int
}

func (r *skewed) Explain(_ *Cycle, node *Candidate) Wording {
	s := r.spread
	w := Wording{Brief: "its topology spread by " + r.Key}
	w.Predicate = fmt.Sprintf("would break the pod's topology spread (maxSkew %d): %s has %s with %s",
		s.MaxSkew, label(r.Key, node.Labels[r.Key]), words.Count(r.count, "pod"), words.Clip(s.selector.String(), maxText/8))
	if here := matching(node.Pods, s.selects); len(here) > 0 {
		w.Predicate += ", such as " + here[0].ID
	}
	if s.tooFewDomains() {
		least := ptr.Deref(s.MinDomains, 1)
		w.Predicate += fmt.Sprintf(", and there are only %d of the %d domains that minDomains asks for", len(s.counts), least)
		w.Remedies = append(advise("add a node with a new value of %s, or lower minDomains to %d", r.Key, max(1, len(s.counts))), s.relax())
		return w
	}
	emptiest := s.emptiest[0]
	w.Predicate += fmt.Sprintf(", and %s has %d", emptiest, r.least)
	w.Remedies = append(advise("add or free a node with %s that the pod can use", label(r.Key, emptiest)), s.relax())
	if s.passesIfHonouring(node) {
		w.Predicate += "; the pod does not tolerate the taints there, yet those nodes count"
		honour := s.edit("leave nodes whose taints the pod does not tolerate out of the spread, with nodeTaintsPolicy: Honor", "nodeTaintsPolicy", string(corev1.NodeInclusionPolicyHonor))
		w.Remedies = slices.Insert(w.Remedies, 0, honour)
	}
	return w
}

func (s *spread) passesIfHonouring(node *Candidate) bool {
	if s.honouring == nil {
		constraint := s.TopologySpreadConstraint
		constraint.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
		s.honouring = s.newSpread(constraint, s.index, s.keys)
	}
	count, least := s.honouring.skew(node, node.Pods)
	return !s.honoursTaints() && s.honouring.includes(node) && count+s.self-least <= int(s.MaxSkew)
}
