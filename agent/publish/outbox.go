package publish

import (
	"slices"
	"time"

	"nodevet/agent/assess"
)

// Outbox is what a recorder hands to the agent's next start. An Event keeps its name, so one that did arrive is
// refused as a duplicate.
type Outbox struct {
	Unsent []pendingEvent `json:"unsent,omitempty"`
	Series []series       `json:"series,omitempty"`
}

// Outbox returns what has not been sent, and some more Events that have yet to be queued.
func (r *Recorder) Outbox(more []assess.Event) Outbox {
	r.mu.Lock()
	defer r.mu.Unlock()
	box := Outbox{Unsent: slices.Concat(r.sending, r.transitions.pending, r.others.pending)}
	for _, event := range more {
		box.Unsent = append(box.Unsent, r.numbered(event))
	}
	for _, s := range r.series {
		box.Series = append(box.Series, s)
	}
	return box
}

// Resume takes over an earlier recorder's outbox, before Show or Run is called.
func (r *Recorder) Resume(box Outbox) {
	for _, event := range box.Unsent {
		// It may have arrived, so a repeat that was counted into it could be refused with it.
		event.Closed = true
		queue := r.queueFor(event.Event)
		queue.pending, r.lastID = append(queue.pending, event), max(r.lastID, event.ID)
	}
	for _, s := range box.Series {
		if s.Sent.Before(time.Now()) { // Otherwise the clock has stepped back, and its pause would not end.
			r.series[keyOf(s.Event.Event)] = s
		}
	}
}
