package publish

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/assess"
	"nodevet/agent/findings"
	"nodevet/agent/publish/publishtest"
	"nodevet/probes/health"
)

const disk corev1.NodeConditionType = "HostDiskProblem"

// rig is a link with its watch and both outputs, on a fake clock. A test gives it verdicts in place of checks.
type rig struct {
	*publishtest.API
	link     *Link
	writer   *NodeWriter
	recorder *Recorder
	found    findings.Findings
	log      bytes.Buffer

	mu       sync.Mutex
	snapshot assess.Snapshot
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{API: &publishtest.API{}}
		r.connect(r.API)
		test(t, r)
	})
}

func (r *rig) connect(api API) {
	r.link = NewLink(api, "w1", slog.New(slog.NewTextHandler(&r.log, nil)))
	r.writer, r.recorder = r.link.NewNodeWriter(findings.Heartbeat), r.link.NewRecorder()
}

func (r *rig) start(t *testing.T) {
	go r.writer.Run(t.Context())
	go r.recorder.Run(t.Context())
	go r.link.Watch(t.Context(), func(node *corev1.Node) {
		r.show(nil, func(s *assess.Snapshot) { s.Node, s.NodeAbsent = node, node == nil })
	})
}

func (r *rig) show(verdicts []findings.Verdict, change func(*assess.Snapshot)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &r.snapshot
	change(s)
	s.Revision++
	s.Conditions, s.Events = s.Conditions.Advance(verdicts, s.Node, time.Now())
	r.writer.Show(new(*s))
	r.recorder.Show(s)
}

// hold sets a verdict and lets time pass.
func (r *rig) hold(status corev1.ConditionStatus, message string, d time.Duration) {
	verdict := findings.Verdict{Type: disk, Status: status, Reason: "Is" + string(status), Message: message}
	r.show([]findings.Verdict{verdict}, func(s *assess.Snapshot) { s.Findings, s.Complete = r.found, true })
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
		if stats, lines := r.link.Stats(), strings.Count(r.log.String(), "needs="); !stats.Failing || stats.Failures["denied"] == 0 || lines != 2 {
			t.Errorf("want one line for the watch and one for Events: %+v\n%s", stats, &r.log)
		}

		r.Refuse(nil)
		r.hold(corev1.ConditionFalse, "fine", time.Minute)
		var reasons []string
		for _, event := range r.Events {
			reasons = append(reasons, event.Reason)
		}
		if !slices.Equal(reasons, []string{"IsTrue", "HostDiskProblemCleared"}) || !r.since().Equal(recovered) || r.link.Stats().Failing {
			t.Errorf("Events %q, since %s", reasons, r.since())
		}
	})
}

func TestAShortFaultThatTheNodeMissedStillMovesTheTransitionTime(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		r.hold(corev1.ConditionFalse, "fine", 2*time.Second)
		r.Refuse(apierrors.NewTooManyRequests("busy", 3))
		r.hold(corev1.ConditionTrue, "full", 2*time.Second)
		recovered := time.Now()
		r.hold(corev1.ConditionFalse, "fine", 20*time.Second)
		r.Refuse(nil)
		if r.hold(corev1.ConditionFalse, "fine", time.Minute); !r.since().Equal(recovered) {
			t.Errorf("it recovered at %s, and the Node says %s", recovered, r.since())
		}
	})
}

func TestFlappingAndChangingCausesAreBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		for i := range 3600 {
			r.found.Checks = []findings.Finding{{Result: health.Result{Cause: fmt.Sprintf("pod-%d", i)}}}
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

func TestGardenersConditionIsLeftAloneWhileItIsRenewed(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		r.show([]findings.Verdict{{Type: contestedType, Status: corev1.ConditionFalse, Reason: "Healthy"}}, func(*assess.Snapshot) {})
		r.hold(corev1.ConditionFalse, "", time.Minute)
		_, _ = r.Edit(func(n *corev1.Node) {
			theirs := findings.Condition(n, contestedType)
			theirs.Reason, theirs.LastHeartbeatTime = "NoNetworkProblems", metav1.Now()
		})
		for _, want := range []string{"NoNetworkProblems", "Healthy"} {
			if r.hold(corev1.ConditionFalse, "", 40*time.Minute); findings.Condition(&r.Node, contestedType).Reason != want {
				t.Errorf("got %v, want the reason %s", r.Node.Status.Conditions, want)
			}
		}
		if count := strings.Count(r.log.String(), "Gardener"); count != 1 {
			t.Errorf("the log tells of it %d times", count)
		}
	})
}
