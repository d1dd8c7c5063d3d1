package agent

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/assess"
	"nodevet/agent/config"
	"nodevet/agent/suite"
	"nodevet/probes/health"
)

// daemonStandIn is a daemon whose exit is an event, as with a pidfd.
type daemonStandIn struct {
	down   atomic.Bool
	runs   atomic.Int32
	exited chan struct{}
}

func (d *daemonStandIn) check() health.Check {
	return health.Check{
		ID: health.KubeletHealth, Area: health.Kubelet, Pace: health.Fast,
		Run: func(context.Context) health.Result {
			if d.runs.Add(1); d.down.Load() {
				return health.Failed(health.ReasonKubeletNotRunning, "not running")
			}
			return health.Passed("running")
		},
		Await: func(ctx context.Context) error {
			select {
			case <-d.exited:
			case <-ctx.Done():
			}
			return ctx.Err()
		},
	}
}

func (d *daemonStandIn) exit() {
	d.down.Store(true)
	d.exited <- struct{}{}
}

// watchDaemon runs the loop on a fake clock, with the daemon and a setting that can keep it from starting.
func watchDaemon(t *testing.T, test func(t *testing.T, d *daemonStandIn, swapOn *atomic.Bool, status func() corev1.ConditionStatus)) {
	t.Helper()
	c := config.Default()
	c.HostRoot = t.TempDir()
	checks, err := suite.NewWatch(&c)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		d, swapOn := &daemonStandIn{exited: make(chan struct{})}, &atomic.Bool{}
		checks.Checks = []health.Check{d.check(), {ID: "swap", Area: health.Precondition, Problems: health.Problems{health.StopsKubelet("SwapOn")}, Run: func(context.Context) health.Result {
			if swapOn.Load() {
				return health.Failed("SwapOn", "swap is on")
			}
			return health.Passed("off")
		}}}
		a := newAgent(checks, &c, Options{Log: slog.New(slog.DiscardHandler)})
		go a.runInputs(t.Context())
		time.Sleep(time.Minute + 100*time.Millisecond)
		test(t, d, swapOn, func() corev1.ConditionStatus {
			synctest.Wait()
			for _, verdict := range a.loop.snapshot().Conditions {
				if verdict.Type == "HostKubeletProblem" {
					return verdict.Status
				}
			}
			return ""
		})
	})
}

func TestAnExitIsNoticedByItsEventAndBelievedAfterTheHold(t *testing.T) {
	watchDaemon(t, func(t *testing.T, d *daemonStandIn, _ *atomic.Bool, status func() corev1.ConditionStatus) {
		if runs := d.runs.Load(); runs != 31 {
			t.Errorf("a healthy daemon was asked %d times in a minute", runs)
		}
		d.exit()
		for _, want := range []corev1.ConditionStatus{corev1.ConditionFalse, corev1.ConditionTrue} {
			if time.Sleep(1100 * time.Millisecond); status() != want {
				t.Errorf("got %s, want %s", status(), want)
			}
		}
	})
}

func TestACleanRestartRaisesNothing(t *testing.T) {
	watchDaemon(t, func(t *testing.T, d *daemonStandIn, _ *atomic.Bool, status func() corev1.ConditionStatus) {
		d.exit()
		time.AfterFunc(time.Second, func() { d.down.Store(false) })
		for range 100 {
			if time.Sleep(100 * time.Millisecond); status() != corev1.ConditionFalse {
				t.Fatalf("got %s", status())
			}
		}
	})
}

func TestASlowCheckIsAskedAtOnceWhyADaemonDied(t *testing.T) {
	watchDaemon(t, func(t *testing.T, d *daemonStandIn, swapOn *atomic.Bool, status func() corev1.ConditionStatus) {
		swapOn.Store(true)
		d.exit()
		for range 30 {
			if time.Sleep(100 * time.Millisecond); status() == corev1.ConditionTrue {
				t.Fatal("the kubelet raised an alarm of its own")
			}
		}
		if status() != corev1.ConditionUnknown {
			t.Errorf("got %s", status())
		}
	})
}

func TestASignalIsWatchedMoreCloselyOnlyWhileItPlunges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := config.Default()
		s := newSchedule([]health.Check{{Pace: health.Fast}}, &c, nil)
		for _, step := range []struct {
			available int64
			want      time.Duration
		}{{1000, 2 * time.Second}, {990, 2 * time.Second}, {700, 250 * time.Millisecond}, {700, 2 * time.Second}} {
			result := health.Passed("").WithFacts(health.Facts{Signal: &health.Signal{Available: step.available, Threshold: 100}})
			if got := s.pause(s.jobs[0], result, assess.Settled); got != step.want {
				t.Errorf("at %d: pause %s, want %s", step.available, got, step.want)
			}
		}
	})
}

func TestANewProblemRunsItsPossibleCausesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			failing       atomic.Bool
			cause, others atomic.Int32
		)
		counted := func(runs *atomic.Int32) func(context.Context) health.Result {
			return func(context.Context) health.Result { runs.Add(1); return health.Passed("fine") }
		}
		c := config.Default()
		go newSchedule([]health.Check{
			{ID: health.PodsStart, Pace: health.Steady, Run: func(context.Context) health.Result {
				if failing.Load() {
					return health.Warned("Unclear", "exit status 32")
				}
				return health.Passed("fine")
			}},
			{ID: "cause", Problems: health.Problems{health.StopsPods("Full")}, Run: counted(&cause)},
			{ID: "other", Run: counted(&others)},
		}, &c, new(atomic.Uint64).Load).run(t.Context(), func(assess.Run) assess.Trend { return assess.Settled })
		time.Sleep(time.Second)
		failing.Store(true)
		time.Sleep(2 * time.Minute)
		if cause.Load() != 2 || others.Load() != 1 {
			t.Errorf("the cause ran %d times, and another check %d", cause.Load(), others.Load())
		}
	})
}

func TestTheNextStartIsJudgedAgainWithinAMinuteOfAnEditAndSeldomOtherwise(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var edits, runs atomic.Uint64
		c := config.Default()
		go newSchedule([]health.Check{{
			Problems: health.Problems{{Reason: "Lost", AtRestart: true}},
			Run:      func(context.Context) health.Result { runs.Add(1); return health.Passed("fine") },
		}}, &c, edits.Load).run(t.Context(), func(assess.Run) assess.Trend { return assess.Settled })
		time.Sleep(97 * time.Second)
		before := runs.Load()
		edits.Add(1)
		time.Sleep(time.Minute - c.Holds.Warn.Duration)
		if before != 1 || runs.Load() != 2 {
			t.Errorf("it ran %d times before the edit, and %d in all", before, runs.Load())
		}
	})
}

func TestOnlyACheckThatHasNeverAppliedIsSlowedDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := config.Default()
		s := newSchedule([]health.Check{{Pace: health.Steady}, {Pace: health.Steady}}, &c, nil)
		s.pause(s.jobs[1], health.Passed("fine"), assess.Settled)
		time.Sleep(2 * editsEvery(c.Intervals))
		for i, want := range []time.Duration{editsEvery(c.Intervals), c.Intervals.Steady.Duration} {
			if got := s.pause(s.jobs[i], health.Skipped("absent"), assess.Settled); got != want {
				t.Errorf("check %d pauses for %s, want %s", i, got, want)
			}
		}
	})
}
