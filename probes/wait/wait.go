// Package wait has the two ways in which a goroutine waits: for some time, and for another to wake it.
package wait

import (
	"context"
	"time"
)

// Sleep reports whether the whole time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Wakeup wakes the one goroutine that receives from it. Those that are sent meanwhile count as one.
type Wakeup chan struct{}

// NewWakeup returns one that has not been sent.
func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Send never blocks.
func (w Wakeup) Send() {
	select {
	case w <- struct{}{}:
	default:
	}
}
