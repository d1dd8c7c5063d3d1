//go:build e2e && linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

// crasher is how to kill a daemon, start it, and tell that it answers.
type crasher struct{ pidFile, start, answers string }

var (
	containerd = crasher{"/run/containerd.pid", "svc start containerd", "ctr --connect-timeout 1s version"}
	kubelet    = crasher{"/run/kubelet.pid", "svc start kubelet", "busybox wget -qO- http://127.0.0.1:10248/healthz"}
	dockerd    = crasher{
		"/run/docker.pid", "rm -f /run/docker.pid; setsid dockerd --iptables=false --bridge=none </dev/null >>/lab/dockerd.log 2>&1 &", "docker version",
	}
)

func (c crasher) run(t *testing.T, node *lab.Node) {
	t.Helper()
	node.Sh(t, fmt.Sprintf("%s\nuntil %s >/dev/null 2>&1; do sleep 0.2; done; sleep 2", c.start, c.answers))
}

func (c crasher) crash(t *testing.T, node *lab.Node) {
	t.Helper()
	// On a busy machine the agent may need a moment to find the new process. Its pidfd shows that it has.
	lab.Eventually(t, lab.Timeout, func() error {
		if found := node.Exec(t, "bash", "-c", `grep -qsx "Pid:.$(cat $0)" /proc/$(pgrep -nx nodevet-agent)/fdinfo/*`, c.pidFile); found.Exit != 0 {
			return fmt.Errorf("the agent does not wait on the process in %s", c.pidFile)
		}
		return nil
	})
	node.Sh(t, fmt.Sprintf("pid=$(cat %s); kill -9 $pid; while [ -e /proc/$pid ]; do sleep 0.1; done", c.pidFile))
	c.run(t, node)
}

// awaitCount waits until the annotation counts so many occurrences of a reason.
func (s *fixture) awaitCount(t *testing.T, reason health.Reason, want int) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		found, err := findings.FromNode(s.node.Object(t))
		if found == nil || found.OccurrenceTotals[reason] != want {
			return fmt.Errorf("want %d of %s in %+v (%w)", want, reason, found, err)
		}
		return nil
	})
}

func oneCrash(t *testing.T, s *fixture) {
	// However slowly a busy machine starts the daemon, that is no outage.
	s.agent = s.StartAgent(t, s.node, rig.Settings{Config: "holds: {daemon: 30s}"})
	s.agent.AwaitHealthy(t)
	s.node.Sh(t, "svc stop containerd")
	containerd.run(t, s.node)
	start := time.Now()
	containerd.crash(t, s.node)
	s.awaitCount(t, "RuntimeCrashed", 1)
	s.requireNeverTrue(t, start, rig.Watched()...)
	for _, command := range [][]string{{"events", "--for", "node/" + s.node.Name}, {"describe", "node", s.node.Name}} {
		s.awaitOutput(t, func() string { return s.Kubectl(t, command...) }, "RuntimeCrashed", "was killed by SIGKILL")
	}
}

// crashLoop restarts the agent halfway, which must lose neither the loop nor the count.
func (s *fixture) crashLoop(t *testing.T, daemon crasher, config string, kind corev1.NodeConditionType, name string) {
	t.Helper()
	s.agent = s.StartAgent(t, s.node, rig.Settings{Config: config + "intervals: {steady: 2s}\nholds: {recover: 1s}"})
	s.agent.AwaitHealthy(t)
	before, _ := findings.FromNode(s.node.Object(t))
	crashed := health.Reason(name + "Crashed")
	for range 4 {
		daemon.crash(t, s.node)
	}
	s.node.AwaitCondition(t, kind, corev1.ConditionTrue, "is restarting in a loop", "was killed by SIGKILL")
	raised := s.history.Await(t, kind, corev1.ConditionTrue)
	s.awaitCount(t, crashed, before.OccurrenceTotals[crashed]+4)
	s.agent.Kill(t)
	s.agent = s.agent.Another(t)
	s.agent.AwaitMetric(t, "nodevet_publish_writes_total", true)
	daemon.crash(t, s.node)
	s.awaitCount(t, crashed, before.OccurrenceTotals[crashed]+5)
	s.requireUnchanged(t, raised.Seen, kind)
	if got := s.node.Condition(t, kind); got.Reason != name+"Restarting" {
		t.Errorf("got %+v", got)
	}
	s.history.Await(t, kind, corev1.ConditionFalse)
	s.awaitOutput(t, func() string { return s.Nodevet(t, "explain", "node", s.node.Name).OK(t) }, string(crashed), "restarting in a loop")
}

func runtimeCrashLoop(t *testing.T, s *fixture) {
	s.crashLoop(t, containerd, "", rig.RuntimeProblem, "Runtime")
}

func kubeletCrashLoop(t *testing.T, s *fixture) {
	s.crashLoop(t, kubelet, "", rig.KubeletProblem, "Kubelet")
}

func dockerCrashLoop(t *testing.T, s *fixture) {
	dockerd.run(t, s.node)
	s.crashLoop(t, dockerd, "dockerHost: unix:///run/docker.sock\n", rig.RuntimeProblem, "Docker")
}

// awaitOutput waits until a command prints all the phrases, however it wraps its lines.
func (s *fixture) awaitOutput(t *testing.T, run func() string, phrases ...string) {
	t.Helper()
	var printed string
	lab.Eventually(t, lab.Timeout, func() error {
		printed = run()
		flat := strings.Join(strings.Fields(printed), " ")
		if slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(flat, phrase) }) {
			return fmt.Errorf("want %q in:\n%s", phrases, printed)
		}
		return nil
	})
	t.Log(printed)
}
