package agent

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/conditions"
	"nodevet/probes/health"
)

func (n *fakeNode) eventsOf(reasons ...string) []*corev1.Event {
	return slices.DeleteFunc(slices.Clone(n.Events), func(e *corev1.Event) bool { return !slices.Contains(reasons, e.Reason) })
}

func (n *fakeNode) warnings() (reasons []string) {
	for _, e := range n.Events {
		if e.Type == corev1.EventTypeWarning {
			reasons = append(reasons, e.Reason)
		}
	}
	return reasons
}

func (n *fakeNode) setTaints(manager string, keys ...string) {
	_, _ = n.Edit(func(node *corev1.Node) {
		node.Spec.Taints = nil
		for _, key := range keys {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
		node.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:taints":{}}}`)}}
	})
}

func TestAFightOverATaintDelaysNoCondition(t *testing.T) {
	for _, key := range []string{"example.com/contested", corev1.TaintNodePIDPressure} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			n.config.Holds.Recover.Duration = time.Second
			n.start(t)
			n.setTaints("sync", "base")
			for range 70 {
				n.setTaints("kubectl-taint", "base", key)
				n.Pass(200 * time.Millisecond)
				n.setTaints("sync", "base")
				n.Pass(200 * time.Millisecond)
			}
			for range 12 {
				n.set(health.MemoryAvailable, health.Failed("Low", "no memory"))
				n.Pass(4 * time.Second)
				n.requireCondition(t, "HostMemoryProblem", "Low")
				n.set(health.MemoryAvailable, health.Passed("fine"))
				n.Pass(7 * time.Second)
				n.requireCondition(t, "HostMemoryProblem", "Healthy")
			}
			reverts, total := n.eventsOf("TaintReverted"), n.agent.scrape().TaintReverts
			if got := n.eventsOf("Low", "HostMemoryProblemCleared"); len(got) != 24 || len(reverts) != 1 || int(reverts[0].Count) != total || total < 70 {
				t.Errorf("%s: %d transitions arrived, and of %d reverts %+v", key, len(got), total, reverts)
			}
			requests := n.EventRequests
			if n.Pass(10 * time.Minute); n.EventRequests != requests {
				t.Errorf("%s: old Events were still going out", key)
			}
			n.requireCondition(t, conditions.Tainted, "NoFaultTaint")
		})
	}
}

func TestAFloodOfOneReasonHidesNoOtherAndIsCounted(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		batches, _ := n.withSource()
		n.start(t)
		for i := range 1000 {
			if batches <- occurred("OOMKill", "pod-"+strconv.Itoa(i)); i == 500 {
				batches <- occurred("Crash", "containerd")
				if n.Pass(time.Second); len(n.eventsOf("Crash")) != 1 {
					t.Error("the crash has no Event")
				}
			}
			n.Pass(50 * time.Millisecond)
		}
		n.Pass(time.Hour)
		scrape, listed := n.agent.scrape(), n.agent.report().Occurrences
		if sent := int64(len(n.eventsOf("OOMKill"))); sent+scrape.Publishing.DroppedEvents != 1000 || sent > 60 || scrape.Occurrences["OOMKill"] != 1000 || n.Writes > 25 {
			t.Errorf("%d sent, %+v, %d writes", sent, scrape.Publishing, n.Writes)
		}
		if len(listed) > 24 || listed[0].Reason != "Crash" {
			t.Errorf("listed %+v", listed)
		}
	})
}

func TestACrashIsTheWarningUnlessItsCheckFails(t *testing.T) {
	for want, after := range map[string]health.Result{"Crash": health.Passed("back"), "RuntimeDown": health.Failed("RuntimeDown", "down")} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			batches, _ := n.withSource()
			n.start(t)
			n.set(health.RuntimeHealth, after)
			batch := occurred("Crash", "containerd")
			batch.Occurrences[0].Check, batch.Recheck = health.RuntimeHealth, true
			batches <- batch
			if n.Pass(time.Minute); !slices.Equal(n.warnings(), []string{want}) || len(n.eventsOf("Crash")) != 1 {
				t.Errorf("the Warnings are %q, want only %s", n.warnings(), want)
			}
		})
	}
}

func TestAFaultThatIsKnownToFailItsCheckIsToldAtOnceAndWarnsOnce(t *testing.T) {
	for want, after := range map[string]health.Result{"Hung": health.Passed("back"), "RuntimeDown": health.Failed("RuntimeDown", "down")} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			batches, _ := n.withSource()
			n.start(t)
			n.set(health.RuntimeHealth, after)
			batch := occurred("Hung", "containerd")
			batch.Occurrences[0].Check, batch.Occurrences[0].Failing, batch.Recheck = health.RuntimeHealth, true, true
			batches <- batch
			if n.Pass(time.Millisecond); len(n.eventsOf("Hung")) == 0 {
				t.Error("the Event waits for the check")
			}
			if n.Pass(time.Minute); !slices.Equal(n.warnings(), []string{want}) || n.eventsOf("Hung")[0].Count != 1 {
				t.Errorf("the Warnings are %q, want only %s", n.warnings(), want)
			}
		})
	}
}

func TestOnlyAWarningThatEscalatingAnOutageGetsOneEventAndALogLine(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.set(health.KubeletHealth, health.Warned("KubeletConfigInvalid", "it will not start again").AsEscalating())
		n.set(health.MemoryAvailable, health.Warned("Near", "nearly"))
		n.start(t)
		n.Pass(time.Minute)
		n.restart(t)
		n.Pass(time.Minute)
		if !slices.Equal(n.warnings(), []string{"KubeletConfigInvalid"}) || strings.Count(n.log.String(), "it will not start again") != 1 {
			t.Errorf("the Warnings are %q, and the log:\n%s", n.warnings(), &n.log)
		}
	})
}
