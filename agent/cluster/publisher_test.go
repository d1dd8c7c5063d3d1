package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/agent/internal/publish/publishtest"
	"nodevet/probes"
)

const disk corev1.NodeConditionType = "HostDiskProblem"

// rig is a running publisher on a fake clock.
type rig struct {
	*publishtest.API
	publisher *Publisher
	found     findings.Findings
	log       bytes.Buffer
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{API: &publishtest.API{}}
		r.publisher = newPublisher(r.API, PublisherOptions{
			NodeName: "w1", Heartbeat: findings.Heartbeat, Log: slog.New(slog.NewTextHandler(&r.log, nil)), OnNode: func(*corev1.Node) {},
		})
		test(t, r)
	})
}

func (r *rig) start(t *testing.T) { go r.publisher.Run(t.Context()) }

// hold sets a verdict and lets time pass.
func (r *rig) hold(status corev1.ConditionStatus, message string, d time.Duration) {
	r.publisher.Set([]findings.Verdict{{Type: disk, Status: status, Reason: "Is" + string(status), Message: message}}, r.found)
	r.Pass(d)
}

func (r *rig) since() time.Time { return findings.Condition(&r.Node, disk).LastTransitionTime.Time }

func TestASteadyNodeCostsOneWatchAndOneWriteInFiveMinutes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		began := time.Now()
		for i := range 360 {
			r.hold(corev1.ConditionFalse, fmt.Sprintf("has %d MiB", i), 10*time.Second)
		}
		if r.Watches != 1 || r.Writes < 11 || r.Writes > 12 || len(r.Events) != 0 || !r.since().Equal(began) {
			t.Errorf("in an hour: %d watches, %d writes, %d Events, since %s", r.Watches, r.Writes, len(r.Events), r.since())
		}
	})
}

func TestARestartedAgentTakesOverTheTransitionTimeOnlyIfTheStatusHolds(t *testing.T) {
	for status, kept := range map[corev1.ConditionStatus]bool{corev1.ConditionTrue: true, corev1.ConditionFalse: false} {
		withRig(t, func(t *testing.T, r *rig) {
			earlier := time.Now().Add(-time.Hour)
			r.Node.Status.Conditions = []corev1.NodeCondition{{Type: disk, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(earlier)}}
			r.start(t)
			r.hold(status, "", time.Minute)
			if r.since().Equal(earlier) != kept || (len(r.Events) == 0) != kept || r.Writes != 1 {
				t.Errorf("%s: since %s, %d Events, %d writes", status, r.since(), len(r.Events), r.Writes)
			}
		})
	}
}

func TestWhatSomeoneElseChangesIsPutBack(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		r.hold(corev1.ConditionTrue, "full", time.Minute)
		began := r.since()
		for _, tamper := range []func(*corev1.Node){
			func(n *corev1.Node) { n.Status.Conditions = nil },
			func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionFalse },
			func(n *corev1.Node) { n.Status.Conditions[0].LastTransitionTime = metav1.Now() },
			func(n *corev1.Node) { n.Annotations[findings.Annotation] = "{" },
		} {
			_, _ = r.Edit(tamper)
			r.hold(corev1.ConditionTrue, "full", 10*time.Second)
			if _, err := findings.FromNode(&r.Node); err != nil || r.Node.Status.Conditions[0].Status != corev1.ConditionTrue || !r.since().Equal(began) {
				t.Errorf("got %+v, %v", r.Node.Status.Conditions, err)
			}
		}
		if r.Writes != 5 || len(r.Events) != 1 {
			t.Errorf("%d writes and %d Events", r.Writes, len(r.Events))
		}
	})
}

func TestAFaultThatCameAndWentWhileDeniedStillBecomesEvents(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Refuse(apierrors.NewForbidden(corev1.Resource("nodes"), "w1", errors.New("no")))
		r.start(t)
		r.hold(corev1.ConditionTrue, "full", 10*time.Minute)
		recovered := time.Now()
		r.hold(corev1.ConditionFalse, "fine", 10*time.Minute)
		if stats, lines := r.publisher.Stats(), strings.Count(r.log.String(), "needs="); !stats.Failing || stats.Failures["denied"] == 0 || lines != 2 {
			t.Errorf("want one line for the watch and one for Events: %+v\n%s", stats, &r.log)
		}

		r.Refuse(nil)
		r.hold(corev1.ConditionFalse, "fine", time.Minute)
		var reasons []string
		for _, event := range r.Events {
			reasons = append(reasons, event.Reason)
		}
		if !slices.Equal(reasons, []string{"IsTrue", "HostDiskProblemCleared"}) || !r.since().Equal(recovered) || r.publisher.Stats().Failing {
			t.Errorf("Events %q, since %s", reasons, r.since())
		}
	})
}

func TestFlappingAndChangingCausesAreBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		for i := range 3600 {
			r.found.Checks = []findings.Finding{{Result: probes.Result{Cause: fmt.Sprintf("pod-%d", i)}}}
			r.hold(corev1.ConditionTrue, "full", time.Second)
		}
		if most := 1 + 5 + 30; r.Writes < most-1 || r.Writes > most {
			t.Errorf("changing causes made %d writes in an hour, want at most %d", r.Writes, most)
		}
		r.Writes, r.Events = 0, nil
		for range 1800 {
			r.hold(corev1.ConditionFalse, "", time.Second)
			r.hold(corev1.ConditionTrue, "", time.Second)
		}
		if r.Writes > 40+180 || len(r.Events) > 1+30+60 {
			t.Errorf("flapping made %d writes and %d Events in an hour", r.Writes, len(r.Events))
		}
	})
}

func TestARivalThatIsAMomentAheadIsNotFought(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		r.hold(corev1.ConditionFalse, "", time.Minute)
		_, _ = r.Edit(func(n *corev1.Node) {
			n.Status.Conditions = []corev1.NodeCondition{{Type: disk, Status: corev1.ConditionTrue, Reason: "IsTrue", LastTransitionTime: metav1.Now()}}
		})
		r.hold(corev1.ConditionFalse, "", 2*time.Second)
		r.hold(corev1.ConditionTrue, "", time.Minute)
		if r.Writes != 1 {
			t.Errorf("%d writes, want only the first", r.Writes)
		}
	})
}
