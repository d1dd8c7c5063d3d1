//go:build e2e && linux

package lab

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// Busybox is an image that every node has. It sleeps unless a pod gives it a command.
const Busybox = "localhost/busybox:lab"

// Node is a machine with a kubelet and containerd. The kubelet reads /lab/kubelet.yaml and
// evicts below 200Mi of memory, 10% of nodefs, 5% of its inodes and 20% of PIDs.
type Node struct {
	Name, IP string
	// Dir is the directory of this machine that a boxed node sees as /lab.
	Dir string

	lab       *Lab
	vm        bool
	hasBinary bool
}

// AddNode boots a node in namespaces and cgroups (v1) of its own, and waits until it is Ready.
func (l *Lab) AddNode(t testing.TB, name string, options ...Option) *Node {
	t.Helper()
	return l.add(t, "node", name, options)
}

// AddVM boots a node with its own kernel, systemd and cgroup v2. It needs `lab.sh install-vm`.
func (l *Lab) AddVM(t testing.TB, name string, options ...Option) *Node {
	t.Helper()
	return l.add(t, "vm", name, options)
}

func (l *Lab) add(t testing.TB, kind, name string, options []Option) *Node {
	t.Helper()
	cmd := l.Command(kind, name)
	cmd.Env = withOptions(cmd.Env, options)
	Run(t, cmd).OK(t)
	node := &Node{Name: name, IP: fmt.Sprintf("10.77.0.%d", 11+len(l.nodes)), Dir: filepath.Join(l.Dir, name), lab: l, vm: kind == "vm"}
	l.nodes = append(l.nodes, node)
	return node
}

// Command prepares a command that runs on the node as root, for Run or Background.
func (n *Node) Command(command ...string) *exec.Cmd {
	return n.lab.Command(append([]string{"exec", n.Name}, command...)...)
}

// Exec runs a command on the node. It may fail.
func (n *Node) Exec(t testing.TB, command ...string) Result {
	t.Helper()
	return Run(t, n.Command(command...))
}

// Sh runs a bash script on the node, requires success and returns its output.
func (n *Node) Sh(t testing.TB, script string) string {
	t.Helper()
	return n.Exec(t, "bash", "-ec", script).OK(t)
}

// WriteFile writes a file on the node, with its directories.
func (n *Node) WriteFile(t testing.TB, path, content string) {
	t.Helper()
	cmd := n.Command("sh", "-ec", `mkdir -p "$0"; cat >"$1"`, filepath.Dir(path), path)
	cmd.Stdin = strings.NewReader(content)
	Run(t, cmd).OK(t)
}

// Load imports an image archive into the node's containerd.
func (n *Node) Load(t testing.TB, archive string) {
	t.Helper()
	Run(t, n.lab.Command("load", n.Name, archive)).OK(t)
}

// Object reads the Node from the API server.
func (n *Node) Object(t testing.TB) *corev1.Node {
	t.Helper()
	var node corev1.Node
	n.lab.Get(t, "/api/v1/nodes/"+n.Name, &node)
	return &node
}

// Condition reads one condition. Its Status is empty if the Node does not have it.
func (n *Node) Condition(t testing.TB, kind corev1.NodeConditionType) corev1.NodeCondition {
	t.Helper()
	for _, condition := range n.Object(t).Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.NodeCondition{Type: kind}
}

// AwaitCondition waits until a condition has the status, and a message with all the phrases.
func (n *Node) AwaitCondition(t testing.TB, kind corev1.NodeConditionType, status corev1.ConditionStatus, phrases ...string) corev1.NodeCondition {
	t.Helper()
	var got corev1.NodeCondition
	lacks := func(phrase string) bool { return !strings.Contains(got.Message, phrase) }
	Eventually(t, Timeout, func() error {
		if got = n.Condition(t, kind); got.Status != status || slices.ContainsFunc(phrases, lacks) {
			return fmt.Errorf("%s on %s is %q (%s: %s), want %s %q", kind, n.Name, got.Status, got.Reason, got.Message, status, phrases)
		}
		return nil
	})
	return got
}

// HasTaint reports whether the Node has a taint with this key.
func (n *Node) HasTaint(t testing.TB, key string) bool {
	t.Helper()
	return slices.ContainsFunc(n.Object(t).Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
}

// AwaitTaint waits until a taint with this key is present, or gone.
func (n *Node) AwaitTaint(t testing.TB, key string, present bool) {
	t.Helper()
	Eventually(t, Timeout, func() error {
		if n.HasTaint(t, key) != present {
			return fmt.Errorf("%s has taints %v, want %s present=%t", n.Name, n.Object(t).Spec.Taints, key, present)
		}
		return nil
	})
}
