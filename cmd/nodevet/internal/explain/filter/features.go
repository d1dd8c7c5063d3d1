package filter

import (
	"slices"

	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	"k8s.io/component-helpers/nodedeclaredfeatures/types"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// KindNodeFeature is a feature of the kubelet that the pod needs, and the node does not declare.
const KindNodeFeature Kind = "nodeFeature"

func declaredFeatures(c *Cycle) check {
	var needed []string
	for _, feature := range features.AllFeatures {
		if feature.InferForScheduling(&types.PodInfo{Spec: &c.Pod.Spec, Status: &c.Pod.Status}) {
			needed = append(needed, feature.Name())
		}
	}
	if len(needed) == 0 {
		return nil
	}
	// Where no node declares anything, the cluster may have this rule switched off.
	if c.Pod.Refusal == nil && !slices.ContainsFunc(c.Nodes, func(n *Node) bool { return len(n.Status.DeclaredFeatures) > 0 }) {
		c.skip(Gap{Rule: "the kubelet feature " + few(needed) + ", which the pod needs and no node declares"})
		return nil
	}
	return func(node *Candidate, _ []*objects.Tenant, result *Result) {
		for _, name := range needed {
			if !slices.Contains(node.Status.DeclaredFeatures, name) {
				result.add(&missingFeature{Cause{Kind: KindNodeFeature, Key: name, Effort: EffortGrow}})
			}
		}
	}
}

type missingFeature struct{ Cause }

func (r *missingFeature) Explain(_ *Cycle, node *Candidate) Wording {
	return Wording{
		Brief: "the missing node feature " + r.Key, Predicate: "does not declare the feature " + r.Key + ", which the pod needs",
		Remedies: advise("upgrade the kubelet of %s or turn on its feature gate for %s, or drop that feature from the pod", node.Name, r.Key),
	}
}
