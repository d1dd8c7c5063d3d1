package assess

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// The checks of the bench, by index.
const (
	kubelet = iota
	certificate
	swap
)

var (
	pass    = health.Passed("fine")
	warn    = health.Warned("Near", "nearly")
	unknown = health.Undecided("Denied", "cannot look")
	dead    = health.Failed(health.ReasonKubeletNotRunning, "the kubelet is not running").WithRemedy("start it")
	swapOn  = health.Failed("SwapOn", "swap is on").WithRemedy("turn it off")
)

// bench feeds Assess one result a second for each check.
type bench struct {
	*Snapshot
	t       *testing.T
	now     Instant
	results [3]health.Result
	events  []Event
}

func restartable(reason health.Reason) health.Problems {
	return health.Problems{{Reason: reason, Repair: health.Restart}}
}

func benchRules() Rules {
	return Rules{WarnHold: 5 * time.Second, RecoverHold: 10 * time.Second, Checks: []Check{
		{ID: health.KubeletHealth, Area: health.Kubelet, FailHold: 2 * time.Second, MaxAge: time.Minute, Problems: restartable(dead.Reason)},
		{ID: health.KubeletCertificate, Area: health.Kubelet, FailHold: 2 * time.Second, MaxAge: time.Hour, Problems: restartable("CertificateExpired")},
		{ID: "swap", Area: health.Precondition, FailHold: time.Second, MaxAge: time.Hour, Problems: health.Problems{health.StopsKubelet("SwapOn", "swap")}},
	}, Sources: []*health.Source{{Name: "log", Reasons: []health.Reason{"Crash"}}}}
}

func newBench(t *testing.T) *bench {
	t.Helper()
	return &bench{Snapshot: Empty(benchRules()), t: t, now: Instant{Wall: time.Unix(1e9, 0).UTC()}, results: [3]health.Result{pass, pass, pass}}
}

func (b *bench) step(in Inputs) {
	b.Snapshot = Assess(b.Snapshot, in, b.now)
	b.events = append(b.events, b.Events...)
}

// hold gives a check a result for some seconds, and reports whether that was news.
func (b *bench) hold(check int, result health.Result, seconds int) (news bool) {
	b.results[check] = result
	before := b.Revision
	for range seconds {
		b.now = b.now.minus(-time.Second)
		for i, result := range b.results {
			result.ID = b.checks[i].ID
			b.step(Inputs{Run: &Run{Check: i, Result: b.checks[i].Problems.Classify(result)}})
		}
	}
	return b.Revision != before
}

func (b *bench) expect(kind corev1.NodeConditionType, status corev1.ConditionStatus, says string) {
	b.t.Helper()
	var got findings.Verdict
	b.step(Inputs{Tick: true})
	for _, condition := range b.Conditions {
		if condition.Type == kind {
			got = condition.Verdict
		}
	}
	if got.Status != status || !strings.Contains(got.Reason+" "+got.Message, says) {
		b.t.Errorf("%s is %+v, want %q with %q", kind, got, status, says)
	}
}

func (b *bench) expectKubelet(status corev1.ConditionStatus, says string) {
	b.t.Helper()
	b.expect("HostKubeletProblem", status, says)
}

func TestABlipRaisesNothing(t *testing.T) {
	b := newBench(t)
	b.hold(kubelet, pass, 1)
	for range 10 {
		if b.hold(kubelet, dead, 2) || b.hold(kubelet, warn, 2) || b.hold(kubelet, pass, 1) {
			t.Fatal("a clean restart was news")
		}
	}
	b.expectKubelet(corev1.ConditionFalse, "Healthy")
}

func TestAFaultIsRaisedAndClearsWithinAMinuteEvenAfterARelapse(t *testing.T) {
	b := newBench(t)
	for _, recovery := range []int{10, 40} {
		b.hold(kubelet, dead, 3)
		b.expectKubelet(corev1.ConditionTrue, "the kubelet is not running"+map[int]string{40: "; this has happened 2 times since 2001-09-09 01:46:41 UTC"}[recovery]+". Next: start it")
		repaired := b.now.Wall.Add(time.Second)
		b.hold(kubelet, pass, recovery)
		b.expectKubelet(corev1.ConditionTrue, "")
		b.hold(kubelet, pass, 1)
		b.expectKubelet(corev1.ConditionFalse, "Healthy")
		if kept := b.Findings.Recovered; len(kept) != 1 || kept[0].Message != dead.Message || !kept[0].Until.Equal(repaired) {
			t.Errorf("the evidence is %+v", kept)
		}
	}
}

func TestOnlyAFailureIsTrueAndItBeatsUnknown(t *testing.T) {
	b := newBench(t)
	b.hold(certificate, warn, 6)
	b.expectKubelet(corev1.ConditionFalse, "Near nearly")
	b.hold(certificate, unknown, 6)
	b.expectKubelet(corev1.ConditionUnknown, "cannot look")
	b.hold(kubelet, dead, 3)
	b.expectKubelet(corev1.ConditionTrue, "see also kubelet.certificate")
}

