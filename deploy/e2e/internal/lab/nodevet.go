//go:build e2e && linux

package lab

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// AgentPort is where the manifest's agent listens.
const AgentPort = "20260"

// Nodevet runs the binary on this machine. It may fail.
func Nodevet(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, exec.Command(Binary(t), args...))
}

// Nodevet runs the binary on this machine, with KUBECONFIG set to the administrator's. It may fail.
func (l *Lab) Nodevet(t testing.TB, args ...string) Result {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig)
	return Run(t, cmd)
}

// Nodevet runs the binary on the node as root. It may fail.
func (n *Node) Nodevet(t testing.TB, args ...string) Result {
	t.Helper()
	return n.Exec(t, append([]string{n.Install(t)}, args...)...)
}

// Install copies nodevet to the node, once, and returns its path there. A boxed node gets nodevet-agent beside it.
func (n *Node) Install(t testing.TB) string {
	t.Helper()
	const path = "/lab/nodevet"
	switch {
	case n.hasBinary:
	case n.vm:
		content, err := os.ReadFile(Binary(t))
		Must(t, err)
		n.WriteFile(t, path, string(content))
		n.Sh(t, "chmod 755 "+path)
	default:
		// Copying from outside keeps the file's pages out of the node's memory figures.
		Run(t, exec.Command("install", Binary(t), AgentBinary(t), n.Dir)).OK(t)
	}
	n.hasBinary = true
	return path
}

// LoadImage puts our image on every node.
func (l *Lab) LoadImage(t testing.TB) {
	t.Helper()
	for _, node := range l.nodes {
		node.Load(t, Image(t))
	}
}

// DeployAgent applies deploy/nodevet.yaml unchanged, and waits for a ready pod on every node.
func (l *Lab) DeployAgent(t testing.TB) {
	t.Helper()
	l.LoadImage(t)
	l.Kubectl(t, "apply", "-f", RepoPath("deploy/nodevet.yaml"))
	for _, node := range l.nodes {
		node.AwaitAgent(t)
	}
}

// AwaitAgent waits until the node's agent pod is ready, and returns it.
func (n *Node) AwaitAgent(t testing.TB) corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	Eventually(t, Timeout, func() error {
		pods = corev1.PodList{}
		n.lab.Get(t, "/api/v1/pods?labelSelector=app.kubernetes.io/name=nodevet,app.kubernetes.io/component=agent&fieldSelector=spec.nodeName="+n.Name, &pods)
		if len(pods.Items) != 1 {
			return fmt.Errorf("%s has %d agent pods", n.Name, len(pods.Items))
		}
		pod := pods.Items[0]
		if containers := pod.Status.ContainerStatuses; pod.DeletionTimestamp != nil || len(containers) == 0 || !containers[0].Ready {
			return fmt.Errorf("pod %s is not ready: %s", pod.Name, &pod.Status)
		}
		return nil
	})
	return pods.Items[0]
}

// Get reads a path from the node's agent over the network, as Prometheus does.
func (n *Node) Get(path string) (string, error) {
	return Fetch(n.lab.Client(), "http://"+n.IP+":"+AgentPort+path)
}

// GetLocal reads a path from the node's agent over the node's own loopback.
func (n *Node) GetLocal(t testing.TB, path string) (string, error) {
	t.Helper()
	result := n.Exec(t, "busybox", "wget", "-qO-", "http://127.0.0.1:"+AgentPort+path)
	return result.Stdout, result.Err()
}
