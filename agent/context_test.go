package agent

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/probes/description"
	"nodevet/probes/health"
)

const sharedReason health.Reason = "PodNetworkFailing"

var maxPods = description.Key{Section: description.Kubelet, Name: "maxPods"}

type fakeHost struct {
	sync.Mutex
	settings description.Description
}

func (h *fakeHost) set(key description.Key, value string) {
	h.Lock()
	defer h.Unlock()
	h.settings = description.New(append(h.settings, description.Setting{Key: key, Value: value, Modified: time.Now()})...)
}

func (h *fakeHost) Read(context.Context) description.Description {
	h.Lock()
	defer h.Unlock()
	return h.settings
}

func (*fakeHost) Restarted() bool { return false }

func (n *fakeNode) startDescribed(t *testing.T) {
	t.Helper()
	n.host = &fakeHost{}
	n.host.set(maxPods, "110")
	n.host.set(description.Boot, "first")
	n.start(t)
}

func (n *fakeNode) changes() string {
	stored, _ := findings.FromNode(&n.Node)
	return fmt.Sprint(stored.Changes)
}

func TestAnUnchangedOrFlappingHostCostsFewWrites(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		const heartbeats = 12
		n.startDescribed(t)
		if n.Pass(time.Hour); n.Writes > 1+heartbeats || n.Samples > 0 {
			t.Errorf("an unchanged host took %d writes and %d samples in an hour", n.Writes, n.Samples)
		}
		before := n.Writes
		for i := range 60 {
			n.host.set(maxPods, fmt.Sprint(i))
			n.Pass(time.Minute)
		}
		if n.Writes-before > 4+heartbeats || strings.Count(n.changes(), "maxPods") != 4 {
			t.Errorf("a flapping setting took %d writes, and left %s", n.Writes-before, n.changes())
		}
	})
}

func TestAFailureSaysWhatChangedBeforeIt(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.startDescribed(t)
		n.Pass(2 * time.Second)
		n.host.set(maxPods, "37")
		n.Pass(40 * time.Second)
		n.set(health.KubeletHealth, kubeletDown)
		n.Pass(15 * time.Second)
		if got := findings.Condition(&n.Node, "HostKubeletProblem").Message; !strings.Contains(got, "running; it began 42 seconds after kubelet maxPods changed from 110 to 37") {
			t.Errorf("got %q", got)
		}
	})
}

func TestChangesWhileNoAgentRanAreFoundOnce(t *testing.T) {
	for _, serverAway := range []bool{false, true} {
		onFakeNode(t, func(t *testing.T, n *fakeNode) {
			n.startDescribed(t)
			n.Pass(time.Second)
			n.host.set(maxPods, "50")
			n.Pass(5 * time.Minute)
			n.stop()
			n.host.set(maxPods, "37")
			n.Pass(time.Hour)
			n.host.set(description.Boot, "second")
			if serverAway {
				n.Refuse(context.DeadlineExceeded)
			}
			n.start(t)
			n.Pass(time.Minute)
			n.Refuse(nil)
			n.Pass(5 * time.Minute)
			n.stop()
			n.start(t)
			n.Pass(10 * time.Minute)
			if got := n.changes(); got != "[kubelet maxPods changed from 110 to 50 kubelet maxPods changed from 50 to 37 the host booted]" {
				t.Errorf("with the API server away (%v): %s", serverAway, got)
			}
		})
	}
}

func TestASharedKindOfFailureCountsOnlyWhilePeersAreFreeOfIt(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		failure := health.Failed(sharedReason, "no pod gets a network").WithRemedy("mend it")
		failure.ID = health.RuntimeHealth
		// peersSay lets time pass, while two peers' agents keep up their heartbeats.
		peersSay := func(found findings.Findings, want corev1.ConditionStatus, why string) {
			t.Helper()
			for range 10 {
				found.Time = time.Now()
				text, _ := found.Encode()
				_, _ = n.Edit(func(*corev1.Node) {
					n.Peers = make([]corev1.Node, 2)
					for i := range n.Peers {
						n.Peers[i].Name, n.Peers[i].Annotations = fmt.Sprint("peer", i), map[string]string{findings.Annotation: text}
						n.Peers[i].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
					}
				})
				n.Pass(time.Minute)
			}
			if got := findings.Condition(&n.Node, conditions.Unfit); got.Status != want {
				t.Fatalf("%s: got %+v", why, got)
			}
		}
		workingNow := func() findings.Findings {
			return findings.Findings{Worked: map[health.Reason]time.Time{sharedReason: time.Now()}}
		}
		n.start(t)
		idle := workingNow()
		n.set(health.RuntimeHealth, failure)
		peersSay(idle, corev1.ConditionFalse, "the peers have not tried")
		free := workingNow()
		peersSay(free, corev1.ConditionTrue, "the peers are free of it")

		since := findings.Condition(&n.Node, conditions.Unfit).LastTransitionTime
		n.stop()
		n.start(t)
		peersSay(free, corev1.ConditionTrue, "the agent has restarted")
		if got := findings.Condition(&n.Node, conditions.Unfit); !got.LastTransitionTime.Equal(&since) {
			t.Errorf("the restart has reset a repair tool's timer: %+v", got)
		}

		free.Checks = []findings.Finding{{Result: failure}}
		peersSay(free, corev1.ConditionFalse, "the peers share it")
		before := n.Samples
		if peersSay(free, corev1.ConditionFalse, "they still do"); n.Samples-before > 3 {
			t.Errorf("a shared outage took %d requests in 10 minutes", n.Samples-before)
		}
	})
}
