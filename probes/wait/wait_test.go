package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if began := time.Now(); !Sleep(ctx, time.Second) || Sleep(ctx, time.Hour) || time.Since(began) != time.Minute {
			t.Errorf("it slept for %s", time.Since(began))
		}
	})
}

func TestWakeupsThatNobodyHasReceivedCountAsOne(t *testing.T) {
	w := NewWakeup()
	w.Send()
	if w.Send(); len(w) != 1 {
		t.Errorf("%d are waiting", len(w))
	}
}
