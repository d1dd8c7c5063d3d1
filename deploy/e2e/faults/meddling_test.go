//go:build e2e && linux

package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// startWithFault returns a condition whose transition time is old enough to tell from a new one.
func (s *fixture) startWithFault(t *testing.T) rig.Change {
	t.Helper()
	s.start(t)
	s.node.FillDisk(t)
	raised := s.history.Await(t, rig.DiskProblem, corev1.ConditionTrue)
	time.Sleep(2 * time.Second)
	return raised
}

// awaitRestored waits until the Node has the condition as it was, and the annotation.
func (s *fixture) awaitRestored(t *testing.T, was rig.Change) {
	t.Helper()
	lab.Eventually(t, rig.Timeout, func() error {
		node := s.node.Object(t)
		got := findings.Condition(node, was.Type)
		if got == nil || got.Status != was.Status || got.Reason != was.Reason || !got.LastTransitionTime.Equal(&was.LastTransitionTime) {
			return fmt.Errorf("the condition is %v, and was %v", got, was)
		}
		if stored, err := findings.FromNode(node); stored == nil {
			return errors.Join(errors.New("the annotation is missing or damaged"), err)
		}
		return nil
	})
}

func conditionsOverwritten(t *testing.T, s *fixture) {
	raised := s.startWithFault(t)
	for _, patch := range []string{
		`{"status": {"conditions": [{"type": "HostDiskProblem", "$patch": "delete"}]}}`,
		`{"status": {"conditions": [{"type": "HostDiskProblem", "status": "False"}]}}`,
		`{"status": {"conditions": [{"type": "HostDiskProblem", "reason": "Mine"}]}}`,
		`{"status": {"conditions": [{"type": "HostDiskProblem", "lastTransitionTime": "2001-01-01T00:00:00Z"}]}}`,
		`{"metadata": {"annotations": {"nodevet.io/findings": null}}}`,
		`{"metadata": {"annotations": {"nodevet.io/findings": "{garbage"}}}`,
	} {
		s.Kubectl(t, "patch", "node", s.node.Name, "--subresource=status", "--patch", patch)
		s.awaitRestored(t, raised)
	}
}

// twoAgents covers both overlaps: two that share a port, and two that cannot know of each other.
func twoAgents(t *testing.T, s *fixture) {
	s.start(t)
	standby := s.agent.Another(t)
	rival := s.StartAgent(t, s.node, rig.Settings{Config: rig.Hasty})
	rival.AwaitHealthy(t)
	start := time.Now()
	s.node.FillDisk(t)
	raised := s.history.Await(t, rig.DiskProblem, corev1.ConditionTrue)
	s.node.AwaitTaint(t, corev1.TaintNodeDiskPressure, true)
	time.Sleep(10 * time.Second)
	writes := 0
	for _, event := range s.Audit(t, "agent-"+s.node.Name) {
		if event.Verb == "patch" && event.RequestReceivedTimestamp.After(start) {
			writes++
		}
	}
	// Each may write for the fault, for its consumers, for the taint and for the taint's cause. A fight would take 80.
	if writes > 16 {
		t.Errorf("two agents wrote %d times for one fault", writes)
	}
	requireMention(t, standby.Log(t), "standing by")

	// Two first writes may cross, and so differ by a moment. From here on nothing may move.
	if settled := s.history.Await(t, rig.DiskProblem, corev1.ConditionTrue); settled.LastTransitionTime.Sub(raised.LastTransitionTime.Time).Abs() > 5*time.Second {
		t.Errorf("the transition time moved: %v, then %v", raised, settled)
	}
	handover := time.Now()
	rival.Wrapper.Stop()
	s.agent.Kill(t)
	s.agent = standby
	standby.AwaitMetric(t, "nodevet_publish_writes_total", true)
	s.requireUnchanged(t, handover, rig.Watched()...)
}

func killedAtRandom(t *testing.T, s *fixture) {
	raised := s.startWithFault(t)
	lab.Eventually(t, rig.Timeout, func() error {
		if events := s.Events(t, s.node.Name, rig.DiskProblem); len(events) == 0 || !strings.Contains(events[len(events)-1].Message, "now True") {
			return errors.New("the fault has no Event yet")
		}
		return nil
	})
	events := len(s.Events(t, s.node.Name, rig.DiskProblem))
	random := rand.New(rand.NewPCG(1, 2))
	for range 15 {
		s.agent.Kill(t)
		s.agent = s.agent.Another(t)
		// Squaring favours the start, where the agent does the most.
		share := random.Float64()
		time.Sleep(time.Duration(share * share * float64(3*time.Second)))
	}
	s.agent.AwaitMetric(t, "nodevet_publish_writes_total", true)
	s.awaitRestored(t, raised)
	s.requireUnchanged(t, raised.Seen, rig.Watched()...)
	if now := len(s.Events(t, s.node.Name, rig.DiskProblem)); now != events {
		t.Errorf("restarts took the Events from %d to %d", events, now)
	}
}

func nodeRecreated(t *testing.T, s *fixture) {
	raised := s.startWithFault(t)
	s.Kubectl(t, "delete", "node", s.node.Name)
	s.agent.AwaitMetric(t, `nodevet_publish_errors_total{reason="not_found"}`, true)
	s.Register(t, s.node.Name)
	s.awaitRestored(t, raised)
	s.agent.AwaitMetric(t, "nodevet_publish_failing", false)
}
