//go:build e2e && vm && linux

package harmless

import (
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

func TestVMUnderSystemd(t *testing.T) {
	n := node{lab.Start(t).AddVM(t, "w1")}
	t.Run("an automount is not mounted", n.automount)
	t.Run("a stopped daemon stays stopped", n.stoppedDaemon)
}

func (n node) automount(t *testing.T) {
	n.Fault(t, "systemd-mount --automount=yes --type=tmpfs tmpfs /var/snap", "systemctl stop var-snap.automount")
	n.Nodevet(t, "check")
	n.Nodevet(t, "preflight", "--profile", "microk8s")
	if n.Exec(t, "systemctl", "is-active", "var-snap.mount").Exit == 0 {
		t.Fatal("looking has mounted /var/snap")
	}
	n.Sh(t, "ls /var/snap; systemctl is-active var-snap.mount")
}

// stoppedDaemon has a proxy to containerd, under cri-dockerd's names, for a daemon with a socket unit.
func (n node) stoppedDaemon(t *testing.T) {
	n.Stop(t, lab.Kubelet)
	n.WriteFile(t, "/etc/systemd/system/cri-docker.socket", "[Socket]\nListenStream=/run/cri-dockerd.sock\n")
	n.WriteFile(t, "/etc/systemd/system/cri-docker.service", "[Service]\nExecStart=/usr/local/bin/cri-dockerd /run/containerd/containerd.sock\n")
	n.Sh(t, "cp /lib/systemd/systemd-socket-proxyd /usr/local/bin/cri-dockerd; systemctl daemon-reload; systemctl start cri-docker.socket cri-docker")
	n.Fault(t, n.Install(t)+" service install --cri-endpoint unix:///var/run/cri-dockerd.sock", n.Install(t)+" service uninstall")
	await := func(status health.Status) {
		t.Helper()
		lab.Eventually(t, lab.Timeout, func() error {
			return n.Exec(t, "sh", "-c", `busybox wget -qO- 127.0.0.1:20260/metrics | grep -F "$0"`,
				`{check="runtime.health",status="`+string(status)+`"} 1`).Err()
		})
	}
	await(health.Pass)
	n.Sh(t, "systemctl stop cri-docker")
	await(health.Skip)
	if state := strings.TrimSpace(n.Exec(t, "systemctl", "is-active", "cri-docker").Stdout); state != "inactive" {
		t.Errorf("after `systemctl stop`, the daemon is %s", state)
	}
	n.Sh(t, "systemctl start cri-docker")
	await(health.Pass)
}
