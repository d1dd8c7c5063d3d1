package timeline

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func event(after time.Duration, reason, message string) *objects.Event {
	return &objects.Event{Reason: reason, Message: message, LastTimestamp: metav1.NewTime(noon.Add(after))}
}

func TestEachThingIsListedOnceAndInOrder(t *testing.T) {
	type events = []*objects.Event
	cordon := findings.TaintChange{Time: noon, Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	dead := corev1.NodeCondition{Type: "HostKubeletProblem", Status: corev1.ConditionTrue, Message: "it is down. Next: start it", LastTransitionTime: metav1.NewTime(noon)}
	for name, c := range map[string]struct {
		history    []findings.TaintChange
		conditions []corev1.NodeCondition
		events     events
		want       string
	}{
		"order, and the start": {events: events{event(time.Minute, "B", "b"), event(0, "A", "a"), event(-2*time.Hour, "Old", "o")}, want: "A: a|B: b"},
		"a cordon":             {history: []findings.TaintChange{cordon}, events: events{event(time.Second, "NodeNotSchedulable", "")}, want: "the node was cordoned"},
		"a condition alone":    {conditions: []corev1.NodeCondition{dead}, want: "HostKubeletProblem is now True: it is down"},
		"that, and its Event": {
			conditions: []corev1.NodeCondition{dead}, events: events{event(time.Second, "Down", "HostKubeletProblem is now True: it is down. Next: start it")},
			want: "HostKubeletProblem is now True: it is down",
		},
		"a kubelet's start": {events: events{event(0, "Starting", "Starting kubelet."), event(time.Second, "NodeHasNoDiskPressure", "ok")}, want: "Starting: Starting kubelet."},
		"the end of pressure as kube-proxy starts": {
			events: events{event(0, "Starting", "Starting kube-proxy."), event(time.Second, "NodeHasNoDiskPressure", "ok")},
			want:   "Starting: Starting kube-proxy.|NodeHasNoDiskPressure: ok",
		},
	} {
		annotation, _ := (&findings.Findings{Version: 1, Time: noon, History: c.history}).Encode()
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{findings.Annotation: annotation}}, Status: corev1.NodeStatus{Conditions: c.conditions}}
		report := Records{Node: node, Events: c.events, Now: noon}.Report(noon.Add(-time.Hour))
		said := report.Gaps
		for _, entry := range report.Entries {
			said = append(said, entry.Message)
		}
		if got := strings.Join(said, "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRecordsThatAreMissingAreAGap(t *testing.T) {
	for want, node := range map[string]*corev1.Node{"has been deleted": nil, "no agent has reported": {}} {
		got := Records{Node: node, Events: []*objects.Event{event(0, "A", "a")}}.Report(time.Time{})
		if len(got.Gaps) != 1 || !strings.Contains(got.Gaps[0], want) || len(got.Entries) != 1 {
			t.Errorf("got %+v, want the gap %q", got, want)
		}
	}
}
