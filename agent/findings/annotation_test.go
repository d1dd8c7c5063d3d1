package findings

import (
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/probes"
)

func annotated(text string) *corev1.Node {
	node := &corev1.Node{}
	node.Annotations = map[string]string{Annotation: text}
	return node
}

func firstFormat(tb testing.TB) string {
	tb.Helper()
	stored, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		tb.Fatal(err)
	}
	return strings.TrimSpace(string(stored))
}

func TestTheFirstFormatOpensWhole(t *testing.T) {
	found, err := FromNode(annotated(firstFormat(t)))
	if err != nil {
		t.Fatal(err)
	}
	if again, err := found.Encode(); again != firstFormat(t) {
		t.Errorf("got %s, %v", again, err)
	}
	if found.Stale(found.Time.Add(6*time.Minute)) || !found.Stale(found.Time.Add(8*time.Minute)) {
		t.Error("findings should be stale only once a heartbeat is missed")
	}
}

func TestAnAnnotationThatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{`{"version":2}`: "format 2", `{"vers`: "damaged"} {
		if _, err := FromNode(annotated(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestTheAnnotationIsBoundedAndKeepsTheWorst(t *testing.T) {
	long := strings.Repeat("<", 300)
	var all Findings
	for range 50 {
		finding := Finding{Result: probes.Warned("Near", "%s", long).WithFacts(probes.Facts{Path: long})}
		all.Checks, all.Recovered = append(all.Checks, finding), append(all.Recovered, finding)
		all.Taints, all.History = append(all.Taints, Taint{Cause: long}), append(all.History, TaintChange{Key: long})
	}
	all.Checks[0].Status = probes.Fail
	encoded, _ := all.Encode()
	kept, err := FromNode(annotated(encoded))
	if err != nil || len(encoded) > maxEncoded || kept.Checks[0].Status != probes.Fail || all.Checks[0].Facts.Path != long {
		t.Errorf("%d bytes, %v", len(encoded), err)
	}
}

func FuzzAnnotation(f *testing.F) {
	f.Add(firstFormat(f))
	f.Fuzz(func(t *testing.T, text string) {
		if found, _ := FromNode(annotated(text)); found != nil {
			if encoded, _ := found.Encode(); len(encoded) > maxEncoded {
				t.Errorf("%d bytes", len(encoded))
			}
		}
	})
}
