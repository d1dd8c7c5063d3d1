//go:build e2e && vm && linux

package usage_test

import (
	"fmt"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// The VM has what a boxed node lacks: cgroup v2, the systemd driver, units and limits of its own.
func TestVMConsumers(t *testing.T) {
	cluster := lab.Start(t)
	n := node{cluster.AddVM(t, "vm"), cluster}
	unit := func(t *testing.T, name, script string) {
		t.Helper()
		n.WriteFile(t, "/lab/"+name, script)
		n.Fault(t, "systemd-run --unit "+name+" bash /lab/"+name, "systemctl stop "+name)
	}

	t.Run("a pod that holds memory, after another was killed for it", func(t *testing.T) {
		cluster.Kubectl(t, "run", "greedy", "--image", lab.Busybox, "--restart", "Never", "--override-type", "strategic", "--overrides",
			`{"spec": {"containers": [{"name": "greedy", "resources": {"limits": {"memory": "30Mi"}}}]}}`,
			"--command", "--", "sh", "-c", "sleep 10; exec dd if=/dev/zero of=/dev/null bs=100M count=1")
		cluster.Kubectl(t, "wait", "pod/greedy", "--for", "jsonpath={.status.phase}=Failed", "--timeout", lab.Timeout.String())
		n.run(t, "hungry", critical, fmt.Sprintf("dd if=/dev/zero bs=%sM count=1 | sleep 3600", mebibytes(n.excess(t, health.MemoryAvailable, 0.7))))
		n.awaitCheck(t, health.MemoryAvailable, health.Fail, "largest: pod default/hungry (", ".service (", "OOM-killed in the last hour: default/greedy")
	})
	t.Run("a unit that holds a deleted file", func(t *testing.T) {
		unit(t, "holder", fmt.Sprintf("exec 3>/var/log/old; fallocate -l %d /var/log/old; rm /var/log/old; exec sleep 3600", n.excess(t, health.NodeFSAvailable, 0.7)))
		n.awaitCheck(t, health.NodeFSAvailable, health.Fail, "largest: holder.service (", "deleted file /var/log/old, held open by sleep[")
	})
	t.Run("a unit that does not reap", func(t *testing.T) {
		unit(t, "careless", fmt.Sprintf("mkfifo /run/gate; exec 3<>/run/gate; for ((i = 0; i < %d; i++)); do read -rn1 <&3 & done; "+
			"{ sleep 5; yes | head -c 2000 >&3; } & exec sleep 3600", n.excess(t, health.PIDAvailable, 1.3)))
		n.awaitCheck(t, health.PIDAvailable, health.Warn, "largest: careless.service (", "as zombies that sleep[")
	})
	t.Run("a unit that takes every inotify instance", func(t *testing.T) {
		n.Sh(t, "sysctl fs.inotify.max_user_instances=50")
		unit(t, "watcher", "for i in {1..50}; do tail -f /etc/passwd >/dev/null & done; wait")
		n.awaitCheck(t, "limits.inotify", health.Fail, "largest: watcher.service (")
	})
	t.Run("a full tmpfs", func(t *testing.T) {
		// FillMemory goes further, and the VM then thrashes: the kubelet's formula leaves out the kernel's own memory.
		n.Fault(t, fmt.Sprintf("mkdir /run/filler; mount -t tmpfs -o size=100%% filler /run/filler; fallocate -l %d /run/filler/a",
			n.excess(t, health.MemoryAvailable, 0.9)), "umount /run/filler")
		n.awaitCheck(t, health.MemoryAvailable, health.Fail, "tmpfs /run/filler (", " in tmpfs)")
	})
}
