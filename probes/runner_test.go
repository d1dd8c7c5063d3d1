package probes

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHungProbeIsUnknownAndIsNotStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts atomic.Int32
		release := make(chan struct{})
		runner := &Runner{Probe: Probe{ID: "stuck", Run: func(context.Context) Result {
			starts.Add(1)
			<-release
			return Passed("fine")
		}}}
		for range 5 {
			if got := runner.Check(t.Context()); got.Status != Unknown || got.Reason != reasonTimedOut || got.ID != "stuck" {
				t.Fatalf("got %+v", got)
			}
		}
		if starts.Load() != 1 {
			t.Errorf("started %d times", starts.Load())
		}
		close(release)
		synctest.Wait()
		if got := runner.Check(t.Context()); got.Status != Pass {
			t.Errorf("after the hang: %+v", got)
		}
	})
}

func TestAPanicAffectsOnlyItsOwnResult(t *testing.T) {
	results := CheckAll(t.Context(), []Probe{
		{ID: "bad", Run: func(context.Context) Result { panic("boom") }},
		{ID: "good", Run: func(context.Context) Result { return Passed("fine") }},
		{ID: "foreign", OS: "plan9", Run: func(context.Context) Result { return Failed("Ran", "ran") }},
	})
	if results[0].Status != Unknown || !strings.Contains(results[0].Message, "boom") || results[1].Status != Pass || results[2].Status != Skip {
		t.Errorf("got %+v", results)
	}
}

func TestWhatTheHostSaysIsMadeSafe(t *testing.T) {
	said := "dial http://bob:s3cr3t@proxy:3128\n\x1b[2J" + strings.Repeat("x", 5000)
	got := CheckAll(t.Context(), []Probe{{Run: func(context.Context) Result {
		return Failed("Down", "%s", said).WithRemedy("%s", said).WithFacts(Facts{Version: said, Items: []string{said}, Signal: &Signal{ThresholdSource: said}})
	}}})[0]
	for _, text := range []string{got.Message, got.Remedy, got.Facts.Version, got.Facts.Items[0], got.Facts.ThresholdSource} {
		if strings.ContainsAny(text, "\n\x1b") || strings.Contains(text, "s3cr3t") || len(text) > maxText {
			t.Errorf("unsafe: %.80q", text)
		}
	}
}

func TestDeniedAccessSaysWhatIsMissing(t *testing.T) {
	got := Unreadable("the config", &fs.PathError{Op: "open", Path: "/x", Err: fs.ErrPermission})
	if got.Status != Unknown || got.Reason != ReasonAccessDenied || !strings.Contains(got.Message, "/x") || got.Remedy == "" {
		t.Errorf("got %+v", got)
	}
}

func TestOneTimeoutIsNotAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for silent, want := range []error{nil, nil, ErrNoAnswer} {
			asked := 0
			_, err := AskTwice(t.Context(), 4*time.Second, func(ctx context.Context) (int, error) {
				if asked++; asked <= silent {
					<-ctx.Done()
				}
				return 0, ctx.Err()
			})
			if !errors.Is(err, want) {
				t.Errorf("after %d silences: got %v, want %v", silent, err, want)
			}
		}
	})
}
