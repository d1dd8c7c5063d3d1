package filter

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Cordoned returns a copy of the cluster in which the named nodes are cordoned. Evict and Bind change only that copy.
func (c *Cluster) Cordoned(names []string) *Cluster {
	copied := *c
	copied.Nodes, copied.byName = nil, map[string]*Node{}
	for _, original := range c.Nodes {
		node := *original
		if slices.Contains(names, node.Name) {
			node.Node = node.DeepCopy()
			node.Spec.Unschedulable = true
			node.Taints = nodereport.Describe(c.catalogue, c.Inventory, []*corev1.Node{node.Node}, c.Now).Nodes[0].Taints
		}
		copied.Nodes, copied.byName[node.Name] = append(copied.Nodes, &node), &node
	}
	return &copied
}

// Evict takes a pod, given as namespace/name, off a node.
func (c *Cluster) Evict(node, pod string) {
	if n := c.byName[node]; n != nil {
		n.tenants = slices.DeleteFunc(slices.Clone(n.tenants), func(t objects.Tenant) bool { return t.ID == pod })
	}
}

// Bind puts the cycle's pod on a node, for later cycles to find.
func (c *Cycle) Bind(node *Candidate) {
	tenant := c.Pod.Usage
	tenant.Nominated = false
	node.tenants = append(slices.Clip(node.tenants), tenant)
}
