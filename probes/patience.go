package probes

import (
	"context"
	"errors"
	"time"
)

// ErrNoAnswer means that a daemon let two requests in a row run out of time.
var ErrNoAnswer = errors.New("no answer")

// AskTwice gives a daemon half of its patience, and then the other half. One timeout alone proves little:
// it is also what a pause of this process or of the whole machine looks like.
func AskTwice[T any](ctx context.Context, patience time.Duration, ask func(context.Context) (T, error)) (T, error) {
	var answer T
	for range 2 {
		attempt, cancel := context.WithTimeout(ctx, patience/2)
		deadline, _ := attempt.Deadline()
		var err error
		answer, err = ask(attempt)
		cancel()
		if err == nil || time.Now().Before(deadline) {
			return answer, err
		}
	}
	return answer, ErrNoAnswer
}
