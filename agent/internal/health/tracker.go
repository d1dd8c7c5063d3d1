// Package health turns results over time into conditions. It is pure: the caller supplies the time.
package health

import (
	"slices"
	"time"

	"nodevet/agent/findings"
	"nodevet/probes"
	"nodevet/probes/words"
)

const (
	reasonStale probes.Reason = "ResultStale"
	// evidenceKept outlasts the kubelet's usual 5 minutes of pressure, and a few multiples of it.
	evidenceKept = 30 * time.Minute
)

// Check is what the tracker needs to know of a probe.
type Check struct {
	ID   probes.ID
	Area probes.Area
	// FailHold is how long the check must fail before it is believed.
	FailHold time.Duration
	// MaxAge is how long a result stays good.
	MaxAge time.Duration
}

// Holds is how long the other changes must last before they are believed.
type Holds struct{ Warn, Recover time.Duration }

// Trend is whether a check's latest result agrees with what is believed.
type Trend int

// The trends.
const (
	Settled Trend = iota
	// Failing is a failure that has not lasted its hold yet.
	Failing
	// Changing is any other change that has not lasted its hold yet.
	Changing
)

// Tracker holds every check's history. It is not safe for concurrent use.
type Tracker struct {
	holds  Holds
	tracks []track
}

// NewTracker returns a tracker with no results yet. Checks are named by their index from here on.
func NewTracker(checks []Check, holds Holds) *Tracker {
	t := &Tracker{holds: holds, tracks: make([]track, len(checks))}
	for i, check := range checks {
		t.tracks[i].Check = check
	}
	return t
}

// Observe takes the result of a run. It reports whether there is news to publish, which changed numbers are not.
func (t *Tracker) Observe(check int, result probes.Result, started, now time.Time) (news bool, trend Trend) {
	track := &t.tracks[check]
	return track.observe(result, started, now, t.holds), track.trend()
}

// Expire counts every result that has outlived its age as unknown. That too must last its hold, so that waking
// from a pause of the whole machine does not disturb a condition.
func (t *Tracker) Expire(now time.Time) {
	for i := range t.tracks {
		if track := &t.tracks[i]; !track.observed.IsZero() && now.Sub(track.observed) > track.MaxAge {
			observed := track.observed
			stale := probes.Undecided(reasonStale, "the last result is %s old", words.Span(now.Sub(observed)))
			stale.ID = track.ID
			track.observe(stale, now, now, t.holds)
			track.observed = observed
		}
	}
}

// Complete reports whether every check has run at least once.
func (t *Tracker) Complete() bool {
	return !slices.ContainsFunc(t.tracks, func(track track) bool { return track.observed.IsZero() })
}

// Latest returns the newest result of each check that has run, whether or not it has lasted, and how long each took.
func (t *Tracker) Latest() ([]probes.Result, []time.Duration) {
	results, took := make([]probes.Result, 0, len(t.tracks)), make([]time.Duration, 0, len(t.tracks))
	for i := range t.tracks {
		if track := &t.tracks[i]; !track.observed.IsZero() {
			results, took = append(results, track.latest), append(took, track.took)
		}
	}
	return probes.Link(results), took
}

// Assessment is what the agent believes of the host.
type Assessment struct {
	// Conditions leaves out those that still wait for a first settled result.
	Conditions []findings.Verdict
	// Problems is worst first.
	Problems  []findings.Finding
	Recovered []findings.Finding
}

// Assess derives the conditions from the settled results.
func (t *Tracker) Assess(now time.Time) Assessment {
	var a Assessment
	a.Problems = t.problems()
	for _, condition := range findings.HostConditions() {
		if verdict, decided := t.verdict(condition, a.Problems); decided {
			a.Conditions = append(a.Conditions, verdict)
		}
	}
	for i := range t.tracks {
		track := &t.tracks[i]
		if failure := track.lastFailure; failure != nil && track.settled.Status != probes.Fail && now.Sub(failure.Until) < evidenceKept {
			a.Recovered = append(a.Recovered, *failure)
		}
	}
	return a
}

func (t *Tracker) problems() []findings.Finding {
	var (
		tracks  []*track
		results []probes.Result
	)
	for i := range t.tracks {
		if track := &t.tracks[i]; track.settled != nil && track.settled.Status.IsProblem() {
			tracks, results = append(tracks, track), append(results, track.settled.Result)
		}
	}
	var problems []findings.Finding
	for i, result := range probes.Link(results) {
		track := tracks[i]
		switch {
		case result.CausedBy != "":
			track.consequence = &result
		case track.consequence != nil && !track.betterSince.IsZero():
			// The cause was repaired first. This one is on its way too, and must not raise an alarm as it goes.
			result = *track.consequence
		}
		problem := *track.settled
		problem.Result = result
		problems = append(problems, problem)
	}
	slices.SortStableFunc(problems, func(a, b findings.Finding) int { return b.Urgency() - a.Urgency() })
	return problems
}
