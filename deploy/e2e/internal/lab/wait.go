//go:build e2e && linux

package lab

import (
	"testing"
	"time"
)

// Timeout is long enough for Kubernetes to notice any fault on a busy machine.
const Timeout = 4 * time.Minute

const pollInterval = 500 * time.Millisecond

// Eventually fails the test, with the last error, unless check passes within the limit.
func Eventually(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(limit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("still after %s: %v", limit, err)
		}
		time.Sleep(pollInterval)
	}
}

// Consistently fails the test unless check passes throughout the period.
func Consistently(t testing.TB, period time.Duration, check func() error) {
	t.Helper()
	for start := time.Now(); time.Since(start) < period; time.Sleep(pollInterval) {
		if err := check(); err != nil {
			t.Fatalf("after %s: %v", time.Since(start).Round(time.Second), err)
		}
	}
}
