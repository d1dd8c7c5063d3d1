package bounded

import (
	"context"
	"sync"
	"time"
)

// timeoutSteps is how many turns on the CPU a call is sure to get before it is given up.
const timeoutSteps = 16

// WithTimeout is context.WithTimeoutCause counted in steps, each of which starts only once the last has run.
// Time in which this process is starved of CPU, or paused, then stretches the wait and is not held against the callee.
func WithTimeout(parent context.Context, timeout time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	var (
		mu    sync.Mutex
		timer *time.Timer
		steps int
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(timeout/timeoutSteps, func() {
		mu.Lock()
		defer mu.Unlock()
		if steps++; steps == timeoutSteps {
			cancel(cause)
		} else if ctx.Err() == nil {
			timer.Reset(timeout / timeoutSteps)
		}
	})
	return ctx, func() {
		cancel(nil)
		timer.Stop()
	}
}
