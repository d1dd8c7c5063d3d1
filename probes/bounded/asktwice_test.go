package bounded

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneTimeoutIsNotAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for silent, want := range []error{nil, nil, ErrNoAnswer} {
			asked := 0
			_, err := AskTwice(t.Context(), 4*time.Second, func(ctx context.Context) (int, error) {
				if asked++; asked <= silent {
					<-ctx.Done()
				}
				return 0, ctx.Err()
			})
			if !errors.Is(err, want) {
				t.Errorf("after %d silences: got %v, want %v", silent, err, want)
			}
		}
	})
}
