//go:build e2e && linux

package explain_test

import (
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

// This one has a real kubelet and our DaemonSet, so that host evidence makes the whole trip to a laptop.
func TestTheAgentsFindingsReachExplain(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t)
	node := cluster.AddNode(t, "w1")
	cluster.DeployAgent(t)
	explains := func(exit int, phrase string, subject ...string) {
		t.Helper()
		t.Log(prints(t, func() lab.Result { return cluster.Nodevet(t, append([]string{"explain"}, subject...)...) }, exit, phrase))
	}

	repair := node.FillDisk(t)
	node.AwaitTaint(t, "node.kubernetes.io/disk-pressure", true)
	cluster.Apply(t, manifest("Pod", "agent", ""))
	explains(1, "/var/lib", "pod", "app")
	repair()

	node.Stop(t, lab.Kubelet)
	explains(0, "nodevet's agent says", "node", "w1")
}
