package eventlog

import (
	"errors"
	"testing"
)

// Wine has no event log, so there this shows only that its absence is told from a failure.
func TestWindowsGivesItsNewestEventFirst(t *testing.T) {
	var events []Event
	err := Backward("System", "*", func(event Event) bool {
		events = append(events, event)
		return len(events) < 2
	})
	if errors.Is(err, errors.ErrUnsupported) {
		t.Log("this system has no event log")
	} else if err != nil || len(events) != 2 || events[0].Record <= events[1].Record || events[0].Provider == "" {
		t.Errorf("%+v, %v", events, err)
	}
}
