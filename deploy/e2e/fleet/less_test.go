//go:build e2e && linux

package fleet

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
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
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionFalse)
	for _, kind := range []corev1.NodeConditionType{"HostMemoryProblem", "HostDiskProblem", "HostPIDProblem", conditions.Unfit} {
		node.AwaitCondition(t, kind, corev1.ConditionFalse)
	}
	// It may not look into the daemons' processes, which is also how it finds their logs here.
	node.AwaitCondition(t, "HostPreconditionProblem", corev1.ConditionUnknown, "SYS_PTRACE")
	node.AwaitCondition(t, "HostKubeletProblem", corev1.ConditionUnknown, "logs:")
	for _, kind := range conditions.Types() {
		if got := node.Condition(t, kind); got.Status == corev1.ConditionTrue {
			t.Errorf("a healthy node has %+v", got)
		}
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
