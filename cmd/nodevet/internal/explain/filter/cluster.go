package filter

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Cluster is an inventory, prepared once for any number of pods.
type Cluster struct {
	*objects.Inventory
	// Nodes are those that can be judged, which a row of a table cannot.
	Nodes []*Node
	// NodeReport explains the taints of every node.
	NodeReport nodereport.Report
	// Now is the time that ages are counted from.
	Now time.Time

	catalogue taints.Catalogue
	byName    map[string]*Node
	// hosts holds every node's name and hostname label.
	hosts      map[string]bool
	daemonSets map[*objects.Controller]*Cycle
}

// Node is a node, with the reason for each of its taints.
type Node struct {
	*corev1.Node
	Taints []taints.Explanation
	// Agent is nil where no agent has written to the node.
	Agent *taints.AgentReport

	index   int
	tenants []objects.Tenant
}

// NewCluster explains the nodes' taints.
func NewCluster(inv *objects.Inventory, catalogue taints.Catalogue, now time.Time) *Cluster {
	nodes := inv.Nodes()
	described := nodereport.Describe(catalogue, inv, nodes, now)
	c := &Cluster{
		Inventory: inv, NodeReport: described, Now: described.AsOf, catalogue: catalogue,
		byName: map[string]*Node{}, hosts: map[string]bool{}, daemonSets: map[*objects.Controller]*Cycle{},
	}
	for i, node := range nodes {
		c.hosts[node.Name], c.hosts[node.Labels[corev1.LabelHostname]] = true, true
		c.byName[node.Name] = &Node{node, described.Nodes[i].Taints, described.Nodes[i].Agent, len(c.Nodes), inv.Tenants(node.Name)}
		if inv.NodeDetail(node.Name) != objects.StatusOnly {
			c.Nodes = append(c.Nodes, c.byName[node.Name])
		}
	}
	return c
}

// NodeNamed returns a node, however little is known of it, or nil.
func (c *Cluster) NodeNamed(name string) *Node { return c.byName[name] }

// pods yields every pod that is bound to a node or nominated for one.
func (c *Cluster) pods(yield func(*objects.Tenant) bool) {
	for _, node := range c.Nodes {
		for i := range node.tenants {
			if !yield(&node.tenants[i]) {
				return
			}
		}
	}
}

// findPod returns one of those pods that meets a condition, or nil.
func (c *Cluster) findPod(is func(*objects.Tenant) bool) *objects.Tenant {
	for pod := range c.pods {
		if is(pod) {
			return pod
		}
	}
	return nil
}

func (c *Cluster) hasHost(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c.hosts[name] })
}

// FindTaint returns the first of the node's taints that meets a condition, or nil.
func (n *Node) FindTaint(is func(taints.Explanation) bool) *taints.Explanation {
	if i := slices.IndexFunc(n.Taints, is); i >= 0 {
		return &n.Taints[i]
	}
	return nil
}

// IsWorker reports whether the node is meant for ordinary pods.
func (n *Node) IsWorker() bool {
	return n.FindTaint(func(e taints.Explanation) bool {
		return (e.Reason == "ControlPlane" || e.Reason == "Etcd") && e.Effect != corev1.TaintEffectPreferNoSchedule
	}) == nil
}

// Pool names the cloud's group of machines that the node belongs to, which sets its taints and labels. It may be empty.
func (n *Node) Pool() string {
	for _, pool := range [...]struct{ label, noun string }{
		{"eks.amazonaws.com/nodegroup", "EKS node group"}, {"alpha.eksctl.io/nodegroup-name", "eksctl node group"},
		{"cloud.google.com/gke-nodepool", "GKE node pool"}, {"kubernetes.azure.com/agentpool", "AKS node pool"}, {"agentpool", "AKS node pool"},
		{"karpenter.sh/nodepool", "Karpenter NodePool"}, {"doks.digitalocean.com/node-pool", "DigitalOcean node pool"},
		{"lke.linode.com/pool-id", "LKE node pool"}, {"kops.k8s.io/instancegroup", "kOps instance group"},
	} {
		if name := n.Labels[pool.label]; name != "" {
			return pool.noun + " " + name
		}
	}
	return ""
}

func ids(pods []*objects.Tenant) []string {
	list := make([]string, len(pods))
	for i, pod := range pods {
		list[i] = pod.ID
	}
	return list
}

func matching(pods []*objects.Tenant, is func(*objects.Tenant) bool) (found []*objects.Tenant) {
	for _, pod := range pods {
		if is(pod) {
			found = append(found, pod)
		}
	}
	return found
}

// ownerName names what must be changed for a pod to stay changed.
func ownerName(pod *objects.Tenant) string {
	if owner := pod.Traits.Owner(); owner.Kind != "" {
		return owner.Kind + " " + pod.Traits.Namespace + "/" + owner.Name
	}
	return "pod " + pod.ID
}
