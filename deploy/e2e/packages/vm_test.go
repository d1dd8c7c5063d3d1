//go:build e2e && vm && linux

package packages

import (
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

func TestVMRunsTheDebUnderSystemd(t *testing.T) {
	out, node := dist(t, "linux_amd64"), lab.Start(t).AddVM(t, "w1")
	const mainPID = "systemctl show nodevet --property MainPID --value"
	installDeb(t, node, out)
	if pid := node.Sh(t, mainPID); pid != "0\n" {
		t.Errorf("installing started the service, as process %s", pid)
	}
	first := node.Sh(t, "systemctl enable --now nodevet; "+mainPID)
	awaitMetrics(t, node)

	installDeb(t, node, out)
	awaitMetrics(t, node)
	if node.Sh(t, mainPID) == first {
		t.Error("an upgrade left the old program running")
	}
	if left := node.Sh(t, "dpkg --remove nodevet >&2; pgrep -x nodevet-agent || find /etc/systemd -name 'nodevet*'"); left != "" {
		t.Errorf("removing the package left %s", left)
	}
}
