package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/probes/words"
)

func (q *inquiry) labelObstacles(node *corev1.Node) []obstacle {
	var list []obstacle
	if pinned := q.pinnedTo(); pinned != "" && pinned != node.Name {
		list = append(list, obstacle{
			Blocker:   Blocker{Kind: NodeName, Key: "spec.nodeName", Message: "the pod's nodeName is " + pinned},
			predicate: "is not " + pinned, effort: effortRelabel, step: Step{Text: "correct or drop spec.nodeName"},
		})
	}
	selector := q.pod.Spec.NodeSelector
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if value, found := node.Labels[key]; !found || value != selector[key] {
			list = append(list, q.unmet(NodeSelector, node, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{selector[key]}}))
		}
	}
	if q.affinity == nil || matches(q.affinity.whole, node) {
		return list
	}
	broken := q.affinity.broken(node)
	for _, r := range broken {
		list = append(list, q.unmet(NodeAffinity, node, r.NodeSelectorRequirement))
	}
	if len(broken) == 0 {
		list = append(list, obstacle{
			Blocker:   Blocker{Kind: NodeAffinity, Message: "the node affinity has only empty terms, which match no node"},
			predicate: "cannot match its empty terms", effort: effortRelabel, step: Step{Text: "fill in or drop the required node affinity"},
		})
	}
	return list
}

// unmet describes one rule of a selector or affinity that a node fails.
func (q *inquiry) unmet(kind Kind, node *corev1.Node, r corev1.NodeSelectorRequirement) obstacle {
	source := map[Kind]string{NodeSelector: "node selector", NodeAffinity: "node affinity"}[kind]
	value, labelled := node.Labels[r.Key]
	has := "has no such label"
	if r.Key == metav1.ObjectNameField {
		has = "has another name"
	} else if labelled {
		has = "has " + label(r.Key, value)
	}
	o := obstacle{Blocker: Blocker{Kind: kind, Key: r.Key}, effort: effortRelabel + 1}
	o.step.Text = fmt.Sprintf("add a node with %s, or change the pod's %s if it need not be so strict", wants(r), source)

	if q.selectsAny {
		o.step.Text = "none: the pod asks for other nodes"
	} else if key, found := slip(node, r); found {
		has = "has " + label(key, node.Labels[key])
		o.NearMiss = fmt.Sprintf("the %s asks for %s, and the node %s", source, wants(r), has)
		o.effort, o.step = effortSlip, Step{Text: fmt.Sprintf("correct the pod's %s to %s", source, label(key, node.Labels[key]))}
		if kind == NodeSelector {
			o.step = q.target.reselect(o.step.Text, r.Key, key, node.Labels[key])
		}
	} else if (r.Key == metav1.ObjectNameField || r.Key == corev1.LabelHostname) && r.Operator == corev1.NodeSelectorOpIn && !q.hasNode(r.Values) {
		o.step.Text = fmt.Sprintf("the pod is tied to %s, which is not among the nodes: bring that node back, or change the pod's %s", words.Few(r.Values), source)
	} else if wanted, ok := grantable(r); ok && !labelled {
		o.effort, o.step = effortRelabel, Step{
			Text:     fmt.Sprintf("label %s, if it is the kind of node that the pod's %s means (otherwise add such a node, or drop that rule)", node.Name, source),
			Commands: []string{"kubectl label node " + words.Shell(node.Name) + " " + words.Shell(r.Key+"="+wanted)},
		}
	} else if strings.HasSuffix(r.Key, corev1.LabelOSStable) || strings.HasSuffix(r.Key, corev1.LabelArchStable) || r.Key == corev1.LabelWindowsBuild {
		o.effort, o.step.Text = effortNewMachine, "add a node with "+wants(r)+", which the pod's images need"
	}
	o.Message = fmt.Sprintf("the %s asks for %s, and the node %s", source, wants(r), has)
	o.predicate = fmt.Sprintf("%s, where the pod asks for %s", has, wants(r))
	if !labelled && o.NearMiss == "" {
		o.predicate = "lacks " + wants(r)
	}
	return o
}

func (q *inquiry) hasNode(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return q.hosts[name] })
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

// slip finds the node's label that the rule was most likely meant to match.
func slip(node *corev1.Node, r corev1.NodeSelectorRequirement) (key string, found bool) {
	if r.Operator != corev1.NodeSelectorOpIn && r.Operator != corev1.NodeSelectorOpExists {
		return "", false
	}
	near := func(key string) bool {
		return r.Operator == corev1.NodeSelectorOpExists || slices.ContainsFunc(r.Values, func(wanted string) bool {
			if hasLookalikes(key) {
				return strings.EqualFold(wanted, node.Labels[key])
			}
			return similar(wanted, node.Labels[key]) || isRole(key) // A role's value is "" or "true" by the installer's taste.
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

// grantable returns the value that meets the rule, if the label is a person's to give rather than a fact that the platform reports.
func grantable(r corev1.NodeSelectorRequirement) (string, bool) {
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
