//go:build e2e && linux

package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// outage is one agent, and one way to lose its API server.
type outage struct {
	*fixture
	// failure is the label under which the agent should count it.
	failure    string
	begin, end func(*testing.T)
	proxy      *rig.Proxy
}

func (s *fixture) behindProxy(t *testing.T, name string, disruption rig.Disruption, failure string) outage {
	t.Helper()
	proxy := s.StartProxy(t, "agent-"+name)
	return outage{
		fixture: s.startAs(t, rig.Settings{NodeName: name, Kubeconfig: proxy.Kubeconfig}), failure: failure, proxy: proxy,
		begin: func(*testing.T) { proxy.Set(disruption) },
		end:   func(*testing.T) { proxy.Set(rig.None) },
	}
}

// denied has the real API server refuse, by taking away the role bindings.
func (s *fixture) denied(t *testing.T) outage {
	t.Helper()
	const name = "denied"
	permit := func(t *testing.T) { s.Permit(t, name, "--user="+name) }
	permit(t)
	kubeconfig := s.KubeconfigFor(rig.APIServer, s.Identity(t, "/CN="+name).User())
	return outage{
		fixture: s.startAs(t, rig.Settings{NodeName: name, Kubeconfig: kubeconfig}), failure: "denied", end: permit,
		begin: func(t *testing.T) { s.Kubectl(t, "delete", "clusterrolebinding/"+name, "rolebinding/"+name) },
	}
}

// apiOutages cuts off five agents on one machine, each in its own way. Meanwhile one fault comes and goes, and
// another comes and stays.
func apiOutages(t *testing.T, s *fixture) {
	outages := []outage{
		s.behindProxy(t, "away", rig.Away, "unreachable"),
		s.behindProxy(t, "partitioned", rig.Partitioned, "unreachable"),
		s.behindProxy(t, "slow", rig.Slow, "unreachable"),
		s.behindProxy(t, "throttled", rig.Throttling, "throttled"),
		s.denied(t),
	}
	believe := func(kind corev1.NodeConditionType, status corev1.ConditionStatus) {
		for _, o := range outages {
			o.agent.AwaitBelief(t, kind, status)
		}
	}
	for _, o := range outages {
		o.history.AwaitHealthy(t)
	}
	for _, o := range outages {
		o.begin(t)
	}
	began := time.Now()
	s.node.FillPIDs(t)
	repair := s.node.FillDisk(t)
	believe(rig.PIDProblem, corev1.ConditionTrue)
	believe(rig.DiskProblem, corev1.ConditionTrue)
	repair()
	believe(rig.DiskProblem, corev1.ConditionFalse)
	settled := time.Now()

	subtests := map[string]func(*testing.T){}
	for _, o := range outages {
		subtests[o.agent.NodeName] = func(t *testing.T) {
			o.endure(t, began)
			o.end(t)
			o.requireCaughtUp(t, began, settled)
		}
	}
	rig.SideBySide(t, subtests)
}

// endure checks that the agent says what is wrong, once, and does not hammer the server.
func (o outage) endure(t *testing.T, began time.Time) {
	t.Helper()
	const atLeast, mostRequests = 25 * time.Second, 40
	o.agent.AwaitMetric(t, fmt.Sprintf("nodevet_publish_errors_total{reason=%q}", o.failure), true)
	o.agent.AwaitMetric(t, "nodevet_publish_failing", true)
	if name := o.agent.NodeName; name == "away" || name == "partitioned" {
		o.agent.AwaitBelief(t, "SystemTainted", corev1.ConditionUnknown)
	}
	time.Sleep(time.Until(began.Add(atLeast)))
	// The metrics do not say which request has failed. A slow write may still be under way.
	lab.Eventually(t, rig.Timeout, func() error {
		if log := o.agent.Log(t); !strings.Contains(log, "cannot publish conditions") || !strings.Contains(log, "cannot record Events") {
			return fmt.Errorf("the log is:\n%s", log)
		}
		return nil
	})
	log := o.agent.Log(t)
	if lines := strings.Count(log, "cannot publish conditions"); lines != 1 {
		t.Errorf("%d lines say that it cannot publish", lines)
	}
	if o.proxy == nil {
		requireMention(t, log, `needs="patch on nodes/status"`, `needs="create on events`)
	} else if requests := o.proxy.Requests.Load(); requests > mostRequests {
		t.Errorf("the agent has made %d requests", requests)
	}
}

// requireCaughtUp checks that the Node and its Events give the times at which things happened.
func (o outage) requireCaughtUp(t *testing.T, began, settled time.Time) {
	t.Helper()
	o.awaitTransition(t, rig.PIDProblem, corev1.ConditionTrue, began, settled)
	var events []corev1.Event
	lab.Eventually(t, rig.Timeout, func() error {
		if events = o.Events(t, o.agent.NodeName, rig.DiskProblem); len(events) < 2 {
			return fmt.Errorf("the fault that passed has %d Events", len(events))
		}
		return nil
	})
	if len(events) != 2 || events[0].Reason != "BelowEvictionThreshold" || events[1].Reason != "HostDiskProblemCleared" {
		t.Errorf("the fault that passed has the Events %v", events)
	}
	for _, event := range events {
		lab.Must(t, between(event.Reason, event.FirstTimestamp.Time, began, settled))
	}
	o.agent.AwaitMetric(t, "nodevet_publish_failing", false)
	o.awaitTransition(t, rig.DiskProblem, corev1.ConditionFalse, began, settled)
}

// awaitTransition waits for the time as well as the status, which the Node may have had from before.
func (s *fixture) awaitTransition(t *testing.T, kind corev1.NodeConditionType, status corev1.ConditionStatus, from, to time.Time) {
	t.Helper()
	lab.Eventually(t, rig.Timeout, func() error {
		return between(string(kind), s.history.Await(t, kind, status).LastTransitionTime.Time, from, to)
	})
}

func between(what string, at, from, to time.Time) error {
	if at.Before(from.Truncate(time.Second)) || at.After(to) {
		return fmt.Errorf("%s is dated %s, and happened between %s and %s", what, at, from, to)
	}
	return nil
}
