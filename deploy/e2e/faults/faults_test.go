//go:build e2e && linux

// Package faults tries to break the agent. No fault may crash it, lose a transition time, or leave a healthy claim
// that it cannot back.
package faults

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// fixture is a node with a hasty agent on it, and all that has been published there.
type fixture struct {
	*rig.Rig
	node    *lab.Node
	agent   *rig.Agent
	history *rig.History
}

type step struct {
	name string
	run  func(*testing.T, *fixture)
}

// TestUnderFaults gives each lane a node. The lanes run side by side, and the steps of one lane in turn.
func TestUnderFaults(t *testing.T) {
	r := rig.Start(t)
	lanes := map[string][]step{
		"api": {{"Outages", apiOutages}},
		"clients": {
			{"SlowAndNumerous", slowAndNumerousClients}, {"Garbage", garbageAnswers},
		},
		"credentials": {{"Rotation", credentialsRotate}},
		"status":      {{"TwoCausesSilenced", twoCausesSilenced}, {"FullAnnotation", fullAnnotation}},
		"exhausted": {
			{"FileHandles", outOfFileHandles}, {"Disk", outOfDisk}, {"PIDs", outOfPIDs},
		},
		"memory": {{"OutOfMemory", outOfMemory}, {"HungMount", hungMount}},
		"loops": {
			{"OneCrash", oneCrash}, {"Runtime", runtimeCrashLoop}, {"Kubelet", kubeletCrashLoop}, {"Docker", dockerCrashLoop},
		},
		"restarts": {
			{"ShortFault", shortFaultWhileThrottled}, {"KilledWhileAway", killedWhileAway},
		},
		"history": {{"TaintFight", taintFight}, {"Evictions", evictionLoop}},
		"meddling": {
			{"Overwritten", conditionsOverwritten}, {"TwoAgents", twoAgents}, {"Killed", killedAtRandom}, {"NodeRecreated", nodeRecreated},
		},
	}
	subtests := map[string]func(*testing.T){}
	for name, steps := range lanes {
		subtests[name] = func(t *testing.T) {
			node := r.AddNode(t, name, lab.MemoryMiB(768), lab.DiskMiB(256), "NODE_PIDS=400")
			for _, step := range steps {
				t.Run(step.name, func(t *testing.T) {
					step.run(t, &fixture{Rig: r, node: node, history: r.Follow(t, name)})
				})
			}
		}
	}
	rig.SideBySide(t, subtests)
}

// start runs the agent, and waits until the Node shows that all is well.
func (s *fixture) start(t *testing.T) {
	t.Helper()
	s.agent = s.StartAgent(t, s.node, rig.Settings{Config: rig.Hasty})
	s.agent.AwaitHealthy(t)
	s.history.AwaitHealthy(t)
}

// startAs runs one more agent on the machine, for a Node of its own.
func (s *fixture) startAs(t *testing.T, settings rig.Settings) *fixture {
	t.Helper()
	s.Register(t, settings.NodeName)
	settings.Config += rig.Hasty
	return &fixture{Rig: s.Rig, node: s.node, history: s.Follow(t, settings.NodeName), agent: s.StartAgent(t, s.node, settings)}
}

func (s *fixture) requireUnchanged(t *testing.T, since time.Time, kinds ...corev1.NodeConditionType) {
	t.Helper()
	s.agent.RequireAlive(t)
	if changes := s.history.Since(since, kinds...); len(changes) > 0 {
		t.Errorf("conditions changed: %v", changes)
	}
}

func (s *fixture) requireNeverTrue(t *testing.T, since time.Time, kinds ...corev1.NodeConditionType) {
	t.Helper()
	changes := s.history.Since(since, kinds...)
	if slices.ContainsFunc(changes, func(c rig.Change) bool { return c.Status == corev1.ConditionTrue }) {
		t.Errorf("a false alarm: %v", changes)
	}
}

func requireMention(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}
