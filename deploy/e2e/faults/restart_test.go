//go:build e2e && linux

package faults

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const flagProblem corev1.NodeConditionType = "FlagProblem"

// flagChecks fail while a file exists, and count the lines of a log. Nothing else on the machine bears on them.
const flagChecks = rig.Hasty + `
only: [flag]
checks:
  - {id: flag.up, condition: FlagProblem, remedy: remove it, interval: 1s, holds: {fail: 0s, recover: 0s}, file: {path: /lab/flag, absent: true}}
  - {id: flag.lines, reason: Line, severity: event, remedy: read it, log: {file: /lab/flag.log, pattern: line}}
`

func (s *fixture) startBehindProxy(t *testing.T) *rig.Proxy {
	t.Helper()
	s.node.Sh(t, "rm -f /lab/flag; : >/lab/flag.log")
	proxy := s.StartProxy(t, "agent-"+s.node.Name)
	s.agent = s.StartAgent(t, s.node, rig.Settings{Config: flagChecks, Kubeconfig: proxy.Kubeconfig, KeepsState: true})
	s.agent.AwaitMetric(t, "nodevet_publish_writes_total", true)
	s.history.Await(t, flagProblem, corev1.ConditionFalse)
	return proxy
}

func (s *fixture) setFlag(t *testing.T, status corev1.ConditionStatus) {
	t.Helper()
	s.node.Sh(t, map[corev1.ConditionStatus]string{corev1.ConditionTrue: "touch /lab/flag", corev1.ConditionFalse: "rm /lab/flag"}[status])
	s.agent.AwaitBelief(t, flagProblem, status)
}

// shortFaultWhileThrottled ends within seconds of the condition's last transition, which the Node still shows.
func shortFaultWhileThrottled(t *testing.T, s *fixture) {
	proxy := s.startBehindProxy(t)
	first := s.history.Await(t, flagProblem, corev1.ConditionFalse).LastTransitionTime
	proxy.Set(rig.Throttling)
	s.setFlag(t, corev1.ConditionTrue)
	s.setFlag(t, corev1.ConditionFalse)
	t.Logf("the fault was over %s after the last transition", time.Since(first.Time))
	proxy.Set(rig.None)
	s.awaitTransition(t, flagProblem, corev1.ConditionFalse, first.Add(time.Second), time.Now())
}

func killedWhileAway(t *testing.T, s *fixture) {
	proxy, lines := s.startBehindProxy(t), 0
	before := len(s.Events(t, s.node.Name, flagProblem))
	writeLine := func() {
		lines++
		s.node.Sh(t, `echo "$(date -u +%FT%TZ) a line" >>/lab/flag.log`)
		s.awaitOutput(t, func() string {
			return s.node.Sh(t, "grep -o '\"Line\":[0-9]*' "+s.agent.StateDir+"/agent.json || true")
		}, fmt.Sprintf(`"Line":%d`, lines))
	}
	writeLine()
	s.awaitLinesTold(t, 1)

	proxy.Set(rig.Away)
	began := time.Now()
	s.setFlag(t, corev1.ConditionTrue)
	s.setFlag(t, corev1.ConditionFalse)
	s.setFlag(t, corev1.ConditionTrue)
	settled := time.Now()
	writeLine()
	s.agent.Kill(t)
	s.agent = s.agent.Another(t)
	s.agent.AwaitBelief(t, flagProblem, corev1.ConditionTrue)
	writeLine()
	proxy.Set(rig.None)

	s.awaitTransition(t, flagProblem, corev1.ConditionTrue, began, settled)
	s.awaitLinesTold(t, lines)
	s.awaitCount(t, "Line", lines)
	var reasons []string
	for _, event := range s.Events(t, s.node.Name, flagProblem)[before:] {
		reasons = append(reasons, event.Reason)
	}
	if !slices.Equal(reasons, []string{"FlagUpFailed", "FlagProblemCleared", "FlagUpFailed"}) {
		t.Errorf("the Events are %q", reasons)
	}
	s.awaitStatus(t, "flag.up failed", "times, and still fails")
}