func TestAConditionIsWithheldUntilItsFirstResultsSettle(t *testing.T) {
	b := newBench(t)
	b.hold(kubelet, dead, 1)
	b.expectKubelet("", "")
	b.expect("HostPreconditionProblem", corev1.ConditionFalse, "Healthy")
	b.expect("HostDiskProblem", corev1.ConditionFalse, "NotChecked")
}

func TestARebootIsNotCalledSafeOnACheckThatCouldNotLook(t *testing.T) {
	rules := benchRules()
	rules.Checks[2].Problems = health.Problems{{Reason: warn.Reason, AtRestart: true}}
	b := newBench(t)
	b.Snapshot = Empty(rules)
	b.hold(2, warn, 20)
	b.expect("HostRebootUnsafe", corev1.ConditionTrue, "nearly")
	b.hold(2, unknown, 60)
	b.expect("HostRebootUnsafe", corev1.ConditionUnknown, "cannot look")
	b.hold(2, pass, 60)
	b.hold(1, unknown, 20)
	b.expect("HostRebootUnsafe", corev1.ConditionFalse, "Healthy")
}

func TestChangingFiguresAreNotNews(t *testing.T) {
	b := newBench(t)
	b.hold(kubelet, health.Failed("Low", "has 1.1 GiB of 40 GiB (3%%) for 90 seconds"), 3)
	if b.hold(kubelet, health.Failed("Low", "has 900 MiB of 40 GiB (2.2%%) for 2 minutes"), 3) {
		t.Error("figures were news")
	}
	b.expectKubelet(corev1.ConditionTrue, "900 MiB")
	held := health.Facts{Usage: &health.Usage{Consumers: []health.Consumer{{Kind: health.ConsumerPod, Name: "shop/web-1"}}}}
	if !b.hold(kubelet, health.Failed("Low", "has 900 MiB").WithFacts(held), 1) {
		t.Error("a new consumer was not news")
	}
}

func TestAConsequenceNeverRaisesASecondAlarm(t *testing.T) {
	b := newBench(t)
	b.results[swap] = swapOn
	b.hold(kubelet, dead, 3)
	b.expect("HostPreconditionProblem", corev1.ConditionTrue, "swap is on")
	b.expectKubelet(corev1.ConditionUnknown, "the kubelet is not running: swap is on. Next: turn it off")

	b.hold(swap, pass, 5)
	b.hold(kubelet, pass, 7)
	b.expect("HostPreconditionProblem", corev1.ConditionFalse, "")
	b.expectKubelet(corev1.ConditionUnknown, "swap is on")
	b.hold(kubelet, dead, 1)
	b.expectKubelet(corev1.ConditionTrue, "Next: start it")
}

func TestAStaleResultIsUnknownButNotStraightAfterAPause(t *testing.T) {
	b := newBench(t)
	b.hold(kubelet, pass, 1)
	for _, want := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionUnknown} {
		b.now = b.now.minus(-2 * time.Minute)
		b.expectKubelet(want, "")
	}
}

func TestOneDiskUnderTwoNamesIsDescribedOnceByItsHigherThreshold(t *testing.T) {
	full := func(id health.ID, threshold int64) findings.Finding {
		result := health.Failed("Low", "%s is full", id).WithFacts(health.Facts{Device: "/dev/sda", Signal: &health.Signal{Threshold: threshold}})
		result.ID = id
		return findings.Finding{Result: result}
	}
	for images, want := range map[int64]string{
		15: "imagefs.available is full | see also nodefs.available",
		10: "nodefs.available is full | see also imagefs.available",
	} {
		if got := describe([]findings.Finding{full(health.NodeFSAvailable, 10), full(health.ImageFSAvailable, images)}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestARestartDuringAFaultKeepsItsMessage(t *testing.T) {
	b := newBench(t)
	b.results[swap] = swapOn
	b.hold(kubelet, dead.Quoting(health.Quote{Text: "running with swap on"}), 3)
	want := conditionOf(b.Snapshot, "HostKubeletProblem").Message
	for range 3 {
		stored, err := b.Findings.Encode()
		if err != nil {
			t.Fatal(err)
		}
		b.Snapshot = Empty(benchRules())
		b.step(Inputs{Node: &NodeVersion{&corev1.Node{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{findings.Annotation: stored}}}}})
		b.step(Inputs{Run: &Run{Check: certificate, Result: pass}})
		if got := conditionOf(b.Snapshot, "HostKubeletProblem").Message; got != want {
			t.Errorf("%q became %q", want, got)
		}
		b.expect("HostUnfit", corev1.ConditionTrue, "KubeletNotRunning")
	}
}

func TestChecksThatSayTheSameAreQuotedOnce(t *testing.T) {
	var problems []findings.Finding
	for _, id := range []health.ID{"pods.start", "pods.stop"} {
		problems = append(problems, findings.Finding{Result: health.Result{ID: id, Status: health.Unknown, Message: "no log"}})
	}
	if got := describe(problems); got != "no log | see also pods.stop" {
		t.Error(got)
	}
}
