//go:build e2e && linux

// Package oldest runs nodevet against the oldest Kubernetes release that it supports.
package oldest

import (
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
)

func TestKubernetes117(t *testing.T) {
	cluster := lab.Start(t, lab.Kubernetes("1.17"))
	node := cluster.AddNode(t, "w1")
	if version := node.Object(t).Status.NodeInfo.KubeletVersion; !strings.HasPrefix(version, "v1.17.") {
		t.Fatalf("the lab runs %s", version)
	}
	cluster.LoadImage(t)
	cluster.Apply(t, lab.Run(t, exec.Command(lab.RepoPath("deploy/render.sh"), "--kube-version", "1.17.5")).OK(t))
	node.AwaitAgent(t)
	for _, kind := range conditions.Types() {
		node.AwaitCondition(t, kind, corev1.ConditionFalse)
	}

	repair := node.FillDisk(t)
	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, "/lab/kubelet.yaml")
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue, "disk-pressure", "nodefs")
	cluster.Kubectl(t, "run", "app", "--restart=Never", "--image", lab.Busybox)
	for _, subject := range [][]string{{"node", "w1"}, {"pod", "app"}} {
		result := cluster.Nodevet(t, append([]string{"explain"}, subject...)...)
		if !strings.Contains(result.Stdout, "disk-pressure") || !strings.Contains(result.Stdout, "nodefs") {
			t.Errorf("the explanation lacks the taint or its cause: %s", result)
		}
	}
	if events := cluster.Kubectl(t, "get", "events", "--field-selector", "involvedObject.name=w1"); !strings.Contains(events, "HostDiskProblem") {
		t.Errorf("no Event tells of the fault:\n%s", events)
	}
	repair()
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionFalse)

	cluster.Kubectl(t, "delete", "daemonset", "nodevet", "--namespace", "nodevet")
	cluster.Kubectl(t, "delete", "pods", "--all", "--namespace", "nodevet")
	cluster.Nodevet(t, "cleanup", "w1", "--dry-run").OK(t)
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionFalse)
	cluster.Nodevet(t, "cleanup", "w1").OK(t)
	for _, kind := range conditions.Types() {
		if condition := node.Condition(t, kind); condition.Status != "" {
			t.Errorf("cleanup left %v", condition)
		}
	}
}
