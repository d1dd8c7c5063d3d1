package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"nodevet/agent/findings"
)

const disk corev1.NodeConditionType = "HostDiskProblem"

// fakeAPI holds one Node. The end-to-end suites prove the same behaviour on a real API server.
type fakeAPI struct {
	mu              sync.Mutex
	node            corev1.Node
	watcher         *watch.RaceFreeFakeWatcher
	refusal         error
	watches, writes int
	events          []*corev1.Event
}

func (f *fakeAPI) locked(do func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusal == nil {
		do()
	}
	return f.refusal
}

func (f *fakeAPI) refuse(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal = err
}

func (f *fakeAPI) list(context.Context) (list *corev1.NodeList, err error) {
	err = f.locked(func() { list = &corev1.NodeList{Items: []corev1.Node{*f.node.DeepCopy()}} })
	return list, err
}

func (f *fakeAPI) watch(context.Context, string) (watcher watch.Interface, err error) {
	err = f.locked(func() {
		f.watcher, f.watches = watch.NewRaceFreeFake(), f.watches+1
		watcher = f.watcher
	})
	return watcher, err
}

func (f *fakeAPI) edit(change func(*corev1.Node)) (node *corev1.Node, err error) {
	err = f.locked(func() {
		change(&f.node)
		version, _ := strconv.Atoi(f.node.ResourceVersion)
		f.node.ResourceVersion = strconv.Itoa(version + 1)
		if node = f.node.DeepCopy(); f.watcher != nil {
			f.watcher.Modify(node.DeepCopy())
		}
	})
	return node, err
}

func (f *fakeAPI) patchStatus(_ context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error) {
	return f.edit(func(node *corev1.Node) {
		f.writes++
		node.Status.Conditions, node.Annotations = conditions, map[string]string{findings.Annotation: annotation}
	})
}

func (f *fakeAPI) createEvent(_ context.Context, event *corev1.Event) error {
	return f.locked(func() { f.events = append(f.events, event) })
}

// rig is a running publisher on a fake clock.
type rig struct {
	*fakeAPI
	publisher *Publisher
	log       bytes.Buffer
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{fakeAPI: &fakeAPI{}}
		r.publisher = newPublisher(r.fakeAPI, PublisherOptions{
			NodeName: "w1", Heartbeat: findings.Heartbeat, Log: slog.New(slog.NewTextHandler(&r.log, nil)), OnNode: func(*corev1.Node) {},
		})
		test(t, r)
	})
}

func (r *rig) start(t *testing.T) { go r.publisher.Run(t.Context()) }

// hold sets a verdict and lets time pass.
func (r *rig) hold(status corev1.ConditionStatus, message string, d time.Duration) {
	r.publisher.Set([]findings.Verdict{{Type: disk, Status: status, Reason: "Is" + string(status), Message: message}}, findings.Findings{})
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) since() time.Time { return findings.Condition(&r.node, disk).LastTransitionTime.Time }

func TestASteadyNodeCostsOneWatchAndOneWriteInFiveMinutes(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		began := time.Now()
		for i := range 360 {
			r.hold(corev1.ConditionFalse, fmt.Sprintf("has %d MiB", i), 10*time.Second)
		}
		if r.watches != 1 || r.writes < 11 || r.writes > 12 || len(r.events) != 0 || !r.since().Equal(began) {
			t.Errorf("in an hour: %d watches, %d writes, %d Events, since %s", r.watches, r.writes, len(r.events), r.since())
		}
	})
}

func TestARestartedAgentTakesOverTheTransitionTimeOnlyIfTheStatusHolds(t *testing.T) {
	for status, kept := range map[corev1.ConditionStatus]bool{corev1.ConditionTrue: true, corev1.ConditionFalse: false} {
		withRig(t, func(t *testing.T, r *rig) {
			earlier := time.Now().Add(-time.Hour)
			r.node.Status.Conditions = []corev1.NodeCondition{{Type: disk, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(earlier)}}
			r.start(t)
			r.hold(status, "", time.Minute)
			if r.since().Equal(earlier) != kept || (len(r.events) == 0) != kept || r.writes != 1 {
				t.Errorf("%s: since %s, %d Events, %d writes", status, r.since(), len(r.events), r.writes)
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
			_, _ = r.edit(tamper)
			r.hold(corev1.ConditionTrue, "full", 10*time.Second)
			if _, err := findings.FromNode(&r.node); err != nil || r.node.Status.Conditions[0].Status != corev1.ConditionTrue || !r.since().Equal(began) {
				t.Errorf("got %+v, %v", r.node.Status.Conditions, err)
			}
		}
		if r.writes != 5 || len(r.events) != 1 {
			t.Errorf("%d writes and %d Events", r.writes, len(r.events))
		}
	})
}

func TestAFaultThatCameAndWentWhileDeniedStillBecomesEvents(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.refuse(apierrors.NewForbidden(corev1.Resource("nodes"), "w1", errors.New("no")))
		r.start(t)
		r.hold(corev1.ConditionTrue, "full", 10*time.Minute)
		recovered := time.Now()
		r.hold(corev1.ConditionFalse, "fine", 10*time.Minute)
		if stats, lines := r.publisher.Stats(), strings.Count(r.log.String(), "needs="); !stats.Failing || stats.Failures[denied] == 0 || lines != 2 {
			t.Errorf("want one line for the watch and one for Events: %+v\n%s", stats, &r.log)
		}

		r.refuse(nil)
		r.hold(corev1.ConditionFalse, "fine", time.Minute)
		var reasons []string
		for _, event := range r.events {
			reasons = append(reasons, event.Reason)
		}
		if !slices.Equal(reasons, []string{"IsTrue", "HostDiskProblemCleared"}) || !r.since().Equal(recovered) || r.publisher.Stats().Failing {
			t.Errorf("Events %q, since %s", reasons, r.since())
		}
	})
}

func TestFlappingAndRewordingAreBounded(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		for i := range 3600 {
			r.hold(corev1.ConditionTrue, fmt.Sprintf("held by pod-%d", i), time.Second)
		}
		if most := 1 + rewordBurst + int(time.Hour/rewordEvery); r.writes > most {
			t.Errorf("rewording made %d writes in an hour, want at most %d", r.writes, most)
		}
		r.writes, r.events = 0, nil
		for range 1800 {
			r.hold(corev1.ConditionFalse, "", time.Second)
			r.hold(corev1.ConditionTrue, "", time.Second)
		}
		if r.writes > writeBurst+int(time.Hour/writeEvery) || len(r.events) > 1+eventBurst+int(time.Hour/eventEvery) {
			t.Errorf("flapping made %d writes and %d Events in an hour", r.writes, len(r.events))
		}
	})
}

func TestARivalThatIsAMomentAheadIsNotFought(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.start(t)
		r.hold(corev1.ConditionFalse, "", time.Minute)
		_, _ = r.edit(func(n *corev1.Node) {
			n.Status.Conditions = []corev1.NodeCondition{{Type: disk, Status: corev1.ConditionTrue, Reason: "IsTrue", LastTransitionTime: metav1.Now()}}
		})
		r.hold(corev1.ConditionFalse, "", 2*time.Second)
		r.hold(corev1.ConditionTrue, "", time.Minute)
		if r.writes != 1 {
			t.Errorf("%d writes, want only the first", r.writes)
		}
	})
}
