//go:build e2e && vm && linux

package causes

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

// TestVMStarvation sets limits of cgroup v2 through systemd, and lifts each as the DaemonSet's agent advises.
func TestVMStarvation(t *testing.T) {
	r := &rig.Rig{Lab: lab.Start(t)}
	p := patient{r.AddVM(t, "vm"), r}
	r.DeployAgent(t)
	p.Sh(t, "until (($(cut -d. -f1 /proc/uptime) > 120)); do sleep 1; done")
	const containerd, kubelet = "/sys/fs/cgroup/system.slice/containerd.service/", "/sys/fs/cgroup/system.slice/kubelet.service/"
	for _, c := range []struct {
		name, limit, reason, file string
	}{
		{"quota", "containerd CPUQuota=1%", "CPUThrottled", containerd + "cpu.max"},
		{"disk", "containerd 'IOWriteIOPSMax=/dev/vda 2'", "DiskThrottled", containerd + "io.max"},
		{"memory", "kubelet MemoryHigh=8M", "MemoryThrottled", kubelet + "memory.high"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p.AwaitCondition(t, starvationProblem, corev1.ConditionFalse)
			fit := p.AwaitCondition(t, conditions.Unfit, corev1.ConditionFalse)
			p.Sh(t, "systemctl set-property --runtime "+c.limit)
			began := time.Now()
			p.run(t, c.name)
			got := p.AwaitCondition(t, starvationProblem, corev1.ConditionTrue, c.file)
			t.Logf("after %s: %s", time.Since(began).Round(time.Second), got.Message)
			if got.Reason != c.reason {
				t.Errorf("the reason is %s, want %s", got.Reason, c.reason)
			}
			p.Sh(t, group(t, health.Result{Remedy: got.Message}, "`(systemctl set-property [^`]+)`"))
			p.awaitRunning(t, c.name)
			if now := p.Condition(t, conditions.Unfit); !now.LastTransitionTime.Equal(&fit.LastTransitionTime) {
				t.Errorf("a starved node was called unfit: %+v", now)
			}
		})
	}

	t.Run("a pod that its own limit throttles", func(t *testing.T) {
		before := p.AwaitCondition(t, starvationProblem, corev1.ConditionFalse)
		r.Apply(t, p.pod("limited", "command: [sh, -c, 'while :; do :; done'], resources: {limits: {cpu: 50m}}", ""))
		p.awaitRunning(t, "limited")
		time.Sleep(45 * time.Second)
		if now := p.Condition(t, starvationProblem); !now.LastTransitionTime.Equal(&before.LastTransitionTime) {
			t.Errorf("it became %+v", now)
		}
	})
	if log := p.Sh(t, "cat /var/log/pods/nodevet_nodevet-*/nodevet/*.log"); strings.Contains(log, "Hung message=") {
		t.Errorf("a starved daemon was called hung:\n%s", log)
	}
}
