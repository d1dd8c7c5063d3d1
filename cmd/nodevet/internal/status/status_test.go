package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/kube"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func nodeWith(name string, found findings.Findings) *corev1.Node {
	found.Time, found.RunsAs = noon, "pod"
	text, _ := found.Encode()
	node := &corev1.Node{}
	node.Name, node.Annotations = name, map[string]string{findings.Annotation: text}
	return node
}

func failure(id health.ID, silenced bool) findings.Finding {
	return findings.Finding{Since: noon, Result: health.Result{ID: id, Status: health.Fail, Reason: "Down", Message: strings.Repeat("word ", 80) + "end", Silenced: silenced}}
}

func anyName(string) bool { return true }

func printed(t *testing.T, text func(*report.Page, Report), nodes ...*corev1.Node) string {
	t.Helper()
	fleet := NewFleet()
	for _, node := range nodes {
		fleet.Nodes(anyName).Changed(node.Name, node)
	}
	answer, err := fleet.Report(Judge{Now: noon, Detailed: true})
	var out strings.Builder
	if err := errors.Join(err, report.Write(&out, report.Text, answer, text)); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func expect(t *testing.T, got string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if absent, negated := strings.CutPrefix(phrase, "!"); strings.Contains(got, absent) == negated {
			t.Errorf("want %q, in:\n%s", phrase, got)
		}
	}
}

func TestASilencedNodeIsCalledSoWithWhatAndUntilWhen(t *testing.T) {
	silenced := nodeWith("w1", findings.Findings{
		Checks:   []findings.Finding{failure("kubelet.health", true), failure("swap.active", true)},
		Silences: []health.Silence{{Name: "kubelet.health", Until: noon.Add(time.Minute)}, {Name: "kubelet", Until: noon.Add(2 * time.Hour)}, {Name: "swap"}},
	})
	expect(t, printed(t, PrintDetails, silenced), "w1 is silenced: kubelet until 2026-03-01 14:00:00 UTC and swap with no end.",
		"SILENCED kubelet.health: Down", "!healthy", "!FAILING")
	well := nodeWith("w2", findings.Findings{Silences: []health.Silence{{Name: "swap"}}})
	expect(t, printed(t, Table{}.Print, well, silenced), "1 is silenced and 1 is healthy", "w1    silenced  Down", "kubelet until 2026-03-01 14:00:00 UTC")
	expect(t, printed(t, PrintNames, silenced)+printed(t, Table{NoHeaders: true}.Print, silenced), "!w1")
}

func TestWhatTheAnnotationLeftOutIsCounted(t *testing.T) {
	found := findings.Findings{Occurrences: make([]health.Occurrence, 7)}
	for i := range 100 {
		found.Checks = append(found.Checks, failure(health.ID(fmt.Sprint("file.", i)), false))
	}
	node := nodeWith("w1", found)
	details := printed(t, PrintDetails, node)
	note := fmt.Sprintf("%d more problems and 7 past events", 100-strings.Count(details, "FAILING"))
	expect(t, details, note)
	expect(t, printed(t, Table{}.Print, node), note)
}

func TestARowIsShortUnlessItIsWideAndTheDetailIsWhole(t *testing.T) {
	node := nodeWith("w1", findings.Findings{Checks: []findings.Finding{failure("kubelet.health", false)}})
	for line := range strings.Lines(printed(t, Table{}.Print, node) + printed(t, Table{}.PrintChanges, node)) {
		if len(line) > 121 {
			t.Errorf("%d characters: %s", len(line), line)
		}
	}
	expect(t, printed(t, Table{Wide: true}.Print, node), "word end")
	expect(t, printed(t, PrintDetails, node), "word end")
}

func TestAFleetFollowsNodesPodsAndTheClock(t *testing.T) {
	fleet, now := NewFleet(), noon
	nodes, pods := fleet.Nodes(func(name string) bool { return name != "other" }), fleet.Pods()
	var last Report
	expectChanges := func(want string) {
		t.Helper()
		answer, err := fleet.Report(Judge{Now: now})
		changed, gone := answer.Changes(last)
		var got []string
		for _, node := range changed.Nodes {
			got = append(got, node.Name+":"+node.main().Reason)
		}
		if last = answer; err != nil || strings.Join(append(got, gone...), " ") != want {
			t.Errorf("got %q, %q and %v, want %q", got, gone, err, want)
		}
	}
	for _, name := range []string{"a", "b", "other"} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: name, HostPID: true}}
		pod.Labels = kube.AgentLabels
		pods.Changed(name, pod)
		nodes.Changed(name, nodeWith(name, findings.Findings{}))
	}
	expectChanges("a: b:")
	nodes.Changed("a", nodeWith("a", findings.Findings{Checks: []findings.Finding{failure("swap", false)}}))
	expectChanges("a:Down")
	pods.Gone("b")
	expectChanges("b:AgentSilent")
	nodes.Gone("b")
	expectChanges("b")

	now = now.Add(time.Hour)
	nodes.Listed(errors.New("away"))
	if _, err := fleet.Report(Judge{Now: now}); err == nil {
		t.Error("nodes were judged while the cluster could not be read")
	}
	nodes.Listed(nil)
	expectChanges("a:AgentSilent")
}
