//go:build e2e && vm && linux

package reboot_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

const slowBoot = 15 * time.Minute

// leaveEmergency stands in for whoever would go to the console: it takes the bad line out, and boots again.
const leaveEmergency = `[Unit]
DefaultDependencies=no
[Service]
Type=oneshot
ExecStart=sh -c 'touch /lab/was-in-emergency; sed -i /LABEL=gone/d /etc/fstab; sync; systemctl reboot --force --force'
`

// reboot returns the id of the new boot, once its services have been started.
func reboot(t *testing.T, node *lab.Node) (id string) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := node.Sh(t, bootID)
	node.Exec(t, "systemctl", "reboot")
	lab.Eventually(t, slowBoot, func() error {
		result := node.Exec(t, "sh", "-ec", "systemctl -q is-active multi-user.target; "+bootID)
		if id = result.Stdout; id == before {
			return errors.New("it has not gone down")
		}
		return result.Err()
	})
	return strings.TrimSpace(id)
}

func TestOnAVMWhatIsForeseenHappens(t *testing.T) {
	cluster := lab.Start(t)
	node := cluster.AddVM(t, "v1")
	wantFailures(t, ask(t, node, "reboot"), map[health.ID]string{"boot.services": "kubelet and containerd"})

	node.WriteFile(t, "/etc/systemd/system/leave-emergency.service", leaveEmergency)
	node.Sh(t, `systemctl add-wants multi-user.target kubelet containerd; systemctl add-wants emergency.target leave-emergency
		cd /lab; mkdir kept /run/certs; cp kubelet.yaml containerd.toml kept; cp ca.crt /run/certs
		sed -i s,/lab/ca.crt,/run/certs/ca.crt, kubelet.yaml
		sed -i s/io.containerd.grpc.v1.cri/cri/ containerd.toml
		echo 'LABEL=gone /data ext4 x-systemd.device-timeout=5s 0 2' >>/etc/fstab
		echo 1 >/proc/sys/net/ipv4/ip_forward; echo net.ipv4.ip_forward=0 >/etc/sysctl.d/99-hardening.conf`)
	wantFailures(t, ask(t, node, "reboot"), map[health.ID]string{
		"reboot.storage": "/run/certs/ca.crt", "reboot.runtime": "short plugin name", "reboot.fstab": "emergency shell", "boot.sysctls": "99-hardening.conf",
	})
	reboot(t, node)
	for _, happened := range []string{
		"test -f /lab/was-in-emergency",
		"journalctl -b -u kubelet | grep -q 'client CA file /run/certs/ca.crt'",
		"journalctl -b -u containerd | grep -q 'invalid plugin key'",
		"grep -qx 0 /proc/sys/net/ipv4/ip_forward",
	} {
		lab.Eventually(t, lab.Timeout, func() error { return node.Exec(t, "sh", "-c", happened).Err() })
	}

	node.Sh(t, "cd /lab; cp kept/* .; rm /etc/sysctl.d/99-hardening.conf")
	wantFailures(t, ask(t, node, "reboot"), nil)
	node.Sh(t, "echo 7 >/proc/sys/net/ipv4/tcp_retries2; cd /lab; "+node.Install(t)+" service install --kubeconfig kubelet.kubeconfig")
	lab.Eventually(t, slowBoot, func() error {
		if stored, _ := findings.FromNode(node.Object(t)); stored == nil || stored.Description == "" {
			return errors.New("the agent has not described its host")
		}
		return nil
	})
	id := reboot(t, node)
	lab.Eventually(t, slowBoot, func() error {
		if node.Object(t).Status.NodeInfo.BootID != id || node.Condition(t, corev1.NodeReady).Status != corev1.ConditionTrue {
			return fmt.Errorf("the Node is not Ready in the boot %s", id)
		}
		return nil
	})
	wantFailures(t, ask(t, node, "reboot"), nil)
	lab.Eventually(t, slowBoot, func() error {
		got := cluster.Nodevet(t, "timeline", node.Name)
		if !strings.Contains(got.Stdout, "the host booted after a clean shutdown") || !strings.Contains(got.Stdout, "tcp_retries2 changed from 7 to 15") {
			return fmt.Errorf("the timeline lacks the reboot, or the setting that it undid: %s", got)
		}
		return nil
	})
}
