package findings

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/health"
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
		finding := Finding{Result: health.Warned("Near", "%s", long).WithFacts(health.Facts{Path: long})}
		all.Checks, all.Recovered = append(all.Checks, finding), append(all.Recovered, finding)
		all.Taints, all.History = append(all.Taints, Taint{Cause: long}), append(all.History, TaintChange{Key: long})
	}
	all.Checks[0].Status = health.Fail
	encoded, _ := all.Encode()
	kept, err := FromNode(annotated(encoded))
	if err != nil || len(encoded) > maxEncoded || kept.Checks[0].Status != health.Fail || all.Checks[0].Facts.Path != long {
		t.Errorf("%d bytes, %v", len(encoded), err)
	}
}

func crowded(failing int) Findings {
	all, text := Findings{Checkpoints: map[string]string{"kernel": "42"}}, strings.Repeat("word ", 70)
	for i := range failing {
		result := health.Failed("Missing", "%s", text).WithRemedy("put it back")
		result.ID = health.ID(fmt.Sprint("file.", i))
		all.Checks = append(all.Checks, Finding{Result: result})
		all.Incidents = append(all.Incidents, health.Incident{Check: result.ID, Message: text, Count: 2})
	}
	for range 20 {
		all.Occurrences, all.History = append(all.Occurrences, health.Occurrence{Message: text}), append(all.History, TaintChange{Key: "k"})
	}
	return all
}

func TestHistoryGoesBeforeAnyFailureAndWhatGoesIsCounted(t *testing.T) {
	for failing := 0; failing < 300; failing += 5 {
		all := crowded(failing)
		encoded, _ := all.Encode()
		kept, err := FromNode(annotated(encoded))
		if err != nil || len(encoded) > maxEncoded || !reflect.DeepEqual(all, crowded(failing)) {
			t.Fatalf("%d failures: %d bytes, %v, or the original has changed", failing, len(encoded), err)
		}
		history := len(kept.Incidents) + len(kept.Occurrences) + len(kept.History)
		if len(kept.Checks)+kept.Omitted.Checks != failing || history+kept.Omitted.History != failing+40 || kept.Checkpoints == nil {
			t.Errorf("%d failures: kept %d and %d of history, and omitted %+v", failing, len(kept.Checks), history, kept.Omitted)
		}
		if kept.Omitted.Checks > 0 && (history > 0 || len(kept.Checks) < 50) {
			t.Errorf("%d failures: only %d are kept, beside %d of history", failing, len(kept.Checks), history)
		}
	}
}

func TestSilencedFailuresDoNotCrowdOutAnother(t *testing.T) {
	all := crowded(200)
	for i := range 199 {
		all.Checks[i].Silenced = true
	}
	if kept := all.Bounded().Checks; kept[len(kept)-1].Silenced {
		t.Error("the one failure that counts was left out")
	}
}

func BenchmarkBounded(b *testing.B) {
	for _, failing := range []int{25, 250} {
		b.Run(fmt.Sprint(failing), func(b *testing.B) {
			all := crowded(failing)
			for b.Loop() {
				all.Bounded()
			}
		})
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
