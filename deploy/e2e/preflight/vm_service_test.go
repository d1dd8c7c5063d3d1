//go:build e2e && vm && linux

package preflight_test

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

func testService(t *testing.T, cluster *lab.Lab, node *lab.Node) {
	const install = "cd /lab; nodevet service install --kubeconfig kubelet.kubeconfig"
	t.Log(node.Sh(t, install))
	node.AwaitCondition(t, "HostKubeletProblem", corev1.ConditionFalse)
	node.AwaitCondition(t, "HostPreconditionProblem", corev1.ConditionFalse)
	if status, err := node.GetLocal(t, "/status"); err != nil || strings.Contains(status, `"fail"`) || strings.Contains(status, `"unknown"`) {
		t.Errorf("inside its sandbox the agent reports %v\n%s", err, status)
	}
	if got := node.Sh(t, "cat /proc/$(systemctl show -P MainPID nodevet)/oom_score_adj"); got != "-997\n" {
		t.Errorf("oom_score_adj = %q", got)
	}

	// Swap that was only switched off comes back with the host, and the kubelet does not.
	boot := node.Sh(t, `
		fallocate -l 16M /swap.img; chmod 600 /swap.img; mkswap /swap.img >&2; echo '/swap.img none swap sw 0 0' >>/etc/fstab
		sed -i 's/failSwapOn: false/failSwapOn: true/' /lab/kubelet.yaml
		systemctl add-wants multi-user.target kubelet containerd
		cat /proc/sys/kernel/random/boot_id; systemd-run --on-active=1 systemctl reboot`)
	lab.Eventually(t, 2*lab.Timeout, func() error {
		now := node.Exec(t, "cat", "/proc/sys/kernel/random/boot_id")
		if now.Stdout == boot {
			return errors.New("the VM has not rebooted")
		}
		return now.Err()
	})
	// The cause raises the one alarm, and the kubelet's condition points at it.
	t.Log(node.AwaitCondition(t, "HostKubeletProblem", corev1.ConditionUnknown, "swap is on (/swap.img) and failSwapOn is set").Message)
	node.AwaitCondition(t, "HostPreconditionProblem", corev1.ConditionTrue, "swap is on")
	node.Sh(t, "swapoff -a; sed -i /swap.img/d /etc/fstab; rm /swap.img; systemctl restart kubelet")
	node.AwaitCondition(t, "HostKubeletProblem", corev1.ConditionFalse)
	cluster.Kubectl(t, "wait", "--for", "condition=Ready", "--timeout", lab.Timeout.String(), "node/"+node.Name)

	node.Sh(t, "systemctl kill --signal STOP nodevet")
	lab.Eventually(t, lab.Timeout, func() error {
		return node.Exec(t, "bash", "-ec", "sleep 10; journalctl -b -u nodevet | grep -q 'Watchdog timeout'; systemctl is-active nodevet").Err()
	})

	got := node.Sh(t, install+" >&2; nodevet service uninstall; nodevet service uninstall; find /etc/systemd -name 'nodevet*'; pgrep nodevet || :")
	if got != "The nodevet service is stopped and removed.\nThe nodevet service is not installed.\n" {
		t.Errorf("uninstalling printed:\n%s", got)
	}
}
