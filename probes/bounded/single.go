// Package bounded runs calls that may never return, such as a read of a hung mount, without piling them up.
package bounded

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// ErrPanicked marks the error of a call that panicked.
var ErrPanicked = errors.New("panic")

// Single holds at most one call in flight. The zero value is ready to use.
type Single[T any] struct {
	// Keep is how long a finished call still answers for new ones, so that the checks of one round share a reading.
	Keep time.Duration

	mu      sync.Mutex
	current *call[T]
}

type call[T any] struct {
	done  chan struct{}
	value T
	err   error
	// ended is zero while the call is in flight.
	ended time.Time
}

// Do starts fn, or joins the call that is still in flight, and waits for it until ctx ends.
func (s *Single[T]) Do(ctx context.Context, fn func() (T, error)) (T, error) {
	s.mu.Lock()
	c := s.current
	if c == nil || !c.ended.IsZero() && time.Since(c.ended) >= s.Keep {
		c = &call[T]{done: make(chan struct{})}
		s.current = c
		go s.run(c, fn)
	}
	s.mu.Unlock()

	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
		var zero T
		return zero, ctx.Err()
	}
}

func (s *Single[T]) run(c *call[T], fn func() (T, error)) {
	defer func() {
		if cause := recover(); cause != nil {
			c.err = fmt.Errorf("%w: %v", ErrPanicked, cause)
		}
		s.mu.Lock()
		c.ended = time.Now()
		s.mu.Unlock()
		close(c.done)
	}()
	growStack(false)
	c.value, c.err = fn()
}

// growStack grows a new goroutine's stack while that is nearly empty. Left to double as a check goes deeper,
// it is copied several times in every run, which is 6% of an idle agent's CPU.
//
//go:noinline
func growStack(touch bool) {
	if touch { // The frame has the room either way, and clearing it would cost half of what is saved.
		var room [12 << 10]byte
		runtime.KeepAlive(&room)
	}
}
