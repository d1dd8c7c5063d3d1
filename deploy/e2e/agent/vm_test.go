//go:build e2e && vm && linux

package agent

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

// startAtBoot is what the lab leaves out, and without which the node is rightly unsafe to reboot.
const startAtBoot = "systemctl add-wants multi-user.target kubelet containerd"

// TestVMDaemonSet is the proof on cgroup v2 and systemd, with a kernel that is the node's own.
func TestVMDaemonSet(t *testing.T) {
	l := lab.Start(t)
	node := l.AddVM(t, "vm")
	node.Sh(t, startAtBoot)
	l.DeployAgent(t)
	awaitHealthy(t, node)
	t.Run("figures agree with the kubelet", func(t *testing.T) { testFiguresAgree(t, l, node) })

	t.Run("a restart loop is told from a stop", func(t *testing.T) {
		repair := node.Fault(t,
			`mkdir -p /run/systemd/system/kubelet.service.d
			printf '[Service]\nExecStart=\nExecStart=false\nRestartSec=3\n' >/run/systemd/system/kubelet.service.d/loop.conf
			systemctl daemon-reload; systemctl restart kubelet`,
			"rm -r /run/systemd/system/kubelet.service.d; systemctl daemon-reload; systemctl restart kubelet")
		t.Log(node.AwaitCondition(t, "HostKubeletProblem", corev1.ConditionTrue, "restarting in a loop", "status 1").Message)
		repair()
		awaitHealthy(t, node)
	})

	t.Run("a filesystem gone read-only", func(t *testing.T) {
		// The kernel's own answer to a disk error, which works while files are open for writing.
		node.Sh(t, "echo u >/proc/sysrq-trigger")
		t.Log(node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, "read-only").Message)
	})
}
