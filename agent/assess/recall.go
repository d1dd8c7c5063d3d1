package assess

import (
	"slices"
	"time"

	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/agent/taints"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// recall takes over what an earlier agent left on the Node. Usually nothing has run yet, but if the API server was
// away at the start, this agent has a history of its own to join to it.
func (s *Snapshot) recall(now Instant) {
	s.Recalled = true
	stored, _ := findings.FromNode(s.Node) // A damaged annotation is about to be replaced.
	switch {
	case stored == nil:
	case s.resumed: // Only the Node knows which conditions are still on it.
		s.Findings.CustomConditions = stored.CustomConditions
	default:
		s.restore(stored, now)
	}
}

// restore takes over an earlier agent's findings, from the Node or from the state directory.
func (s *Snapshot) restore(stored *findings.Findings, now Instant) {
	s.Findings.SilenceEnds = stored.SilenceEnds
	s.history = *taints.NewHistory(stored.History)
	s.Findings.CustomConditions, s.Findings.SilenceError = stored.CustomConditions, stored.SilenceError
	s.checks = slices.Clone(s.checks)
	for i, d := range s.checks {
		s.checks[i] = new(*d)
		s.checks[i].recall(stored, now)
	}
	s.recallIncidents(stored)
	s.recallOccurrences(stored)
	s.recallChanges(stored)
}

func (d *debouncer) recall(stored *findings.Findings, now Instant) {
	if d.lastFailure == nil {
		d.lastFailure = d.storedIn(stored.Recovered)
	}
	problem := d.storedIn(stored.Checks)
	switch {
	case problem == nil:
	case d.settled == nil:
		d.settled, d.worseSince = problem, nil
		if stored.Stale(now.Wall) { // Nobody has vouched for it since, so one good result ends it, as of then.
			d.betterSince = &Instant{stored.Time, now.Elapsed - now.Wall.Sub(stored.Time)}
		}
	case d.settled.Status == problem.Status && d.lastFailure == nil:
		d.settled = new(*d.settled)
		d.settled.Since, d.settled.Relapsed = problem.Since, problem.Relapsed
	case problem.Status == health.Fail && d.lastFailure == nil:
		problem.Until = d.settled.Since
		d.lastFailure = problem
	}
}

// storedIn returns a copy of this check's finding. Anyone who may write the Node may have written it.
func (d *debouncer) storedIn(list []findings.Finding) *findings.Finding {
	const longest = 1024
	i := slices.IndexFunc(list, func(f findings.Finding) bool { return f.ID == d.ID && f.Status.IsProblem() })
	if i < 0 {
		return nil
	}
	f := list[i]
	f.Area, f.Reason, f.Silenced = d.Area, safeName(f.Reason), false
	f.Message, f.Remedy = words.Line(f.Message, longest), words.Line(f.Remedy, longest)
	f.Result = d.Problems.Classify(f.Result)
	return &f
}

func safeName[S ~string](name S) S {
	const longest = 128
	return S(words.Line(string(name), longest))
}

func (s *Snapshot) recallIncidents(stored *findings.Findings) {
	earlier := slices.Clone(stored.Incidents)
	// The first release stored no incidents, but it did store the failures that had just ended.
	for _, f := range stored.Recovered {
		if incident.Latest(earlier, f.ID) < 0 && !f.Until.IsZero() {
			earlier = incident.Ended(incident.Failing(earlier, f.Result, f.Since, f.Until), f.Result, f.Until)
		}
	}
	for i := range earlier {
		past := &earlier[i]
		past.Check, past.Reason = safeName(past.Check), safeName(past.Reason)
		spansRestart := slices.ContainsFunc(s.checks, func(d *debouncer) bool { return d.ID == past.Check && d.failing() }) ||
			incident.Latest(s.Findings.Incidents, past.Check) >= 0
		if past.Until.IsZero() && (!spansRestart || incident.Latest(earlier, past.Check) != i) {
			past.Until = stored.Time
		}
	}
	s.Findings.Incidents = incident.Joined(earlier, s.Findings.Incidents)
}

func (s *Snapshot) recallOccurrences(stored *findings.Findings) {
	found := &s.Findings
	own := found.Occurrences
	found.Occurrences = nil
	for _, o := range stored.Occurrences {
		o.Reason = safeName(o.Reason)
		found.Occurrences = bounded(health.Tally(found.Occurrences, o.Printable()))
	}
	found.OccurrenceTotals, found.Checkpoints = copyOf(found.OccurrenceTotals), copyOf(found.Checkpoints)
	for _, source := range s.rules.Sources {
		if _, begun := found.Checkpoints[source.Name]; !begun && stored.Checkpoints[source.Name] != "" {
			found.Checkpoints[source.Name] = stored.Checkpoints[source.Name]
		}
	}
	for _, reason := range s.Reasons() {
		if total := stored.OccurrenceTotals[reason]; total > 0 {
			found.OccurrenceTotals[reason] += total
		}
	}
	for _, o := range own {
		// A source that began without its checkpoint has read again what was counted before.
		if i := slices.IndexFunc(found.Occurrences, o.SameKind); i >= 0 && !o.First.After(found.Occurrences[i].Last.Add(time.Second)) {
			twice := min(o.Count, found.Occurrences[i].Count)
			o.Count -= twice
			found.OccurrenceTotals[o.Reason] -= min(twice, stored.OccurrenceTotals[o.Reason])
		}
		found.Occurrences = bounded(health.Tally(found.Occurrences, o))
	}
}

// Reasons lists what the sources may report.
func (s *Snapshot) Reasons() []health.Reason {
	var reasons []health.Reason
	for _, source := range s.rules.Sources {
		reasons = append(reasons, source.Reasons...)
	}
	slices.Sort(reasons)
	return slices.Compact(reasons)
}
