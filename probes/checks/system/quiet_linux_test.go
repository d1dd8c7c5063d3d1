package system_test

import (
	"slices"
	"testing"

	"nodevet/probes/checks"
	"nodevet/probes/checks/system"
	"nodevet/probes/health"
	"nodevet/probes/runner"
)

func TestAHealthyOrBareHostRaisesNothing(t *testing.T) {
	for name, env := range system.QuietHosts(t) {
		settings := slices.DeleteFunc(env.Bind(checks.All()...), func(c health.Check) bool {
			// The clock is the real one of the machine that runs the test.
			return c.Area != health.Precondition || c.ID == "clock.sync" || c.Stage != health.Always && c.Stage != env.Stage
		})
		for _, got := range runner.All(t.Context(), settings) {
			if got.Status.IsProblem() {
				t.Errorf("%s: %s is %s: %s", name, got.ID, got.Status, got.Message)
			}
		}
	}
}