func (s *fixture) awaitLinesTold(t *testing.T, want int) {
	t.Helper()
	lab.Eventually(t, rig.Timeout, func() error {
		var events corev1.EventList
		s.Get(t, "/api/v1/namespaces/default/events?fieldSelector=reason=Line,involvedObject.name="+s.node.Name, &events)
		if len(events.Items) != 1 || int(events.Items[0].Count) != want {
			return fmt.Errorf("want one Event with a count of %d: %+v", want, events.Items)
		}
		return nil
	})
}

func (s *fixture) awaitStatus(t *testing.T, phrases ...string) {
	t.Helper()
	s.awaitOutput(t, func() string { return s.Nodevet(t, "status", s.node.Name).Stdout }, phrases...)
}

// twoCausesSilenced is followed by `status -w` throughout.
func twoCausesSilenced(t *testing.T, s *fixture) {
	s.agent = s.StartAgent(t, s.node, rig.Settings{Config: rig.Hasty + "only: [runtime.health]"})
	s.awaitStatus(t, "is healthy")
	s.Kubectl(t, "create", "clusterrole", "watcher", "--verb=list,watch", "--resource=nodes,pods")
	s.Kubectl(t, "create", "clusterrolebinding", "watcher", "--clusterrole=watcher", "--user=watcher")
	kubeconfig := s.node.Dir + strings.TrimPrefix(rig.Share(t, s.node, "watcher", s.KubeconfigFor(s.Server, s.Identity(t, "/CN=watcher").User())), "/lab")
	watch := lab.Background(t, exec.Command(lab.Binary(t), "status", "-w", s.node.Name, "--kubeconfig", kubeconfig))

	thaw := s.node.Freeze(t, lab.Containerd)
	s.awaitOutput(t, func() string { return watch.Output(t) }, "RuntimeHung")
	thaw()
	s.node.Stop(t, lab.Containerd)
	s.awaitStatus(t, "FAILING runtime.health: RuntimeDown", "the cause was:")

	s.Kubectl(t, "annotate", "node", s.node.Name, findings.SilenceAnnotation+"=runtime=2h")
	s.history.Await(t, rig.RuntimeProblem, corev1.ConditionFalse)
	silenced, err := findings.FromNode(s.node.Object(t))
	lab.Must(t, err)
	end := silenced.Silences[0].Until
	if (time.Until(end) - 2*time.Hour).Abs() > lab.Timeout {
		t.Errorf("the silence ends at %s", end)
	}
	s.agent.Kill(t)
	s.Kubectl(t, "annotate", "node", s.node.Name, "example.com/other=1")
	s.agent = s.agent.Another(t)
	s.agent.AwaitMetric(t, "nodevet_publish_writes_total", true)
	s.awaitStatus(t, "SILENCED runtime.health", "runtime until "+end.Format(time.DateTime))
	s.Kubectl(t, "annotate", "node", s.node.Name, findings.SilenceAnnotation+"-")

	lists := slices.DeleteFunc(s.Audit(t, "watcher"), func(e lab.AuditEvent) bool { return e.Verb != "list" })
	if t.Log(watch.Output(t)); len(lists) != 2 {
		t.Errorf("status -w made %d lists, want one of Nodes and one of pods", len(lists))
	}
}

func fullAnnotation(t *testing.T, s *fixture) {
	const failing = 100
	var checks strings.Builder
	for i := range failing {
		fmt.Fprintf(&checks, "  - {id: many.f%d, remedy: put the file back, file: {path: /lab/missing-%d, matches: x}}\n", i, i)
	}
	s.agent = s.StartAgent(t, s.node, rig.Settings{Config: rig.Hasty + "only: [many]\nchecks:\n" + checks.String()})
	lab.Eventually(t, lab.Timeout, func() error {
		printed := s.Nodevet(t, "status", s.node.Name).Stdout
		if listed := strings.Count(printed, "FAILING many."); listed < 50 || !strings.Contains(printed, fmt.Sprintf(" %d more problems", failing-listed)) {
			return fmt.Errorf("%d failures are listed in:\n%s", listed, printed)
		}
		return nil
	})
	s.awaitOutput(t, func() string { return s.Nodevet(t, "status", "-l", corev1.LabelHostname+"="+s.node.Name).Stdout }, "more problems")
}
