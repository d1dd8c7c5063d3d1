//go:build e2e && linux

// Package harmless shows on a real node that looking starts nothing, mounts nothing, hangs on nothing and uses up nothing.
package harmless

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

type node struct{ *lab.Node }

func TestLookingDoesNoHarm(t *testing.T) {
	// The disk is large for the sake of its inodes.
	cluster := lab.Start(t, lab.DiskMiB(4096))
	n := node{cluster.AddNode(t, "w1")}
	t.Run("an idle Docker is not started", n.idleDocker)
	t.Run("leftover sockets are passed over", n.leftoverSockets)
	t.Run("scans leave the memory headroom", n.scans)
	t.Run("a hung kubelet directory is reported", n.hungDirectory)
}

// result runs a command that prints a report, and returns one check's result.
func (n node) result(t *testing.T, id health.ID, command ...string) health.Result {
	t.Helper()
	var report health.Report
	n.Exec(t, append(command, "--only", string(id), "-o", "json")...).JSON(t, &report)
	return report.Checks[0]
}

func (n node) idleDocker(t *testing.T) {
	binary := n.Install(t)
	n.Fault(t, `setsid systemd-socket-activate -l /run/docker.sock dockerd -H fd:// --iptables=false --bridge=none \
		--containerd /run/containerd/containerd.sock </dev/null &>/lab/dockerd.log & echo $! >/run/activator
		until [[ -S /run/docker.sock ]]; do sleep 0.1; done`,
		`kill $(</run/activator); while [[ -e /proc/$(</run/activator)/exe ]]; do sleep 0.1; done; rm -f /run/docker.sock`)
	expect := func(want health.Status) {
		t.Helper()
		for _, command := range [][]string{{binary, "check"}, {binary, "preflight"}, {"setpriv", "--bounding-set", "-all", binary, "check"}} {
			if got := n.result(t, health.DockerEngine, command...); got.Status != want {
				t.Errorf("%q: want %s, got %+v", command, want, got)
			}
		}
	}
	expect(health.Skip)
	n.Nodevet(t, "check")
	n.Nodevet(t, "preflight")
	if holder := n.Sh(t, "cat /proc/$(</run/activator)/comm"); strings.Contains(holder, "dockerd") {
		t.Fatal("looking has started Docker")
	}
	n.Sh(t, "docker version")
	expect(health.Pass)
}

func (n node) leftoverSockets(t *testing.T) {
	binary := n.Install(t)
	repair := n.Fault(t, `mkdir -p /run/crio; setsid socat UNIX-LISTEN:/run/crio/crio.sock,fork /dev/null </dev/null &>/dev/null & echo $! >/run/crio/pid
		until [[ -S /run/crio/crio.sock ]]; do sleep 0.1; done`, `kill -KILL $(</run/crio/pid); while [[ -e /proc/$(</run/crio/pid)/exe ]]; do sleep 0.1; done`)
	n.Fault(t, `sed -i 's/^containerRuntimeEndpoint/#&/' /lab/kubelet.yaml`, `sed -i 's/^#containerRuntimeEndpoint/containerRuntimeEndpoint/' /lab/kubelet.yaml; rm -r /run/crio`)
	if got := n.result(t, health.RuntimeHealth, binary, "preflight", "--profile", "kubeadm"); got.Reason != "SeveralRuntimes" {
		t.Errorf("with two live sockets: %+v", got)
	}
	repair()
	for _, command := range []string{"preflight", "check"} {
		if got := n.result(t, health.RuntimeHealth, binary, command, "--profile", "kubeadm"); got.Status != health.Pass || got.Facts.Name != "containerd" {
			t.Errorf("%s beside a dead socket: %+v", command, got)
		}
	}
}

func (n node) availableMiB(t *testing.T) int64 {
	t.Helper()
	return n.result(t, health.MemoryAvailable, n.Install(t), "check").Facts.Available >> 20
}

// scans has more files than the node has memory to cache: 200,000 take about 260 MiB.
func (n node) scans(t *testing.T) {
	const files, threshold, start = 200_000, 200, 420
	n.Sh(t, fmt.Sprintf(`mkdir /var/lib/many; cd /var/lib/many; seq %d | xargs touch; sync -f .
		echo 0 >/sys/fs/cgroup/memory/memory.force_empty`, files))
	n.Fault(t, "mkdir /run/ballast; mount -t tmpfs ballast /run/ballast; fallocate -l "+strconv.FormatInt(n.availableMiB(t)-start, 10)+"M /run/ballast/file",
		"umount /run/ballast")
	n.WriteFile(t, "/lab/warn.yaml", "apiVersion: nodevet/v1\nwarningMargins: {nodefs.available: 100%, nodefs.inodesFree: 100%}\n")
	check := []string{n.Install(t), "check", "--config", "/lab/warn.yaml"}
	for range 6 {
		if got := n.result(t, health.NodeFSAvailable, check...); got.Facts.Usage == nil || got.Facts.Usage.Incomplete == "" {
			t.Fatalf("want a scan that stops early, got %+v", got)
		}
		t.Log(n.result(t, health.NodeFSInodesFree, check...).Message)
		available := n.availableMiB(t)
		if t.Logf("%d MiB are available", available); available < (start+threshold)/2 {
			t.Fatal("the scans have taken over half of the headroom")
		}
	}
}

func (n node) hungDirectory(t *testing.T) {
	binary := n.Install(t)
	// A FUSE mount whose server never answers.
	repair := n.Fault(t, `[[ -e /dev/fuse ]] || mknod /dev/fuse c 10 229; exec 7<>/dev/fuse
		mount -cin -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 hung /var/lib/kubelet
		setsid sleep 3600 </dev/null &>/dev/null & echo $! >/run/server`, `kill $(</run/server); sleep 1; umount -cl /var/lib/kubelet`)
	agent := lab.Background(t, n.Command(binary, "agent", "--kubeconfig", "/lab/kubelet.kubeconfig"))
	began := time.Now()
	got := n.result(t, health.NodeFSAvailable, "timeout", "-s", "KILL", "60", binary, "check")
	if t.Logf("after %s: %s", time.Since(began), got.Message); got.Status != health.Fail || got.Reason != "FilesystemHung" {
		t.Errorf("got %+v", got)
	}
	n.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, "/var/lib/kubelet", "hung")
	// This command has no deadline of its own, so only a signal can end it.
	const killed = 137
	if got := n.Exec(t, "timeout", "--preserve-status", "--kill-after", "60", "2", binary, "explain", "node", "w1", "-f", "/var/lib/kubelet"); got.Exit == killed {
		t.Errorf("a blocked command ignores SIGTERM: %s", got)
	}
	repair()
	n.AwaitCondition(t, "HostDiskProblem", corev1.ConditionFalse)
	agent.Stop()
}
