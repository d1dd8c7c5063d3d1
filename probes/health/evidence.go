package health

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Evidence is what a check found out about a problem, beyond the verdict in its message.
type Evidence struct {
	// Because is the cause in plain words, where the check has proof of it.
	Because string
	Quote   Quote
	// Notes are further facts, a clause each.
	Notes []string
}

// Speaker is whose words a quote holds.
type Speaker int

// The speakers.
const (
	// LastWords are what a daemon said as it exited.
	LastWords Speaker = iota
	// OwnLog is an error in the log of a daemon that still runs.
	OwnLog
	// OwnError is the error with which a component refused a request.
	OwnError
	// ServiceManager says how a daemon ended, but not why.
	ServiceManager
)

// Quote is a component's words, already fit to show.
type Quote struct {
	Speaker Speaker
	Text    string
	// At is when they were said. It is left zero for words that are recent.
	At time.Time
}

// Because records the cause that the check has proved.
func (r Result) Because(format string, args ...any) Result {
	r.Evidence.Because = fmt.Sprintf(format, args...)
	return r
}

// Quoting records the words of the component that failed.
func (r Result) Quoting(quote Quote) Result {
	r.Evidence.Quote = quote
	return r
}

// Noting records one more fact.
func (r Result) Noting(format string, args ...any) Result {
	r.Evidence.Notes = append(slices.Clip(r.Evidence.Notes), fmt.Sprintf(format, args...))
	return r
}

// testimony is what is known first-hand of why the component failed. It is empty when nothing is.
func (e Evidence) testimony() string {
	if e.Quote.Speaker == ServiceManager || e.Quote.Text == "" {
		return strings.ToLower(e.Because)
	}
	return strings.ToLower(e.Because + " " + e.Quote.Text)
}
