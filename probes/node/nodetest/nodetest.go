// Package nodetest runs one check on a fixture host.
package nodetest

import (
	"strings"
	"testing"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/runner"
)

// Open returns the Env of a host, and closes it with the test.
func Open(tb testing.TB, h *host.Host, options node.Options) *node.Env {
	tb.Helper()
	profile, _, err := distro.Choose(options.ProfileName, h)
	hosttest.Must(tb, err)
	return OpenAs(tb, h, profile, options)
}

// OpenAs is Open with a profile of the test's own.
func OpenAs(tb testing.TB, h *host.Host, profile distro.Profile, options node.Options) *node.Env {
	tb.Helper()
	env, err := node.OpenAs(h, profile, options)
	hosttest.Must(tb, err)
	tb.Cleanup(env.Close)
	return env
}

// Start builds a check, and returns a function that runs it and gives the result as a user sees it.
func Start(tb testing.TB, env *node.Env, definition node.Definition) func() health.Result {
	tb.Helper()
	check := &runner.Runner{Check: env.Bind(definition)[0]}
	return func() health.Result {
		tb.Helper()
		result := health.Render(check.Once(tb.Context()))
		if result.Status == health.Fail && check.Area != health.Precondition && result.Type.Reason == "" {
			tb.Errorf("%s fails with %s, which its Problems do not declare", check.ID, result.Reason)
		}
		return result
	}
}

// Run runs a check once.
func Run(tb testing.TB, env *node.Env, definition node.Definition) health.Result {
	tb.Helper()
	return Start(tb, env, definition)()
}

// Expect runs a check once. It must have the status, say the text in its message or remedy, and have a remedy for a fault.
func Expect(tb testing.TB, env *node.Env, definition node.Definition, status health.Status, says string) health.Result {
	tb.Helper()
	got := Run(tb, env, definition)
	if got.Status != status || !strings.Contains(got.Message+" | "+got.Remedy, says) {
		tb.Errorf("%s is %s: %s | %s\nwant %s with %q", got.ID, got.Status, got.Message, got.Remedy, status, says)
	}
	if (status == health.Fail || status == health.Warn) && got.Remedy == "" {
		tb.Errorf("%s has no remedy", got.ID)
	}
	return got
}
