package filter

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/probes/words"
)

// maxText bounds a piece of outside text.
const maxText = 2048

func few(names []string) string { return words.Few(slices.Compact(slices.Clone(names))) }

// describeSelector spells a node selector's terms.
func describeSelector(selector *corev1.NodeSelector) string {
	if selector == nil {
		return "any labels"
	}
	var terms []string
	for _, term := range selector.NodeSelectorTerms {
		var rules []string
		for _, rule := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			rules = append(rules, wants(rule))
		}
		terms = append(terms, words.List(rules))
	}
	return words.Clip(strings.Join(terms, ", or "), maxText/4)
}

func label(key, value string) string {
	if value == "" {
		return key + `=""`
	}
	return key + "=" + value
}

func wants(r corev1.NodeSelectorRequirement) string {
	switch {
	case r.Operator == corev1.NodeSelectorOpExists:
		return "the label " + r.Key
	case r.Operator == corev1.NodeSelectorOpDoesNotExist:
		return "no label " + r.Key
	case r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1:
		return label(r.Key, r.Values[0])
	}
	return fmt.Sprintf("%s %s (%s)", r.Key, r.Operator, words.Clip(strings.Join(r.Values, ", "), maxText/8))
}

// likelyTypo finds the node's label that the rule was most likely meant to match.
func likelyTypo(node *corev1.Node, r corev1.NodeSelectorRequirement) (key string, found bool) {
	if r.Operator != corev1.NodeSelectorOpIn && r.Operator != corev1.NodeSelectorOpExists {
		return "", false
	}
	near := func(key string) bool {
		return r.Operator == corev1.NodeSelectorOpExists || slices.ContainsFunc(r.Values, func(wanted string) bool {
			if hasLookalikes(key) {
				return strings.EqualFold(wanted, node.Labels[key])
			}
			return Similar(wanted, node.Labels[key]) || isRole(key) // A role's value is "" or "true" by the installer's taste.
		})
	}
	if _, labelled := node.Labels[r.Key]; labelled {
		return r.Key, near(r.Key)
	}
	for other := range node.Labels {
		if (!found || other < key) && near(other) && (sameRole(r.Key, other) || similarKeys(r.Key, other)) {
			key, found = other, true
		}
	}
	return key, found
}

// hasLookalikes reports whether a label's real values differ by a letter or two, as m5.large and m5.xlarge, or us-east-1 and us-west-1.
func hasLookalikes(key string) bool {
	return slices.ContainsFunc([]string{"instance", "machine", "zone", "region"}, func(mark string) bool { return strings.Contains(key, mark) })
}

func isRole(key string) bool { return strings.HasPrefix(key, "node-role.kubernetes.io/") }

// assignableValue returns the value that meets the rule, if the label is a person's to give rather than a fact that the platform reports.
func assignableValue(r corev1.NodeSelectorRequirement) (string, bool) {
	reported := r.Key == metav1.ObjectNameField || strings.HasPrefix(r.Key, "-") || slices.ContainsFunc(
		[]string{"kubernetes.io/", "k8s.io/", "amazonaws.com/", "google.com/", "azure.com/", "karpenter.", "nvidia.com/", "cattle.io/", "agentpool"},
		func(mark string) bool { return strings.Contains(r.Key, mark) })
	if isRole(r.Key) {
		reported = sameRole(r.Key, r.Key) || strings.HasSuffix(r.Key, "/etcd")
	}
	if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
		return r.Values[0], !reported
	}
	return "true", !reported && r.Operator == corev1.NodeSelectorOpExists
}
