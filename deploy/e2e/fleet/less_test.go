//go:build e2e && linux

package fleet

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
)

// This is the advice of docs/security.md.
func TestAgentWorksWithNoCapabilitiesOnOneAddress(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t)
	node := cluster.AddNode(t, "w1")
	cluster.LoadImage(t)
	cluster.Apply(t, render(t, "--set-json", `linux.capabilities=[]`, "--set", "listen.address=$(NODE_IP)").OK(t))
	node.AwaitAgent(t)
	for _, kind := range findings.ConditionTypes() {
		node.AwaitCondition(t, kind, corev1.ConditionFalse)
	}
	if _, err := node.Get("/metrics"); err != nil {
		t.Error(err)
	}
	if _, err := node.GetLocal(t, "/metrics"); err == nil {
		t.Error("the agent also listens on loopback")
	}
	node.FillDisk(t)
	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, "/lab/kubelet.yaml")
}
