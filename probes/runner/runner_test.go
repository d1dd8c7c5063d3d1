package runner

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"nodevet/probes/health"
)

func TestAHungCheckIsUnknownAndIsNotStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts atomic.Int32
		release := make(chan struct{})
		runner := &Runner{Check: health.Check{ID: "stuck", Run: func(context.Context) health.Result {
			starts.Add(1)
			<-release
			return health.Passed("fine")
		}}}
		for range 5 {
			if got := runner.Once(t.Context()); got.Status != health.Unknown || got.Reason != reasonTimedOut || got.ID != "stuck" {
				t.Fatalf("got %+v", got)
			}
		}
		if starts.Load() != 1 {
			t.Errorf("started %d times", starts.Load())
		}
		close(release)
		synctest.Wait()
		if got := runner.Once(t.Context()); got.Status != health.Pass {
			t.Errorf("after the hang: %+v", got)
		}
	})
}

func TestAPanicAffectsOnlyItsOwnResult(t *testing.T) {
	results := All(t.Context(), []health.Check{
		{ID: "bad", Run: func(context.Context) health.Result { panic("boom") }},
		{ID: "good", Run: func(context.Context) health.Result { return health.Passed("fine") }},
		{ID: "foreign", OS: "plan9", Run: func(context.Context) health.Result { return health.Failed("Ran", "ran") }},
	})
	if results[0].Status != health.Unknown || !strings.Contains(results[0].Message, "boom") || results[1].Status != health.Pass || results[2].Status != health.Skip {
		t.Errorf("got %+v", results)
	}
}

func TestWhatTheHostSaysIsMadeSafe(t *testing.T) {
	said := "dial http://bob:s3cr3t@proxy:3128\n\x1b[2J" + strings.Repeat("x", 5000)
	got := All(t.Context(), []health.Check{{Run: func(context.Context) health.Result {
		return health.Failed("Down", "%s", said).WithRemedy("%s", said).WithFacts(health.Facts{Version: said, Items: []string{said}, Signal: &health.Signal{ThresholdSource: said}})
	}}})[0]
	for _, text := range []string{got.Message, got.Remedy, got.Facts.Version, got.Facts.Items[0], got.Facts.ThresholdSource} {
		if strings.ContainsAny(text, "\n\x1b") || strings.Contains(text, "s3cr3t") || len(text) > 1024 {
			t.Errorf("unsafe: %.80q", text)
		}
	}
}
