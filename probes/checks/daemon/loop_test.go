package daemon

import (
	"testing"
	"time"
)

func TestWhichExitsAreALoopAndForHowLong(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		every time.Duration
		crash bool
		// from is the exit, counted from 1, at which the loop is known. probation is how long it outlasts the last.
		from      int
		probation time.Duration
	}{
		"killed every 5 s":         {5 * time.Second, true, 4, 20 * time.Second},
		"stopped every 5 s":        {5 * time.Second, false, 4, 20 * time.Second},
		"a crash every 3 minutes":  {3 * time.Minute, true, 4, 6 * time.Minute},
		"a crash every hour":       {time.Hour, true, never, 0},
		"an operator's, each 25 s": {25 * time.Second, false, never, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var h history
			now := time.Unix(1e9, 0)
			for n := 1; n <= 14; n++ {
				now = now.Add(c.every)
				if want := c.from != never && n > c.from; h.looping(now) != want {
					t.Errorf("just before exit %d, looping is %t", n, !want)
				}
				h = h.after(exit{At: now, Short: n > 1 && c.every < shortLife, Crash: c.crash}, "")
				h = parseHistory(h.checkpoint(), now)
				if want := c.from != never && n >= c.from; h.looping(now) != want {
					t.Errorf("after exit %d, looping is %t", n, !want)
				}
			}
			if c.from == never {
				return
			}
			if now = now.Add(c.probation); !h.looping(now.Add(-time.Second)) || h.looping(now) {
				t.Errorf("the loop does not end after %s: %+v", c.probation, h.Loop)
			}
			if h.after(exit{At: now, Crash: true}, "").looping(now) {
				t.Error("one crash revived the loop")
			}
		})
	}
}

func TestACheckpointThatCannotBeTrustedIsNoLoop(t *testing.T) {
	for _, checkpoint := range []string{"", "{", `{"loop":{"probation":1000000000000}}`, `{"exits":[{"at":"2999-01-01T00:00:00Z"}],"loop":{"probation":1}}`} {
		if now := time.Now(); parseHistory(checkpoint, now).looping(now) {
			t.Errorf("%s is a loop", checkpoint)
		}
	}
}

func FuzzNoCheckpointKeepsALoopForEver(f *testing.F) {
	f.Add(`{"exits":[{"at":"2026-01-01T00:00:00Z","short":true}],"loop":{"exits":3,"probation":60000000000}}`)
	f.Fuzz(func(t *testing.T, checkpoint string) {
		now := time.Date(2026, 1, 1, 0, 0, 1, 0, time.UTC)
		h := parseHistory(checkpoint, now).after(exit{At: now, Short: true, Crash: true}, "died")
		if len(h.Exits) > exitsKept || h.looping(now.Add(longestProbation)) {
			t.Errorf("got %s", h.checkpoint())
		}
	})
}
