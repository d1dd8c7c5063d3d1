package host

import "time"

// Budget bounds a scan by entries and by time. It is for one goroutine.
type Budget struct {
	Entries  int
	Deadline time.Time
	// Exceeded and Denied say that the scan left something out, for lack of budget or of permission.
	Exceeded, Denied bool
}

// Spend pays for one entry, and reports whether the scan may look at it.
func (b *Budget) Spend() bool {
	if b.Entries <= 0 || time.Now().After(b.Deadline) {
		b.Exceeded = true
		return false
	}
	b.Entries--
	return true
}

// Half runs one step of a scan on half of what is left, so that no step starves those after it.
func (b *Budget) Half(step func()) {
	kept, deadline := b.Entries/2, b.Deadline
	b.Entries, b.Deadline = b.Entries-kept, deadline.Add(-max(0, time.Until(deadline))/2)
	step()
	b.Entries, b.Deadline = b.Entries+kept, deadline
}
