//go:build e2e && long && linux

package causes

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// While pods start, the kernel takes seconds to print the mount table.
func TestABurstOfPodsOnBusyCPUsIsNoFault(t *testing.T) {
	r := rig.Start(t)
	p := patient{r.AddNode(t, "w1", lab.MemoryMiB(6144), lab.DiskMiB(4096), "NODE_PIDS=8000"), r}
	agent := r.StartAgent(t, p.Node, rig.Settings{})
	history := r.Follow(t, p.Name)
	fit := history.Await(t, conditions.Unfit, corev1.ConditionFalse)
	for range 2 {
		rig.Launch(t, p.Node, "sh", "-c", "while :; do :; done")
	}
	names := make([]string, 100)
	for i := range names {
		names[i] = fmt.Sprint("burst-", i)
	}
	p.run(t, names...)
	r.Kubectl(t, "wait", "--for=condition=Ready", "--timeout=10m", "pods", "--all")
	if changes := history.Since(fit.Seen, conditions.Unfit, rig.DiskProblem); len(changes) > 0 || strings.Contains(agent.Log(t), "DockerDown") {
		t.Errorf("the burst gave %v, and the agent said:\n%s", changes, agent.Log(t))
	}
}
