package stuck

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// plugin is something that a node needs a pod of, before other pods can start there.
type plugin struct {
	noun string
	is   func(*objects.Tenant) bool
}

// A network plugin installs itself into the node's CNI directories. A table shows no volumes, so there its name must do.
var networkPlugin = plugin{"the network plugin", func(t *objects.Tenant) bool {
	if t.DaemonSet != "" && mentions(t.Traits.HostPaths(), "/cni") {
		return true
	}
	names := []string{"calico-node", "canal", "cilium", "anetd", "kube-flannel", "weave-net", "aws-node", "antrea-agent", "kube-router", "kindnet", "ovnkube-node", "kube-ovn-cni", "azure-cns", "kube-multus", "rke2-canal"}
	return t.Traits.HostPaths() == "" && t.ReplicaSet == "" && !mentions(t.Name(), "operator", "envoy", "termination") &&
		slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(t.Name(), name+"-") })
}}

// csiDriver is known by its socket's directory, or else by the words of its name.
func csiDriver(name string) plugin {
	marks := distinctiveWords(name)
	return plugin{"the CSI driver " + name, func(t *objects.Tenant) bool {
		if paths := t.Traits.HostPaths(); mentions(paths, "/plugins/"+name) || len(marks) == 0 {
			return t.DaemonSet != "" && mentions(paths, "/plugins/"+name)
		}
		return t.ReplicaSet == "" && mentions(t.Name(), marks[0]) && (mentions(t.Traits.HostPaths(), "plugins_registry") || t.Traits.HostPaths() == "" && mentions(t.Name(), "csi"))
	}}
}

func (s *subject) isNetworkPlugin() bool { return networkPlugin.is(&s.Pod.Usage) }

func (s *subject) blameNetworkPlugin(c *cause) bool {
	return !s.isNetworkPlugin() && s.blame(c, networkPlugin)
}

func (s *subject) blameDriver(c *cause, name string) bool {
	return name != "" && s.blame(c, csiDriver(name))
}

// blame goes on to this node's pod of a plugin. It reports whether that pod is in trouble, or missing, and so is the cause.
func (s *subject) blame(c *cause, p plugin) bool {
	if s.dependency {
		return false
	}
	if pod := s.podOnNode(func(t *objects.Tenant) bool { return p.is(t) && !t.Traits.Ready && !t.Traits.StateUnknown }); pod != nil {
		if c.Brief = p.noun + " is not ready there"; s.Pod.BoundTo() == objects.UnnamedNode {
			c.Brief = p.noun + " is not ready, on what may be its node"
		}
		root := s.explainDependency(pod)
		if root == nil {
			c.say("that plugin's pod %s is not ready", pod.ID).run("see why", kubectl.Explain(pod.Traits.Namespace, pod.Name()))
			return true
		}
		c.say("that plugin's pod %s is not ready, because %s", pod.ID, root.Brief).say("%s", root.Message)
		c.Evidence = append(c.Evidence, root.Evidence...)
		c.do(root.Remedies...)
		return true
	}
	peers := s.elsewhere(func(t *objects.Tenant) bool { return t.DaemonSet != "" && p.is(t) })
	if s.Pod.BoundTo() == objects.UnnamedNode || s.neighbour(p.is) != nil || len(peers) == 0 || !s.Live && !s.Whole() && s.neighbour(func(t *objects.Tenant) bool { return t.DaemonSet != "" }) == nil {
		return false
	}
	c.Brief = fmt.Sprintf("%s has no pod on that node", p.noun)
	s.explainAbsence(c, peers[0].Traits.Namespace, peers[0].Traits.Owner().Name)
	return true
}

// explainDependency returns nil if the pod is not known in full.
func (s *subject) explainDependency(pod *objects.Tenant) *cause {
	workload := s.FailingDaemon(pod)
	if workload == nil {
		return nil
	}
	other := newSubject(s.Prepare(workload))
	other.dependency = true
	if causes := other.causes(); len(causes) > 0 {
		return causes[0]
	}
	return nil
}

