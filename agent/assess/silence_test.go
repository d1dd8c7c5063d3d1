package assess

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/probes/health"
)

func (b *bench) silence(text string, writers ...metav1.ManagedFieldsEntry) {
	b.step(Inputs{Node: &NodeVersion{&corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Annotations: map[string]string{findings.SilenceAnnotation: text}, ManagedFields: writers,
	}}}})
}

func (b *bench) eventsOf(reason string) int {
	return len(slices.DeleteFunc(slices.Clone(b.events), func(e Event) bool { return e.Reason != reason }))
}

func TestASilencedCheckFeedsNoConditionUntilItsEndAndStaysVisible(t *testing.T) {
	for _, name := range []string{"kubelet.health", "kubelet", "KubeletNotRunning"} {
		b := newBench(t)
		b.hold(kubelet, dead, 3)
		b.silence("Other, " + name + " = " + b.now.Wall.Add(time.Minute).In(time.FixedZone("", 3600)).Format(time.RFC3339) + ",")
		b.expectKubelet(corev1.ConditionFalse, "Silenced")
		b.expect(conditions.Unfit, corev1.ConditionFalse, "")
		if latest, _ := b.Latest(); !latest[kubelet].Silenced || !b.Findings.Checks[0].Silenced || b.Findings.SilenceError != "" {
			t.Errorf("%s: %+v, %+v", name, latest, b.Findings)
		}
		b.hold(kubelet, dead, 59)
		b.expectKubelet(corev1.ConditionFalse, "Silenced")
		if !b.hold(kubelet, dead, 1) {
			t.Error("the end was no news")
		}
		b.expectKubelet(corev1.ConditionTrue, "")
	}
}

func TestSilencingACauseDoesNotSilenceItsConsequence(t *testing.T) {
	b := newBench(t)
	b.results[swap] = swapOn
	b.hold(kubelet, dead, 3)
	b.silence("swap")
	b.expect("HostPreconditionProblem", corev1.ConditionFalse, "Silenced")
	b.expectKubelet(corev1.ConditionTrue, "KubeletNotRunning")
	b.expect(conditions.Unfit, corev1.ConditionTrue, "KubeletNotRunning")
}

func TestADurationCountsFromWhenItWasSetAndNoLaterWriteMovesIt(t *testing.T) {
	b := newBench(t)
	set := b.now.Wall.Add(-time.Hour)
	writtenAt := func(at time.Time) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Time: &metav1.Time{Time: at}, FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:nodevet.io/silence":{}}}}`)}
	}
	b.silence("kubelet=2h,swap=30m", writtenAt(set))
	b.silence("kubelet=2h,swap=30m,?", writtenAt(b.now.Wall))
	b.silence("kubelet=2h,swap=30m,Crash=1d", writtenAt(b.now.Wall))
	want := []health.Silence{{Name: "kubelet", Until: set.Add(2 * time.Hour)}, {Name: "Crash", Until: b.now.Wall.Add(24 * time.Hour)}}
	if !slices.Equal(b.Findings.Silences, want) {
		t.Errorf("got %v, want %v", b.Findings.Silences, want)
	}
	b.silence("")
	if b.silence("swap=30m"); len(b.Findings.Silences) != 1 {
		t.Error("a silence that was removed and set again does not start again")
	}
}

func TestASilencedOccurrenceIsCountedButNoEvent(t *testing.T) {
	b := newBench(t)
	b.silence("Crash")
	b.step(Inputs{Batch: &Batch{"log", health.Batch{Occurrences: []health.Occurrence{health.Occurred(b.now.Wall, "Crash", "daemon", "it crashed")}}}})
	if b.eventsOf("Crash") != 0 || b.Findings.OccurrenceTotals["Crash"] != 1 {
		t.Errorf("%+v, %+v", b.events, b.Findings)
	}
}

func TestAMalformedSilenceSilencesNothingAndSaysSoOnce(t *testing.T) {
	byAgent := metav1.ManagedFieldsEntry{Subresource: "status", FieldsV1: &metav1.FieldsV1{Raw: []byte(`{"f:metadata":{"f:annotations":{"f:nodevet.io/silence":{}}}}`)}}
	for text, says := range map[string]string{
		"kubelet,swap=-2h":             "not a time",
		"kubelet,swap=0":               "not a time",
		"kubelet,swap=2":               "not a time",
		"kubelet,swap=":                "not a time",
		"kubelet swap":                 "not a check",
		"kubelet,*":                    "not a check",
		"kubelet,\x1b[2J":              `\x1b`,
		strings.Repeat("kubelet,", 40): "more than 32",
		"kubelet.helth":                "nearest is kubelet.health",
		"HostKubeletProblem":           "is a condition",
		"kubelet":                      "nodes/status",
	} {
		b := newBench(t)
		b.hold(kubelet, dead, 3)
		var writers []metav1.ManagedFieldsEntry
		if says == "nodes/status" {
			writers = append(writers, byAgent)
		}
		b.silence(text, writers...)
		b.silence(text, writers...)
		b.expectKubelet(corev1.ConditionTrue, "")
		if !strings.Contains(b.Findings.SilenceError, says) || b.eventsOf("SilenceInvalid") != 1 {
			t.Errorf("%q: %q, %d Events", text, b.Findings.SilenceError, b.eventsOf("SilenceInvalid"))
		}
	}
}
