package assess

import (
	"maps"
	"slices"
	"time"

	"nodevet/probes/health"
)

const (
	mostOccurrences = 24
	// historyKept reaches from a Friday evening to a Monday noon.
	historyKept = 72 * time.Hour
	// oldestEvent keeps a first reading of a long boot's log from raising old news.
	oldestEvent = time.Hour
	// longestWait is how long an occurrence's Event waits for its check.
	longestWait = 5 * time.Second
)

type heldOccurrence struct {
	health.Occurrence
	check int
	since time.Duration
}

// count takes a source's batch, and reports whether that is news.
func (s *Snapshot) count(batch Batch, now Instant) bool {
	found := &s.Findings
	if batch.Checkpoint != "" && len(batch.Checkpoint) <= health.MaxCheckpoint {
		found.Checkpoints = copyOf(found.Checkpoints)
		found.Checkpoints[batch.Source] = batch.Checkpoint
	}
	if len(batch.Occurrences) == 0 {
		return false
	}
	found.OccurrenceTotals = copyOf(found.OccurrenceTotals)
	for _, o := range batch.Occurrences {
		o = o.Printable()
		o.First, o.Last = o.First.UTC().Truncate(time.Second), o.Last.UTC().Truncate(time.Second)
		found.OccurrenceTotals[o.Reason] += o.Count
		found.Occurrences = bounded(health.Tally(found.Occurrences, o))
		check := slices.IndexFunc(s.checks, func(d *debouncer) bool { return d.ID == o.Check })
		switch {
		case s.Silenced(o.Check, o.Reason):
		case o.Origin != "":
			// Each line is an Event of its own, as from node-problem-detector.
			s.Events = append(s.Events, Event{Origin: o.Origin, Warning: true, Reason: string(o.Reason), Subject: o.Message, Message: o.Message, Count: o.Count, At: o.Last})
			s.countProblem(o.Reason, o.Count)
		case now.Wall.Sub(o.Last) > oldestEvent:
		case check >= 0:
			s.held = append(slices.Clip(s.held), heldOccurrence{o, check, now.Elapsed})
			if o.Failing {
				s.Events = append(s.Events, occurred(o, false))
			}
		default:
			s.Events = append(s.Events, occurred(o, true))
		}
	}
	return true
}

func copyOf[K comparable, V any](original map[K]V) map[K]V {
	copied := make(map[K]V, len(original)+1)
	maps.Copy(copied, original)
	return copied
}

// bounded drops the oldest of the commonest reason, so that a flood of one kind does not push out another.
func bounded(list []health.Occurrence) []health.Occurrence {
	if len(list) <= mostOccurrences {
		return list
	}
	entries := map[health.Reason]int{}
	for _, o := range list {
		entries[o.Reason]++
	}
	most := slices.Max(slices.Collect(maps.Values(entries)))
	i := slices.IndexFunc(list, func(o health.Occurrence) bool { return entries[o.Reason] == most })
	return slices.Delete(list, i, i+1)
}

// releaseHeld gives each held occurrence its Event once its check has spoken. If that fails, it is the Warning.
// One that was Failing has had its Normal Event, and gets another only if the check has passed after all.
func (s *Snapshot) releaseHeld(now Instant) {
	var still []heldOccurrence
	for _, held := range s.held {
		d := s.checks[held.check]
		answered := d.hasRun() && d.observed-d.took >= held.since && d.trend() != Failing
		switch {
		case d.failing() && held.Failing:
		case d.failing() || answered || now.Elapsed-held.since >= longestWait:
			s.Events = append(s.Events, occurred(held.Occurrence, !d.failing()))
		default:
			still = append(still, held)
		}
	}
	s.held = still
}

func occurred(o health.Occurrence, warning bool) Event {
	return Event{Warning: warning, Reason: string(o.Reason), Subject: o.Subject, Message: o.Message, Count: o.Count, At: o.Last}
}

func (s *Snapshot) forget(now time.Time) {
	old := func(at time.Time) bool { return !at.IsZero() && now.Sub(at) > historyKept }
	found := &s.Findings
	found.Occurrences = slices.DeleteFunc(slices.Clone(found.Occurrences), func(o health.Occurrence) bool { return old(o.Last) })
	found.Incidents = slices.DeleteFunc(slices.Clone(found.Incidents), func(i health.Incident) bool { return old(i.Until) })
}
