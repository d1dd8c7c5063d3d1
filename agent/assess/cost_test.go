package assess

import (
	"fmt"
	"testing"
	"time"

	"nodevet/probes/health"
)

// BenchmarkFailingChecks is one step of the agent while so many of the user's checks fail. It should grow no faster than they do.
func BenchmarkFailingChecks(b *testing.B) {
	for _, count := range []int{25, 256} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			var rules Rules
			for i := range count {
				rules.Checks = append(rules.Checks, Check{ID: health.ID(fmt.Sprint("mine.file", i)), Area: health.Precondition, MaxAge: time.Hour})
			}
			s, now := Empty(rules), Instant{Wall: time.Now()}
			for i, check := range rules.Checks {
				failure := health.Failed("Missing", "/etc/file%d does not exist", i)
				failure.ID = check.ID
				s = Assess(s, Inputs{Run: &Run{Check: i, Result: failure}}, now)
			}
			if len(s.Findings.Checks) != count {
				b.Fatalf("%d checks fail", len(s.Findings.Checks))
			}
			for b.Loop() {
				Assess(s, Inputs{Tick: true}, now)
			}
		})
	}
}
