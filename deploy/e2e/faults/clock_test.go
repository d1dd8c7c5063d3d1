//go:build e2e && vm && linux

package faults

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// TestVMClockSteps needs a kernel of its own: a boxed node shares this machine's clock.
func TestVMClockSteps(t *testing.T) {
	r := rig.Start(t)
	node := r.AddVM(t, "clock")
	history := r.Follow(t, node.Name)
	node.WriteFile(t, "/lab/agent.kubeconfig", r.KubeconfigFor(rig.APIServer, r.AgentIdentity(t, "agent").User()))
	// The lab's certificates are minutes old, so the kubelet's would rightly be not yet valid after a step back.
	node.WriteFile(t, "/lab/agent.yaml", "{apiVersion: nodevet/v1, skip: [kubelet.certificate], intervals: {heartbeat: 5s}}")
	node.Sh(t, "systemd-run --unit nodevet "+node.Install(t)+" agent --kubeconfig /lab/agent.kubeconfig --config /lab/agent.yaml")
	history.AwaitHealthy(t)
	repair := node.FillDisk(t)
	raised := history.Await(t, rig.DiskProblem, corev1.ConditionTrue)

	for _, step := range []time.Duration{2 * time.Hour, -4 * time.Hour} {
		before := node.Condition(t, rig.DiskProblem).LastHeartbeatTime
		node.Sh(t, fmt.Sprintf(`date --set="%+d seconds"`, int(step.Seconds())))
		lab.Eventually(t, lab.Timeout, func() error {
			if moved := node.Condition(t, rig.DiskProblem).LastHeartbeatTime.Sub(before.Time); (moved - step).Abs() > time.Hour {
				return fmt.Errorf("the heartbeat has moved by %s after a step of %s", moved, step)
			}
			return nil
		})
		lab.Consistently(t, 25*time.Second, func() error {
			if changes := history.Since(raised.Seen, rig.Watched()...); len(changes) > 0 {
				return fmt.Errorf("a step of %s changed conditions: %v", step, changes)
			}
			_, err := node.GetLocal(t, "/healthz")
			return err
		})
	}
	// Holds must still run out, two hours before they began.
	repair()
	history.Await(t, rig.DiskProblem, corev1.ConditionFalse)
}
