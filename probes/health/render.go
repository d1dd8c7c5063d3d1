package health

import (
	"strings"

	"nodevet/probes/words"
)

const (
	// maxText bounds a message or remedy, whatever a daemon answered.
	maxText = 1024
	maxFact = 256
)

// Render returns the result as it is shown and stored: its evidence and its causes are in its message, and its remedy
// is that of the root cause. To render it again changes nothing.
func Render(r Result) Result {
	message := r.Message + r.Evidence.String()
	if r.cause != nil {
		// The cause says it better than the diagnosis that led to it.
		cause := Render(*r.cause)
		message, r.Remedy = r.Message+": "+cause.Message+Evidence{Quote: r.Evidence.Quote, Notes: r.Evidence.Notes}.String(), cause.Remedy
	}
	if message != r.Message {
		r.Message = words.Line(message, maxText)
	}
	r.Evidence, r.cause = Evidence{}, nil
	return r
}

// RenderAll renders each result.
func RenderAll(results []Result) []Result {
	rendered := make([]Result, len(results))
	for i, result := range results {
		rendered[i] = Render(result)
	}
	return rendered
}

// String gives the clauses that follow a verdict.
func (e Evidence) String() string {
	var text strings.Builder
	if e.Because != "" {
		text.WriteString(", because " + e.Because)
	}
	for _, note := range e.Notes {
		text.WriteString("; " + note)
	}
	if e.Quote.Text != "" {
		text.WriteString([...]string{
			LastWords: "; its last words: ", OwnLog: "; its log says: ", OwnError: ": ", ServiceManager: "; systemd says: ",
		}[e.Quote.Speaker] + e.Quote.Text)
	}
	if !e.Quote.At.IsZero() {
		text.WriteString(" (at " + words.Moment(e.Quote.At) + ")")
	}
	return text.String()
}

// Printable is the one place where what the host said is made safe to show.
func (r Result) Printable() Result {
	r.Message, r.Remedy = words.Line(r.Message, maxText), words.Line(r.Remedy, maxText)
	facts := &r.Facts
	for _, text := range []*string{&facts.Path, &facts.Device, &facts.Name, &facts.Version, &facts.Found, &facts.Wanted} {
		*text = words.Line(*text, maxFact)
	}
	facts.Usage = facts.Usage.printable()
	if facts.Signal != nil {
		facts.Signal = new(*facts.Signal) // Callers that shared one run share the original.
		facts.ThresholdSource = words.Line(facts.ThresholdSource, maxFact)
	}
	items := facts.Items
	facts.Items = nil
	for _, item := range items {
		facts.Items = append(facts.Items, words.Line(item, maxFact))
	}
	return r
}
