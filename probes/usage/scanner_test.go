package usage

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

func wantText(t *testing.T, got string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("want %q in %q", phrase, got)
		}
	}
}

// watch is a check in the agent, over a resource of 1000 tasks whose holders the test sets.
type watch struct {
	*attributed
	status  health.Status
	holders atomic.Pointer[map[string]int64]
	takes   time.Duration
	scans   atomic.Int64
}

func newWatch(takes time.Duration) *watch {
	w := &watch{takes: takes}
	w.attributed = &attributed{
		check: health.Check{ID: health.PIDAvailable, Run: w.measure}, scanners: &scanners{},
		search: search{unit: health.Tasks}, scan: w.find,
	}
	return w
}

func (w *watch) measure(context.Context) health.Result {
	signal := &health.Signal{Capacity: 1000, Available: 1000}
	for _, amount := range *w.holders.Load() {
		signal.Available -= amount
	}
	return health.Result{Status: w.status, Message: "short", Facts: health.Facts{Signal: signal}}
}

func (w *watch) find(_ search, facts health.Facts, _ host.Budget, interim func(*health.Usage)) *health.Usage {
	w.scans.Add(1)
	s := &scan{totals: totals{accounts: map[owner]*health.Consumer{}}, unit: health.Tasks, facts: facts}
	for name, amount := range *w.holders.Load() {
		s.add(owner{health.ConsumerPod, name}, amount)
	}
	interim(s.findings(unfinished))
	time.Sleep(w.takes)
	return s.findings("")
}

// hold keeps things as they are for a time, with a run every two seconds, and returns the last message.
func (w *watch) hold(length time.Duration, status health.Status, holders map[string]int64) (message string) {
	w.status = status
	w.holders.Store(&holders)
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(2 * time.Second) {
		message = health.Render(w.run(context.Background())).Message
	}
	return message
}

func TestOnlyAShortageIsScanned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(0)
		for _, status := range []health.Status{health.Pass, health.Unknown, health.Skip} {
			w.hold(time.Hour, status, nil)
		}
		w.check.Run = func(context.Context) health.Result { return health.Failed("FilesystemHung", "hung") }
		if w.hold(time.Minute, health.Fail, nil); w.scans.Load() > 0 {
			t.Errorf("%d scans", w.scans.Load())
		}
	})
}

func TestAStuckScanDelaysNothingAndIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWatch(time.Hour), time.Now()
		message := w.hold(time.Minute, health.Fail, map[string]int64{"a/hog": 900})
		wantText(t, message, "largest: pod a/hog (900 tasks)", "lower bounds, since the scan has not finished")
		if time.Since(start) != time.Minute || w.scans.Load() != 1 {
			t.Errorf("%d scans in %s", w.scans.Load(), time.Since(start))
		}
		time.Sleep(time.Hour)
	})
}

func TestASinglePassWaitsNoLongerThanItsBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWatch(time.Hour), time.Now()
		w.waits, w.status = true, health.Fail
		w.holders.Store(&map[string]int64{"a/hog": 900})
		if wantText(t, health.Render(w.run(t.Context())).Message, "pod a/hog", "lower bounds"); time.Since(start) != scanTimeout {
			t.Errorf("waited %s", time.Since(start))
		}
		time.Sleep(time.Hour)
	})
}

func TestAFlappingCheckIsScannedForAboutATwentiethOfTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newWatch(scanTime), time.Now()
		for time.Since(start) < 10*time.Hour {
			w.hold(4*time.Second, health.Fail, map[string]int64{"a/hog": 900})
			w.hold(4*time.Second, health.Pass, nil)
		}
		if share := float64(w.scans.Load()) * scanTime.Seconds() / time.Since(start).Seconds(); share > 0.051 {
			t.Errorf("scanning took %.1f%% of the time", 100*share)
		}
		time.Sleep(time.Minute)
	})
}

func TestASteadyWarningIsScannedRarelyAndAWorseOneAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(time.Second)
		if w.hold(time.Hour+20*time.Second, health.Warn, map[string]int64{"a/old": 400}); w.scans.Load() != 7 {
			t.Errorf("%d scans in an hour", w.scans.Load())
		}
		wantText(t, w.hold(4*time.Second, health.Fail, map[string]int64{"a/old": 400, "a/new": 590}), "largest: pod a/new")
	})
}

func TestAnEvictedCulpritIsStillNamedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, after := newWatch(time.Second), map[string]int64{"a/hog": 1, "a/web": 100}
		w.hold(4*time.Second, health.Fail, map[string]int64{"a/hog": 800, "a/web": 100})
		wantText(t, w.hold(14*time.Minute, health.Fail, after), "largest: pod a/hog (had 800 tasks), pod a/web (100 tasks)")
		wantText(t, w.hold(14*time.Minute, health.Fail, after), "largest: pod a/web")
	})
}

func TestAnOldCulpritIsNotBlamedForANewProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(time.Second)
		w.hold(4*time.Second, health.Fail, map[string]int64{"a/hog": 900})
		w.hold(2*time.Second, health.Pass, nil)
		for range 3 {
			if message := w.hold(2*time.Second, health.Fail, map[string]int64{"a/new": 900}); strings.Contains(message, "hog") {
				t.Error(message)
			}
		}
	})
}

func TestAConsumerThatTakesAnothersPlaceUnseenIsNamedInstead(t *testing.T) {
	for _, successor := range []int64{780, 800, 805} {
		synctest.Test(t, func(t *testing.T) {
			w := newWatch(10 * time.Millisecond)
			w.hold(10*time.Second, health.Fail, map[string]int64{"a/hog": 800, "a/web": 100})
			message := w.hold(soonestRefresh, health.Fail, map[string]int64{"a/new": successor, "a/web": 100})
			if wantText(t, message, "largest: pod a/new"); strings.Contains(message, "hog") {
				t.Error(message)
			}
		})
	}
}

func TestALevelThatDipsAndReturnsIsScannedAgain(t *testing.T) {
	for _, dip := range []health.Status{health.Pass, health.Fail} {
		synctest.Test(t, func(t *testing.T) {
			w := newWatch(3 * time.Second)
			w.hold(2*time.Second, health.Fail, map[string]int64{"a/hog": 900})
			w.hold(2*time.Second, dip, nil)
			wantText(t, w.hold(2*time.Minute, health.Fail, map[string]int64{"a/new": 900}), "largest: pod a/new")
		})
	}
}

func TestNearTiesKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(0)
		w.hold(time.Minute, health.Warn, map[string]int64{"a/one": 300, "a/two": 290})
		wantText(t, w.hold(time.Minute, health.Warn, map[string]int64{"a/one": 300, "a/two": 320}), "pod a/one (300 tasks), pod a/two (320 tasks)")
		wantText(t, w.hold(time.Minute, health.Warn, map[string]int64{"a/one": 300, "a/two": 400}), "largest: pod a/two")
	})
}

func TestALedgerStaysBoundedAndKeepsTheLargest(t *testing.T) {
	s := &scan{totals: totals{accounts: map[owner]*health.Consumer{}}}
	s.add(owner{name: "sqlservr"}, 60)
	for i := range 3 * maxOwners {
		s.add(owner{name: fmt.Sprint(i)}, 1)
	}
	s.add(owner{name: "sqlservr"}, 40)
	usage := s.findings("")
	if first := usage.Consumers[0]; len(s.accounts) > maxOwners || first.Name != "sqlservr" || first.Amount != 100 || usage.Others != 3*maxOwners-listed+1 {
		t.Errorf("%d accounts, and %+v", len(s.accounts), usage)
	}
}
