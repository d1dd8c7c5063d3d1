package forecast

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/health"
)

const limit = 1000

// gauge is a signal under the forecast, on a test's own clock.
type gauge struct {
	check    health.Check
	headroom float64
	floor    bool
}

func newGauge(horizon time.Duration, headroom float64) *gauge {
	g := &gauge{headroom: headroom}
	g.check = Adding(health.Check{ID: health.NodeFSAvailable, Run: g.read}, horizon)
	return g
}

func (g *gauge) read(context.Context) health.Result {
	signal := &health.Signal{Available: limit + int64(g.headroom), Threshold: limit}
	if g.floor {
		signal.Threshold, signal.Floor = 0, limit
	}
	if g.headroom < 0 {
		return health.Failed(health.ReasonBelowEvictionThreshold, "full").WithFacts(health.Facts{Signal: signal})
	}
	return health.Passed("fine").WithFacts(health.Facts{Signal: signal})
}

// fall loses so much a minute, with a run at each interval, and returns the last result.
func (g *gauge) fall(perMinute float64, length, interval time.Duration) (result health.Result) {
	for range length / interval {
		time.Sleep(interval)
		g.headroom -= perMinute * interval.Minutes()
		result = health.Render(g.check.Run(context.Background()))
	}
	return result
}

func want(t *testing.T, got health.Result, reason health.Reason, ending string, minutesLeft int64) {
	t.Helper()
	if left := (got.Facts.TimeToThresholdSeconds + 30) / 60; got.Reason != reason || !strings.HasSuffix(got.Message, ending) || left != minutesLeft {
		t.Errorf("got %s %q with %d minutes, want %s %q with %d", got.Reason, got.Message, left, reason, ending, minutesLeft)
	}
}

func TestASteadyLeakIsTimedToTheThresholdHoweverOftenItIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGauge(time.Hour, 200e6)
		want(t, g.fall(1e6, 10*time.Minute, 2*time.Second), "OK", "fine", 0)
		want(t, g.fall(1e6, 110*time.Minute, 2*time.Second), "OK", "fine", 80)
		g.fall(1e6, 35*time.Minute, 2*time.Second)
		want(t, g.fall(1e6, 5*time.Minute, time.Second/4), reasonHeadingForThreshold, "at this rate the node is tainted in about 40 minutes", 40)
	})
}

func TestASignalWithNoThresholdIsNotSaidToTaint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGauge(time.Hour, 50e6)
		g.floor = true
		want(t, g.fall(1e6, 20*time.Minute, 2*time.Second), reasonHeadingForFloor, "it reaches the floor in about 30 minutes", 30)
	})
}

func TestTheWarningEndsWhenTheLeakDoes(t *testing.T) {
	for _, lasted := range []time.Duration{20 * time.Minute, 20 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			g := newGauge(time.Hour, 1e6*(lasted.Minutes()+30))
			want(t, g.fall(1e6, lasted, 10*time.Second), reasonHeadingForThreshold, "30 minutes", 30)
			want(t, g.fall(0, 6*time.Minute, 10*time.Second), "OK", "fine", 0)
		})
	}
}

func TestTheWarningEndsAtOnceWhenTheSpaceIsFreed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGauge(time.Hour, 45e6)
		want(t, g.fall(1e6, 40*time.Minute, 2*time.Second), reasonHeadingForThreshold, "5 minutes", 5)
		g.headroom = 45e6
		for range 100 {
			want(t, g.fall(0, 2*time.Second, 2*time.Second), "OK", "fine", 0)
		}
	})
}

func TestALeakThatReturnsAfterAnEvictionIsForecastAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGauge(time.Hour, 0)
		for range 2 {
			g.headroom = 50e6
			want(t, g.fall(1e6, 20*time.Minute, 2*time.Second), reasonHeadingForThreshold, "30 minutes", 30)
			want(t, g.fall(1e6, 31*time.Minute, 2*time.Second), health.ReasonBelowEvictionThreshold, "full", 0)
		}
	})
}

func TestASawtoothThatHasTurnedOnceIsNotForecast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGauge(time.Hour, 100e6)
		g.fall(1e6, 90*time.Minute, 10*time.Second)
		for range 20 {
			g.headroom = 100e6
			g.fall(1e6, 5*time.Minute, 10*time.Second)
			for range 17 {
				want(t, g.fall(1e6, 5*time.Minute, 10*time.Second), "OK", "fine", 0)
			}
		}
	})
}

func TestAHorizonOfZeroTurnsForecastsOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		want(t, newGauge(0, 50e6).fall(1e6, 30*time.Minute, 2*time.Second), "OK", "fine", 0)
	})
}

func BenchmarkSteadySignal(b *testing.B) {
	f, at := newForecaster(time.Hour), time.Duration(0)
	b.ReportAllocs()
	for b.Loop() {
		at += 2 * time.Second
		f.observe(at, 1<<30)
	}
}
