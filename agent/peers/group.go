// Package peers says which nodes are alike, and whether a fault is one node's own or one that they share.
package peers

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const rolePrefix = "node-role.kubernetes.io/"

// Group is what peers have in common.
type Group struct {
	OS string `json:"os,omitempty"`
	// Roles are sorted, and joined by commas.
	Roles string `json:"roles,omitempty"`
	Pool  string `json:"pool,omitempty"`
}

// GroupOf reads a node's labels. Installers disagree on whether to label a worker, and on what to call a control plane.
func GroupOf(node *corev1.Node) Group {
	var roles []string
	for key := range node.Labels {
		if role, is := strings.CutPrefix(key, rolePrefix); is && role != "worker" {
			roles = append(roles, strings.Replace(role, "master", "control-plane", 1))
		}
	}
	slices.Sort(roles)
	return Group{
		OS:    cmp.Or(node.Labels[corev1.LabelOSStable], node.Status.NodeInfo.OperatingSystem),
		Roles: strings.Join(slices.Compact(roles), ","), Pool: node.Labels[PoolLabel(node.Labels)],
	}
}

func (g Group) String() string {
	text := strings.TrimSpace(g.OS + " " + cmp.Or(g.Roles, "worker"))
	if g.Pool != "" {
		text += " in the pool " + g.Pool
	}
	return text
}

// PoolLabel goes by how the label's name ends, since every cloud and most companies have their own. It is empty for none.
func PoolLabel(labels map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		name := separators.Replace(strings.ToLower(key))
		if slices.ContainsFunc([]string{"pool", "poolname", "nodegroup", "nodegroupname", "instancegroup", "machineset"},
			func(end string) bool { return strings.HasSuffix(name, end) }) {
			return key
		}
	}
	return ""
}

var separators = strings.NewReplacer("-", "", "_", "")

// Like selects the nodes that have this one's value of each of the labels, as far as it has them.
func Like(node *corev1.Node, keys ...string) string {
	set := labels.Set{}
	for _, key := range keys {
		if value, has := node.Labels[key]; has {
			set[key] = value
		}
	}
	return set.String()
}
