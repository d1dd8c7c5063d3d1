package agent

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/probes/health"
)

func (n *fakeNode) requireCondition(t *testing.T, kind corev1.NodeConditionType, reason string, phrases ...string) corev1.NodeCondition {
	t.Helper()
	got := findings.Condition(&n.Node, kind)
	if got == nil || got.Reason != reason {
		t.Fatalf("%s is %+v, want the reason %s", kind, got, reason)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.Message, phrase) {
			t.Errorf("%q is not in: %s", phrase, got.Message)
		}
	}
	return *got
}

func (n *fakeNode) restart(t *testing.T) {
	t.Helper()
	n.stop()
	n.start(t)
	n.Pass(5 * time.Second)
}

func TestARestartRemembersWhyATaintLingers(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.set(health.NodeFSAvailable, diskFull(health.ConsumerPath, "/var/lib/filler"))
		n.start(t)
		n.Pass(10 * time.Second)
		n.diskPressure(true)
		n.set(health.NodeFSAvailable, health.Passed("fine"))
		n.Pass(20 * time.Second)
		before, events := n.requireCondition(t, conditions.Tainted, "Recovered", "/var/lib/filler"), len(n.Events)
		n.restart(t)
		if after := n.requireCondition(t, conditions.Tainted, "Recovered"); after.Message != before.Message || len(n.Events) != events {
			t.Errorf("%d Events became %d, and the message: %s", events, len(n.Events), after.Message)
		}
	})
}

func TestAnEvictionLoopNamesTheWorkloadAndDoesNotSayWait(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.start(t)
		n.diskPressure(true)
		for i := range 12 {
			n.set(health.NodeFSAvailable, diskFull(health.ConsumerPod, fmt.Sprintf("shop/cart-7d9f8c6b5-x2x4%c", "bcdfghjklmnp"[i])))
			n.Pass(20 * time.Second)
			n.set(health.NodeFSAvailable, health.Passed("fine"))
			if n.Pass(time.Duration(20+i%2*40) * time.Second); i == 5 {
				n.restart(t)
			}
		}
		got := n.requireCondition(t, conditions.Tainted, "Relapsing", "12 times", "the workload shop/cart keeps coming back (12 times)")
		if incidents := n.agent.report().Incidents; strings.Contains(got.Message, "wait") || len(incidents) != 1 || incidents[0].Count != 12 {
			t.Errorf("%s\n%+v", got.Message, incidents)
		}
	})
}

func TestAnyAnnotationIsAStartingPoint(t *testing.T) {
	released, err := os.ReadFile("findings/testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, annotation := range []string{string(released), `{"version":1,"checks":[{"id":"swap.active"},{"id":"gone","status":"fail"}],"incidents":[{}]}`, `{"vers`, `null`} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			n.Node.Annotations = map[string]string{findings.Annotation: annotation}
			n.start(t)
			n.Pass(15 * time.Second)
			n.requireCondition(t, "HostDiskProblem", "Healthy")
			if found, err := findings.FromNode(&n.Node); err != nil || len(found.Checks) > 0 {
				t.Errorf("from %.40s: %+v, %v", annotation, found, err)
			}
		})
	}
}

// withSource gives the runtime's check a source, and returns the way to feed it and the checkpoint that it last began from.
func (n *fakeNode) withSource() (batches chan health.Batch, began *string) {
	batches, began = make(chan health.Batch), new("")
	n.suite.Checks[2].Source = &health.Source{Name: "test", Reasons: []health.Reason{"Crash", "OOMKill"},
		Follow: func(ctx context.Context, checkpoint string, report func(health.Batch)) {
			for *began = checkpoint; ; {
				select {
				case <-ctx.Done():
					return
				case batch := <-batches:
					report(batch)
				}
			}
		}}
	return batches, began
}

func occurred(reason health.Reason, subject string) health.Batch {
	return health.Batch{Occurrences: []health.Occurrence{health.Occurred(time.Now(), reason, subject, subject+" suffered")}, Checkpoint: "after " + subject}
}

func TestASourceAndItsChecksGoOnWhereTheLastAgentStopped(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		batches, began := n.withSource()
		var resumed health.Result
		n.suite.Checks[1].Resume = func(last health.Result) { resumed = last }
		n.set(health.NodeFSAvailable, diskFull(health.ConsumerPath, "/x"))
		n.start(t)
		for range 30 { // More than may be written at once.
			batches <- occurred("Crash", "containerd")
			n.Pass(time.Second)
		}
		n.restart(t)
		got := n.agent.report().Occurrences
		if *began != "after containerd" || len(got) != 1 || got[0].Count != 30 || n.agent.scrape().Occurrences["Crash"] != 30 {
			t.Errorf("began from %q with %+v", *began, got)
		}
		if resumed.Reason != health.ReasonBelowEvictionThreshold {
			t.Errorf("the disk's check was resumed with %+v", resumed)
		}
	})
}
