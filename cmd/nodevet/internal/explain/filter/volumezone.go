package filter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// KindVolumeZone is a volume whose zone or region label the node does not match.
const KindVolumeZone Kind = "volumeZone"

// volumeZone judges the labels by which volumes said where they are, before they had a node affinity.
func volumeZone(c *Cycle) check {
	keys := []string{corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyZone, corev1.LabelTopologyRegion}
	successor := map[string]string{keys[0]: keys[2], keys[1]: keys[3]}
	return func(node *Candidate, _ []*objects.Tenant, result *Result) {
		// A node with none of the labels is taken to be in a cluster of one zone.
		if len(c.claims) == 0 || !slices.ContainsFunc(keys, func(key string) bool { return node.Labels[key] != "" }) {
			return
		}
		for _, claim := range c.claims {
			for _, key := range keys {
				if claim.volume == nil || claim.volume.Labels[key] == "" {
					continue
				}
				if zones := strings.Split(claim.volume.Labels[key], "__"); !slices.Contains(zones, cmp.Or(node.Labels[key], node.Labels[successor[key]])) {
					term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement(key, zones...)}}
					r := newVolumeElsewhere(KindVolumeZone, claim, &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
					result.add(r)
					break
				}
			}
		}
	}
}

// volumeElsewhere is a bound volume that the node cannot reach.
type volumeElsewhere struct {
	Cause
	claim *volumeClaim
	needs *corev1.NodeSelector
}

func newVolumeElsewhere(kind Kind, claim *volumeClaim, needs *corev1.NodeSelector) *volumeElsewhere {
	return &volumeElsewhere{Cause{Kind: kind, Key: claim.Name, Effort: EffortNewMachine, Final: true}, claim, needs}
}

func (r *volumeElsewhere) Explain(c *Cycle, node *Candidate) Wording {
	const keep = "; do not delete the claim, which holds the data"
	volume, needs := r.claim.volume, describeSelector(r.needs)
	w := Wording{
		Brief:     "the location of the volume of its claim " + r.Key,
		Predicate: fmt.Sprintf("cannot reach the volume %s of the claim %s, which needs a node with %s%s", volume.Name, r.Key, needs, r.nodeHas(node)),
	}
	wanted := []string{needs}
	for _, key := range slices.Sorted(maps.Keys(c.Pod.Spec.NodeSelector)) {
		wanted = append(wanted, label(key, c.Pod.Spec.NodeSelector[key]))
	}
	if c.Pod.nodeAffinity != nil {
		wanted = append(wanted, "the labels of the pod's node affinity")
	}
	switch hosts := hostsOf(volume); {
	case r.conflictingClaim(c) != "":
		w.Predicate += "; no node can reach both it and the volume of the claim " + r.conflictingClaim(c)
		w.Remedies = advise("copy one of the two volumes to where the other is, as by a snapshot, and give the pod a claim for the copy%s", keep)
	case hosts == nil:
		w.Remedies = advise("add a node with %s, since the volume cannot move%s", words.List(wanted), keep)
	case c.hasHost(hosts):
		w.Remedies = advise("change the pod's node selector or affinity to allow %s, where its data is%s", few(hosts), keep)
	default:
		w.Predicate += "; there is no such node"
		w.Remedies = advise("bring %s back under that name, since the data is on its disk; if it is gone for good, restore the data from a backup into a new claim", few(hosts))
	}
	return w
}

// nodeHas gives the node's own value of the label that the volume asks for.
func (r *volumeElsewhere) nodeHas(node *Candidate) string {
	for _, term := range r.needs.NodeSelectorTerms {
		for _, rule := range term.MatchExpressions {
			if value, found := node.Labels[rule.Key]; found && rule.Key != corev1.LabelHostname && !slices.Contains(rule.Values, value) {
				return " (this one has " + value + ")"
			}
		}
	}
	return ""
}

// conflictingClaim names another of the pod's claims whose volume asks for other values of the same label, or is empty.
func (r *volumeElsewhere) conflictingClaim(c *Cycle) string {
	sole := func(s *corev1.NodeSelector) (rule corev1.NodeSelectorRequirement) {
		if s != nil && len(s.NodeSelectorTerms) == 1 && len(s.NodeSelectorTerms[0].MatchExpressions) > 0 {
			return s.NodeSelectorTerms[0].MatchExpressions[0]
		}
		return rule
	}
	mine := sole(r.needs)
	for _, other := range c.claims {
		if other.volume == nil || other.volume.Spec.NodeAffinity == nil {
			continue
		}
		theirs := sole(other.volume.Spec.NodeAffinity.Required)
		if mine.Operator == corev1.NodeSelectorOpIn && theirs.Operator == mine.Operator && theirs.Key == mine.Key &&
			!slices.ContainsFunc(mine.Values, func(value string) bool { return slices.Contains(theirs.Values, value) }) {
			return other.Name
		}
	}
	return ""
}
