package peers

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

func TestJudge(t *testing.T) {
	began := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	now := began.Add(10 * time.Minute)
	fault := Fault{Check: "pods.start", Reason: "PodNetworkFailing", Since: began, Latest: began.Add(5 * time.Minute)}
	type state func(*corev1.Node, *findings.Findings)
	workedAt := func(after time.Duration) state {
		return func(_ *corev1.Node, f *findings.Findings) {
			f.Worked = map[health.Reason]time.Time{fault.Reason: began.Add(after)}
		}
	}
	free, idle := workedAt(time.Minute), workedAt(-time.Minute)
	freeBut := func(change state) state {
		return func(n *corev1.Node, f *findings.Findings) { free(n, f); change(n, f) }
	}
	finding := func(id health.ID, status health.Status, reason health.Reason) state {
		return freeBut(func(_ *corev1.Node, f *findings.Findings) {
			f.Checks = []findings.Finding{{Result: health.Result{ID: id, Status: status, Reason: reason}}}
		})
	}
	failedUntil := func(after time.Duration) state {
		return freeBut(func(_ *corev1.Node, f *findings.Findings) {
			f.Incidents = []health.Incident{{Check: fault.Check, Reason: "SandboxTimedOut", Until: began.Add(after)}}
		})
	}
	dead := freeBut(func(_ *corev1.Node, f *findings.Findings) { f.Time = began.Add(time.Minute) })
	notReady := freeBut(func(n *corev1.Node, _ *findings.Findings) { n.Status.Conditions[0].Status = corev1.ConditionUnknown })
	elsewhere := func(label string) state {
		return freeBut(func(n *corev1.Node, _ *findings.Findings) { n.Labels[label] = "other" })
	}
	otherZone, otherPool := elsewhere(corev1.LabelTopologyZone), elsewhere("agentpool")
	newNode := func(name string) *corev1.Node {
		n := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}}}
		n.Name, n.Labels = name, map[string]string{corev1.LabelTopologyZone: "a", "agentpool": "web"}
		return n
	}
	for name, c := range map[string]struct {
		peers []state
		own   bool
	}{
		"two peers do the job":                {[]state{free, free}, true},
		"and others are idle":                 {[]state{free, free, idle, idle, idle}, true},
		"and one is dead":                     {[]state{free, free, dead}, true},
		"and one has a fault of another kind": {[]state{free, finding("swap.active", health.Fail, "SwapOn")}, true},
		"and one had this fault before":       {[]state{free, failedUntil(-time.Hour)}, true},
		"the only node of its zone":           {[]state{otherZone, otherZone}, true},
		"no peers":                            {nil, false},
		"one peer":                            {[]state{free}, false},
		"peers that have not tried since":     {[]state{idle, idle}, false},
		"peers that tried as it began":        {[]state{workedAt(time.Second), workedAt(time.Second)}, false},
		"peers that tried once it was over":   {[]state{workedAt(6 * time.Minute), workedAt(6 * time.Minute)}, false},
		"agents of an older release":          {[]state{workedAt(-1e6 * time.Hour), func(*corev1.Node, *findings.Findings) {}}, false},
		"dead agents":                         {[]state{dead, dead}, false},
		"dead nodes":                          {[]state{notReady, notReady}, false},
		"half are dead":                       {[]state{free, free, dead, notReady}, false},
		"a peer's clock is off":               {[]state{free, finding("clock.skew", health.Warn, "ClockSkew")}, false},
		"one shares it":                       {[]state{free, free, free, finding(fault.Check, health.Fail, fault.Reason)}, false},
		"one begins to":                       {[]state{free, free, finding(fault.Check, health.Warn, fault.Reason)}, false},
		"one has recovered sooner":            {[]state{free, free, failedUntil(time.Minute)}, false},
		"only other zones have tried":         {[]state{idle, otherZone, otherZone}, false},
		"only other pools have tried":         {[]state{idle, otherPool, otherPool}, false},
	} {
		var sample []Peer
		for i, change := range c.peers {
			node, found := newNode(fmt.Sprint("w", i)), &findings.Findings{Time: now}
			change(node, found)
			text, _ := found.Encode()
			node.Annotations = map[string]string{findings.Annotation: text}
			sample = append(sample, NewPeer(newNode("own"), node, now))
		}
		if got := Judge(fault, sample); got.Own != c.own || got.Free+got.Sharing+got.Unseen != len(sample) {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}

func TestGroupOf(t *testing.T) {
	group := func(labels ...string) Group {
		node := &corev1.Node{}
		node.Labels = map[string]string{corev1.LabelOSStable: "linux"}
		for _, label := range labels {
			node.Labels[label] = "x"
		}
		return GroupOf(node)
	}
	if group() != group(rolePrefix+"worker") || group(rolePrefix+"master", rolePrefix+"control-plane") != group(rolePrefix+"control-plane") {
		t.Error("two spellings of one role are told apart")
	}
	if group() == group(rolePrefix+"control-plane") || group() == group("karpenter.sh/nodepool") {
		t.Error("roles or pools are not told apart")
	}
}