// explainAbsence says why a DaemonSet has no pod on the node.
func (s *subject) explainAbsence(c *cause, namespace, name string) {
	c.say("its DaemonSet %s/%s has pods on other nodes, and none on %s", namespace, name, s.nodeName())
	if set := s.Controller(string(objects.DaemonSet), namespace, name); set != nil && set.Spec.Template != nil && s.askedByName() {
		cycle := s.Run(objects.TemplateOf(set))
		for _, node := range cycle.Where(func(n *filter.Candidate) bool { return n.Name == s.Pod.BoundTo() && !n.Passes() }) {
			w := node.Reasons[0].Explain(cycle, node)
			if taint, is := node.Reasons[0].(*filter.Taint); is && taint.Toleration != nil {
				w.Remedies = []kubectl.Step{cycle.Pod.Target.Tolerate("let that DaemonSet tolerate "+taint.Key, []corev1.Toleration{*taint.Toleration})}
			}
			c.say("that is because the node %s", w.Predicate).do(w.Remedies...)
		}
	}
	if len(c.Remedies) == 0 {
		c.run("see why it has no pod there", kubectl.Explain(namespace, "ds/"+name))
	}
}

func (s *subject) readLog(p plugin, otherwise string) kubectl.Step {
	if pod := s.neighbour(p.is); pod != nil {
		return kubectl.Step{Text: "read the log of " + p.noun + " on that node, and correct what it reports", Commands: []string{kubectl.Command(pod.Traits.Namespace, "logs", pod.Name(), "--all-containers")}}
	}
	return kubectl.Step{Text: otherwise}
}

func (s *subject) readNetworkPluginLog() kubectl.Step {
	return s.readLog(networkPlugin, "repair the network plugin on "+s.nodeName()+"; its pod's log there says more")
}

func (s *subject) readDriverLog(name string) kubectl.Step {
	otherwise := "correct what that Event reports, on " + s.nodeName() + " or in the storage system; the kubelet then tries again by itself"
	if name == "" {
		return kubectl.Step{Text: otherwise}
	}
	return s.readLog(csiDriver(name), otherwise)
}

// AwaitsNetwork reports whether a node is not ready for want of its network plugin.
func AwaitsNetwork(node *corev1.Node) bool {
	ready := findings.Condition(node, corev1.NodeReady)
	return ready != nil && ready.Status == corev1.ConditionFalse && mentions(ready.Message, "networkpluginnotready", "cni plugin not initialized", "cni config uninitialized")
}

func awaitsNetwork(node *filter.Node) bool { return AwaitsNetwork(node.Node) }

// MostNodesFollowed bounds the nodes whose network plugin is explained, since in an outage all have the same fault.
const MostNodesFollowed = 3

// BlameNetworkPlugins adds the state of the network plugin's pod to the not-ready taints that it accounts for.
func BlameNetworkPlugins(cluster *filter.Cluster) {
	const longestCause = 1536
	waiting := slices.DeleteFunc(slices.Clone(cluster.Nodes), func(n *filter.Node) bool { return !awaitsNetwork(n) })
	for _, node := range waiting[:min(len(waiting), MostNodesFollowed)] {
		// The chain starts from a pod, so any new pod on the node stands in.
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: node.Name}}
		c := &cause{}
		if !newSubject(cluster.Prepare(&objects.Workload{Ref: objects.Ref{Kind: objects.Pod}, Pod: pod, Applied: true})).blame(c, networkPlugin) {
			continue
		}
		remedy := c.Remedies[0].Text
		if commands := c.Remedies[0].Commands; len(commands) > 0 {
			remedy += ": `" + strings.Join(commands, " && ") + "`"
		}
		for i := range node.Taints {
			if e := &node.Taints[i]; e.Key == corev1.TaintNodeNotReady {
				e.Cause = words.Line(strings.Join(slices.Concat([]string{"its network plugin is not running", c.Message}, c.Evidence), "; "), longestCause)
				e.Remedy = words.Line(remedy, longestCause)
			}
		}
	}
}
