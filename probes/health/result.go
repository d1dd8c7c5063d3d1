// Package health is the vocabulary that every check shares, and the one model of what causes what.
package health

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// Status is the verdict of one check.
type Status string

// The verdicts. Unknown means that nodevet could not look, and Skip that the check does not apply here.
const (
	Pass    Status = "pass"
	Warn    Status = "warn"
	Fail    Status = "fail"
	Unknown Status = "unknown"
	Skip    Status = "skip"
)

// Statuses lists every status, from the least to the most severe.
func Statuses() []Status { return []Status{Skip, Pass, Warn, Unknown, Fail} }

// Severity orders statuses: higher is worse.
func (s Status) Severity() int { return slices.Index(Statuses(), s) }

// IsProblem reports whether someone should read the result.
func (s Status) IsProblem() bool { return s.Severity() > Pass.Severity() }

// Result is what one check found. Its methods return a changed copy, and nothing edits it once the check has returned.
type Result struct {
	ID     ID     `json:"id"`
	Status Status `json:"status"`
	Reason Reason `json:"reason"`
	// Message says what was measured, where, and against which limit. Render adds the evidence and the cause to it.
	Message string `json:"message"`
	// Remedy is the next step.
	Remedy string `json:"remedy,omitempty"`
	// CausedBy names the failing check that accounts for this result. Diagnose sets it.
	CausedBy ID `json:"causedBy,omitempty"`
	// Cause tells apart the problems that share a reason, such as the line of a log that says why a daemon is down.
	// A new cause is published at once, so it holds no figure or time that changes while the problem lasts.
	Cause string `json:"cause,omitempty"`
	Facts Facts  `json:"facts,omitzero"`
	// Silenced marks a result that the Node's nodevet.io/silence annotation keeps out of conditions and alerts.
	Silenced bool `json:"silenced,omitempty"`
	// Evidence is what the check found out beyond its verdict.
	Evidence Evidence `json:"-"`
	// Type is the check's declaration for this reason. The runner sets it.
	Type ProblemType `json:"-"`
	// Tried says when the job behind each Shared problem last worked or, for this result's own reason, last failed.
	Tried map[Reason]time.Time `json:"-"`
	// Escalating marks a warning that will become an outage if it is left, and so earns an Event.
	Escalating bool `json:"-"`
	// NoShortage marks a failure that no shortage gives, although others of its type mimic one.
	NoShortage bool `json:"-"`

	// spared lists the checks that this failure cannot have affected, although its type can.
	spared []ID
	// cause is the result that CausedBy names, from Diagnose until Render.
	cause *Result
}

// Passed builds a passing result, whose message shows the value that was found.
func Passed(format string, args ...any) Result { return newResult(Pass, reasonOK, format, args...) }

// Warned builds a result for something that works now but needs attention.
func Warned(reason Reason, format string, args ...any) Result {
	return newResult(Warn, reason, format, args...)
}

// Failed builds a result for something that is broken.
func Failed(reason Reason, format string, args ...any) Result {
	return newResult(Fail, reason, format, args...)
}

// Undecided builds a result for something that could not be judged.
func Undecided(reason Reason, format string, args ...any) Result {
	return newResult(Unknown, reason, format, args...)
}

// Skipped builds a result for a check that does not apply here.
func Skipped(format string, args ...any) Result {
	return newResult(Skip, reasonNotApplicable, format, args...)
}

func newResult(status Status, reason Reason, format string, args ...any) Result {
	return Result{Status: status, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// WithRemedy adds the next step.
func (r Result) WithRemedy(format string, args ...any) Result {
	r.Remedy = fmt.Sprintf(format, args...)
	return r
}

// WithFacts adds the measurements.
func (r Result) WithFacts(facts Facts) Result {
	r.Facts = facts
	return r
}

// TriedAt records when the job that these problems stop was last tried. Without that, the node is no proof to its peers
// that the problems are their own. A time of zero records nothing.
func (r Result) TriedAt(at time.Time, reasons ...Reason) Result {
	if at.IsZero() {
		return r
	}
	tried := map[Reason]time.Time{}
	maps.Copy(tried, r.Tried)
	for _, reason := range reasons {
		tried[reason] = at
	}
	r.Tried = tried
	return r
}

// AsEscalating marks a warning that will become an outage if it is left.
func (r Result) AsEscalating() Result {
	r.Escalating = true
	return r
}

// Sparing records that this failure cannot account for the problems of some checks, although others of its type can.
func (r Result) Sparing(ids ...ID) Result {
	r.spared = slices.Concat(r.spared, ids)
	return r
}

// AsWarning lowers a failure to a warning, for a fault that breaks nothing here or yet.
func (r Result) AsWarning() Result {
	if r.Status == Fail {
		r.Status = Warn
	}
	return r
}

// WhileBooting turns a failure into the warning that a host gets while it starts up.
func (r Result) WhileBooting() Result {
	if r.Status == Fail {
		r.Status, r.Reason = Warn, ReasonStarting
		return r.Noting("the host has only just booted")
	}
	return r
}
