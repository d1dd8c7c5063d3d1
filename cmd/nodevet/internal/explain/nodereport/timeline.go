package nodereport

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/agent/taints"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

type timelineEntry struct {
	at   time.Time
	text string
}

// History prints a node's timeline as a field.
func History(page *report.Page, node taints.NodeReport) {
	label := "history:"
	for _, entry := range timeline(node) {
		page.Field(label, words.Moment(entry.at)+" "+entry.text)
		label = ""
	}
}

// timeline merges a node's incidents, occurrences and changes of taint, oldest first.
func timeline(node taints.NodeReport) []timelineEntry {
	var entries []timelineEntry
	if node.Agent != nil {
		for _, past := range node.Agent.Incidents {
			entries = append(entries, timelineEntry{past.Since, SpellIncident(past)})
		}
		for _, o := range node.Agent.Occurrences {
			entries = append(entries, timelineEntry{o.Last, report.Occurrence(o)})
		}
	}
	for _, change := range node.History {
		entries = append(entries, timelineEntry{change.Time, spellChange(change)})
	}
	slices.SortStableFunc(entries, func(a, b timelineEntry) int { return a.at.Truncate(time.Second).Compare(b.at.Truncate(time.Second)) })
	return entries
}

// SpellIncident says how long and how often a check failed, and why.
func SpellIncident(past health.Incident) string {
	text := string(past.Check) + " failed"
	switch {
	case past.Count > 1 && past.Until.IsZero():
		text += fmt.Sprintf(" %d times, and still fails", past.Count)
	case past.Count > 1:
		text += fmt.Sprintf(" %d times in %s", past.Count, words.Span(past.Until.Sub(past.Since)))
	case past.Until.IsZero():
		text += ", and still does"
	default:
		text += " for " + words.Span(past.Until.Sub(past.Since))
	}
	if culprit, found := incident.Recurring(past); found {
		text += fmt.Sprintf(" (%d times because of %s)", culprit.Count, incident.Name(culprit))
	}
	parts := []string{text + ": " + past.Message}
	for _, cause := range slices.Backward(past.EarlierCauses) {
		parts = append(parts, "Until "+words.Moment(cause.Until)+" the cause was: "+cause.Message)
	}
	return strings.Join(parts, ". ")
}

func spellChange(change findings.TaintChange) string {
	verb := "added  "
	if change.Removed {
		verb = "removed"
	}
	text := verb + " " + spell(change.Key, change.Value, change.Effect)
	if change.Manager != "" {
		text += " by " + change.Manager
	}
	if change.Reverts {
		text += " (a revert)"
	}
	return text
}
