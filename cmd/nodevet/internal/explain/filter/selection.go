package filter

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// affinity is a required node affinity, whole for the verdict and rule by rule for the reason.
type affinity struct {
	whole *nodeaffinity.LazyErrorNodeSelector
	terms [][]rule
}

type rule struct {
	corev1.NodeSelectorRequirement
	alone *nodeaffinity.LazyErrorNodeSelector
}

func requiredTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	}
	return nil
}

func newAffinity(spec *corev1.PodSpec) *affinity {
	selector := func(terms ...corev1.NodeSelectorTerm) *nodeaffinity.LazyErrorNodeSelector {
		return nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms})
	}
	terms := requiredTerms(spec)
	if terms == nil {
		return nil
	}
	a := &affinity{whole: selector(terms...)}
	for _, term := range terms {
		var rules []rule
		for i, r := range term.MatchExpressions {
			rules = append(rules, rule{r, selector(corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]})})
		}
		for i, r := range term.MatchFields {
			rules = append(rules, rule{r, selector(corev1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]})})
		}
		a.terms = append(a.terms, rules)
	}
	return a
}

// matches treats an invalid selector as the scheduler does: it matches nothing.
func matches(selector *nodeaffinity.LazyErrorNodeSelector, node *corev1.Node) bool {
	ok, _ := selector.Match(node)
	return ok
}

// broken returns the rules that the node fails, in the term that it comes closest to.
func (a *affinity) broken(node *corev1.Node) []rule {
	var fewest []rule
	for _, term := range a.terms {
		failed := slices.DeleteFunc(slices.Clone(term), func(r rule) bool { return matches(r.alone, node) })
		if len(failed) > 0 && (fewest == nil || len(failed) < len(fewest)) {
			fewest = failed
		}
	}
	return fewest
}

// selects reports whether the pod's own choice of nodes includes this one.
func (p *Pod) selects(node *corev1.Node) bool {
	return cmp.Or(p.PinnedTo(), node.Name) == node.Name && labels.ValidatedSetSelector(p.Spec.NodeSelector).Matches(labels.Set(node.Labels)) &&
		(p.nodeAffinity == nil || matches(p.nodeAffinity.whole, node))
}

// asksFor reports whether the pod seeks out the label that goes with a taint.
func (p *Pod) asksFor(key, value string) bool {
	same := func(k string, values ...string) bool {
		return (k == key || sameRole(k, key)) && (isRole(key) || len(values) == 0 || slices.Contains(values, value))
	}
	for k, v := range p.Spec.NodeSelector {
		if same(k, v) {
			return true
		}
	}
	return slices.ContainsFunc(requiredTerms(&p.Spec), func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return (r.Operator == corev1.NodeSelectorOpIn || r.Operator == corev1.NodeSelectorOpExists) && same(r.Key, r.Values...)
		})
	})
}
