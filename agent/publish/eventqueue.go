package publish

import (
	"slices"
	"time"

	"nodevet/agent/assess"
)

// eventKey is equal for Events that are repeats of each other.
type eventKey struct {
	warning         bool
	reason, subject string
}

// pendingEvent is one Event or a run of repeats, with the message and time of the last.
type pendingEvent struct {
	assess.Event
	First time.Time
	// ID is the end of its name in the cluster.
	ID int64
	// Closed is true once no repeat may be counted into it.
	Closed bool
}

func keyOf(e assess.Event) eventKey { return eventKey{e.Warning, e.Reason, e.Subject} }

// eventQueue holds Events until they may be sent, oldest first.
type eventQueue struct {
	// mergeFrom is the length from which a repeat is counted into one that waits.
	mergeFrom, capacity int
	pending             []pendingEvent
}

// push returns how many Events it dropped to make room. They are the oldest of the commonest reason.
func (q *eventQueue) push(event pendingEvent) (dropped int) {
	if len(q.pending) >= q.mergeFrom {
		for i, waiting := range slices.Backward(q.pending) {
			if !waiting.Closed && keyOf(waiting.Event) == keyOf(event.Event) {
				event.Count += waiting.Count
				q.pending[i].Event = event.Event
				return 0
			}
		}
	}
	if q.pending = append(q.pending, event); len(q.pending) <= q.capacity {
		return 0
	}
	shares := q.shares()
	victim := 0
	for i, waiting := range q.pending {
		if shares[waiting.Reason] > shares[q.pending[victim].Reason] {
			victim = i
		}
	}
	return q.take(victim).Count
}

// shares counts the waiting Events of each reason.
func (q *eventQueue) shares() map[string]int {
	shares := map[string]int{}
	for _, waiting := range q.pending {
		shares[waiting.Reason]++
	}
	return shares
}

func (q *eventQueue) take(i int) pendingEvent {
	event := q.pending[i]
	q.pending = slices.Delete(q.pending, i, i+1)
	return event
}
