package stuck

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

type nodeState int

const (
	nodeUnknown nodeState = iota // the input does not have it
	nodeReady
	nodeNotReady // its kubelet reports a fault
	nodeSilent   // its kubelet has stopped reporting
	nodeGone
)

func (s *subject) stateOf(name string) nodeState {
	node := s.NodeNamed(name)
	if node == nil {
		if name != "" && len(s.Nodes) > 0 && (s.Live || s.Whole()) || s.nodeRemoval(name) != nil {
			return nodeGone
		}
		return nodeUnknown
	}
	switch ready := findings.Condition(node.Node, corev1.NodeReady); {
	case ready == nil:
		return nodeUnknown
	case ready.Status == corev1.ConditionUnknown:
		return nodeSilent
	case ready.Status == corev1.ConditionFalse:
		return nodeNotReady
	}
	return nodeReady
}

func (s *subject) nodeRemoval(name string) *objects.Event {
	if name == "" {
		return nil
	}
	events, _ := s.Events(objects.EventTarget{Kind: "Node", Namespace: metav1.NamespaceDefault, Name: name}, "")
	return cmp.Or(objects.Newest(events, "DeletingNode"), objects.Newest(events, "RemovingNode"))
}

// lostNode finds a node that cannot run the pod, whatever the pod's status says.
func (s *subject) lostNode() []*cause {
	name := s.Pod.BoundTo()
	switch s.stateOf(name) {
	case nodeGone:
		return s.goneNode().advise("wait a minute for kube-controller-manager to delete the pod; if the name is a mistake, correct the pod's nodeName").alone()
	case nodeSilent:
		return s.unwellNode().alone()
	case nodeNotReady:
		// A pod on the host's network starts without the network plugin, and may well be that plugin.
		if !objects.Runs(s.Pod.Pod) && !s.dependency && (!awaitsNetwork(s.node) || !s.Pod.Spec.HostNetwork && !s.isNetworkPlugin()) {
			return s.unwellNode().alone()
		}
	}
	return nil
}

func (s *subject) goneNode() *cause {
	name := s.Pod.BoundTo()
	return newCause(filter.KindNode, name, "its node no longer exists").say("there is no node named %s%s", name, s.nodeRemoval(name).Quote())
}

func (s *subject) unwellNode() *cause {
	name := s.node.Name
	c := newCause(filter.KindNode, name, "its node is not ready")
	if s.stateOf(name) == nodeSilent {
		c.Brief = "its node does not answer"
	}
	if fault := s.node.FindTaint(func(e taints.Explanation) bool {
		return e.Key == corev1.TaintNodeUnreachable || e.Key == corev1.TaintNodeNotReady
	}); fault != nil {
		return c.say("node %s has the taint %s: %s", name, fault.Key, fault.Cause).advise("%s", fault.Remedy)
	}
	if s.NodeDetail(name) == objects.StatusOnly {
		return c.say("node %s is not ready, and a table does not say why", name).run("give -f the output of this command too", kubectl.Command("", "describe", "node", name))
	}
	ready := findings.Condition(s.node.Node, corev1.NodeReady)
	return c.say("node %s is not ready: %s", name, cmp.Or(ready.Message, ready.Reason, "it gives no reason")).advise("log in to %s and run `nodevet check`", name)
}

// outOfService is the one way to free a dead node's pods and volumes that Kubernetes supports.
func outOfService(node string) kubectl.Step {
	return kubectl.Step{
		Text:     "only once " + node + " is known to be switched off, declare it out of service, which frees its pods and volumes. Do not force anything while it may still run, or two copies may write to one volume",
		Commands: []string{kubectl.Command("", "taint", "node", node, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")},
	}
}

// neighbour returns a pod on the same node that meets a condition, or nil.
func (s *subject) neighbour(is func(*objects.Tenant) bool) *objects.Tenant {
	if s.Pod.BoundTo() == objects.UnnamedNode {
		return nil
	}
	return s.podOnNode(is)
}

// podOnNode is neighbour, but takes the pods whose node the input does not show to share one.
func (s *subject) podOnNode(is func(*objects.Tenant) bool) *objects.Tenant {
	tenants := s.Tenants(s.Pod.BoundTo())
	for i := range tenants {
		if tenants[i].ID != s.Pod.Usage.ID && !tenants[i].Nominated && is(&tenants[i]) {
			return &tenants[i]
		}
	}
	return nil
}

// startedSince returns a younger pod that the node has started, which shows that it can still start pods.
func (s *subject) startedSince() *objects.Tenant {
	if s.startTime().IsZero() {
		return nil
	}
	return s.neighbour(func(t *objects.Tenant) bool {
		return t.Traits.Running && !t.Traits.HostNetwork() && t.Traits.Created > s.startTime().Unix()
	})
}

// allPods yields the cluster's pods with their nodes. It yields none when so many pods are explained at once that a
// pass over the cluster for each would take minutes.
func (s *subject) allPods(yield func(node string, pod *objects.Tenant) bool) {
	const mostSteps = 20_000_000
	if len(s.Workloads)*s.PodCount() <= mostSteps {
		s.AllTenants(yield)
	}
}

// placedPod is a pod with the name of its node.
type placedPod struct {
	*objects.Tenant
	node string
}

// elsewhere returns the pods on other nodes that meet a condition.
func (s *subject) elsewhere(is func(*objects.Tenant) bool) (found []placedPod) {
	for node, tenant := range s.allPods {
		if node != s.Pod.BoundTo() && node != objects.UnnamedNode && !tenant.Nominated && is(tenant) {
			found = append(found, placedPod{tenant, node})
		}
	}
	return found
}
