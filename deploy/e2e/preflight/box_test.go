//go:build e2e && linux

package preflight_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

func TestOnABoxedNode(t *testing.T) {
	cluster := lab.Start(t)
	node := cluster.AddNode(t, "w1")
	server := serverOf(t, node)
	run := func(t *testing.T, args ...string) health.Report {
		t.Helper()
		return reportOf(t, node.Nodevet(t, append(args, "-o", "json")...))
	}

	t.Run("a node that runs pods has no failure", func(t *testing.T) {
		wantNoAlarm(t, node.Nodevet(t, "check", "-o", "json"))
		runPod(t, cluster)
		want(t, wantNoAlarm(t, node.Nodevet(t, "check", "-o", "json")), "node.name", health.Pass, "w1")
		want(t, wantNoAlarm(t, node.Nodevet(t, "preflight", "-o", "json")), "join.state", health.Warn, "already joined")
	})

	t.Run("forwarding off fails once there are pods", func(t *testing.T) {
		node.Sh(t, "echo 0 >/proc/sys/net/ipv4/ip_forward")
		defer node.Sh(t, "echo 1 >/proc/sys/net/ipv4/ip_forward")
		want(t, run(t, "check"), "kernel.forwarding", health.Fail, "cut off")
	})

	t.Run("the real API server is reached without credentials", func(t *testing.T) {
		report := run(t, "preflight", "--server", server, "--server-ca", "/lab/ca.crt", "--kubelet-version", "1.20.0")
		want(t, report, "server.connection", health.Pass, "Kubernetes v1.")
		want(t, report, "server.tls", health.Pass, "verifies")
		want(t, report, "server.clock", health.Pass)
		want(t, report, "server.version", health.Fail, "1.20.0")
		want(t, run(t, "preflight", "--server", server, "--server-ca", "/lab/kubelet.crt"), "server.tls", health.Fail, "does not verify")
	})

	t.Run("a changed host name is caught before the kubelet restarts", func(t *testing.T) {
		node.Sh(t, "hostname renamed")
		defer node.Sh(t, "hostname w1")
		want(t, run(t, "check"), "node.name", health.Fail, "renamed", "w1")
	})

	t.Run("a taken port names its holder", func(t *testing.T) {
		node.Sh(t, "svc stop kubelet")
		wantNoAlarm(t, node.Nodevet(t, "preflight", "-o", "json"))
		lab.Background(t, node.Command("busybox", "httpd", "-f", "-p", "10250", "-h", "/run"))
		lab.Eventually(t, lab.Timeout, func() error {
			return node.Exec(t, "grep", "-qs", ":280A 0*:0000 0A", "/proc/net/tcp", "/proc/net/tcp6").Err()
		})
		want(t, run(t, "preflight"), "network.ports", health.Fail, "10250", "busybox (pid")
	})

	t.Run("the running containerd's cgroup driver is held to kubeadm's", func(t *testing.T) {
		got := want(t, run(t, "preflight", "--profile", "kubeadm"), "cgroup.driver", health.Warn)
		if got.Facts.Found != "cgroupfs" || got.Facts.Wanted != "systemd" {
			t.Errorf("facts = %+v", got.Facts)
		}
	})
}

// BenchmarkAgainstKubeadm times both on one node that has not joined, in turns.
func BenchmarkAgainstKubeadm(b *testing.B) {
	node := lab.Start(b).AddNode(b, "w1")
	prepareKubeadm(b, node)
	node.Sh(b, "svc stop kubelet; echo 1 >/proc/sys/net/ipv4/ip_forward")
	commands := []string{node.Install(b) + " preflight --profile kubeadm", kubeadmPreflight}
	microseconds := func(command string) float64 {
		// The time is taken on the node, to leave out the cost of getting there.
		script := fmt.Sprintf(`s=${EPOCHREALTIME/.}; %s >/run/output 2>&1 || :; echo $((${EPOCHREALTIME/.} - s)); grep -q 'checks' /run/output`, command)
		taken, err := strconv.ParseFloat(strings.TrimSpace(node.Sh(b, script)), 64)
		if err != nil {
			b.Fatal(err)
		}
		return taken
	}
	microseconds(commands[0])
	microseconds(commands[1])
	var ours, theirs float64
	for b.Loop() {
		ours, theirs = ours+microseconds(commands[0]), theirs+microseconds(commands[1])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours/1000/float64(b.N), "nodevet-ms")
	b.ReportMetric(theirs/1000/float64(b.N), "kubeadm-ms")
	b.ReportMetric(ours/theirs, "ratio")
}
