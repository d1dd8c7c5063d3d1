package bounded

import (
	"context"
	"errors"
	"time"
)

// ErrNoAnswer means that a daemon let two requests in a row run out of time.
var ErrNoAnswer = errors.New("no answer")

// AskTwice gives a daemon half of the timeout, and then the other half. One timeout alone proves little:
// it may be that one connection, and not the daemon, is stuck.
func AskTwice[T any](ctx context.Context, timeout time.Duration, ask func(context.Context) (T, error)) (T, error) {
	var answer T
	for range 2 {
		attempt, cancel := WithTimeout(ctx, timeout/2, ErrNoAnswer)
		var err error
		answer, err = ask(attempt)
		cancel()
		if err == nil || !errors.Is(context.Cause(attempt), ErrNoAnswer) {
			return answer, err
		}
	}
	return answer, ErrNoAnswer
}
