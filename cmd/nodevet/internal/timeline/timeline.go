// Package timeline puts what changed and what happened on a node into one list.
package timeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/changes"
	"nodevet/agent/findings"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	longestMessage = 1024
	// longestQuote keeps the list a list. `nodevet status` has the whole of a current fault.
	longestQuote = 240
)

// Kind is what sort of entry it is: one of these, or a changes.Kind.
type Kind string

// The kinds.
const (
	Occurrence Kind = "occurrence"
	Incident   Kind = "incident"
	Recovery   Kind = "recovery"
	Condition  Kind = "condition"
	Taint      Kind = "taint"
	Cordon     Kind = "cordon"
	Event      Kind = "event"
	Agent      Kind = "agent"
	Joined     Kind = "joined"
)

// Entry is one thing that happened.
type Entry struct {
	Time    time.Time `json:"time"`
	Kind    Kind      `json:"kind"`
	Message string    `json:"message"`
	// Change has the parts of a change to the host.
	Change *changes.Change `json:"change,omitempty"`
}

// Report is the answer to `nodevet timeline`.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Node       string `json:"node"`
	// Entries are oldest first.
	Entries []Entry `json:"entries"`
	// Gaps say which records could not be read.
	Gaps []string `json:"gaps,omitempty"`
}

// Records is what is known of a node's past.
type Records struct {
	Name string
	// Node is nil for one that has been deleted, whose Events outlive it.
	Node   *corev1.Node
	Events []*objects.Event
	Now    time.Time
}

// Report lists what happened after a time.
func (r Records) Report(since time.Time) Report {
	t := &timeline{Report: Report{APIVersion: health.APIVersion, Node: r.Name, Entries: []Entry{}}, events: r.Events}
	stored := &findings.Findings{}
	if r.Node == nil {
		t.Gaps = append(t.Gaps, "the Node has been deleted, so only its Events are left")
	} else {
		stored = t.addRecords(r.Node, r.Now)
		t.addNode(r.Node, stored)
	}
	for _, e := range r.Events {
		t.addEvent(e, stored)
	}
	t.Entries = slices.DeleteFunc(t.Entries, func(e Entry) bool { return e.Time.Before(since) || e.Time.IsZero() })
	// Within a second the order is that in which they were added, which is from cause to effect.
	slices.SortStableFunc(t.Entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	return t.Report
}

type timeline struct {
	Report
	events     []*objects.Event
	readySince time.Time
}

func (t *timeline) add(at time.Time, kind Kind, message string) {
	t.Entries = append(t.Entries, Entry{Time: at.UTC().Truncate(time.Second), Kind: kind, Message: words.Line(message, longestMessage)})
}

// addRecords adds what the agent has stored, and returns that.
func (t *timeline) addRecords(node *corev1.Node, now time.Time) *findings.Findings {
	stored, err := findings.FromNode(node)
	if stored == nil {
		t.Gaps = append(t.Gaps, "the host's own records are missing: "+cmp.Or(err, errors.New("no agent has reported from it")).Error())
		return &findings.Findings{}
	}
	history := changes.Printable(stored.Changes)
	for _, c := range history {
		t.add(c.Time, Kind(c.Kind), spellChange(c))
		t.Entries[len(t.Entries)-1].Change = &c
	}
	for _, o := range stored.Occurrences {
		t.add(o.Last, Occurrence, report.Occurrence(o))
	}
	for _, past := range stored.Incidents {
		text := words.Clip(nodereport.SpellIncident(past), longestQuote)
		if preceding := changes.Preceding(history, past.Since); preceding != "" {
			text += ". It " + preceding
		}
		t.add(past.Since, Incident, text)
		t.add(past.Until, Recovery, string(past.Check)+" no longer fails")
	}
	for _, change := range stored.History {
		t.addTaint(change)
	}
	if stored.Stale(now) {
		t.add(stored.Time, Agent, "the agent reported for the last time")
	}
	return stored
}

func spellChange(c changes.Change) string {
	text := c.String()
	if c.Source != "" {
		text += " (" + c.Source + ")"
	}
	if !c.After.IsZero() {
		text += ", at some time in the " + words.Span(c.Time.Sub(c.After)) + " before"
	}
	if c.Count > 1 && c.Kind != changes.More {
		text += fmt.Sprintf("; that was the last of %d times", c.Count)
	}
	return text
}

func (t *timeline) addTaint(change findings.TaintChange) {
	taint := corev1.Taint{Key: change.Key, Value: change.Value, Effect: change.Effect}
	kind, text := Taint, taint.ToString()+map[bool]string{false: " was added", true: " was removed"}[change.Removed]
	if change.Key == corev1.TaintNodeUnschedulable { // The controller writes that taint, whoever cordons.
		kind, text = Cordon, map[bool]string{false: "the node was cordoned", true: "the node was uncordoned"}[change.Removed]
	} else if change.Manager != "" {
		text += " by " + change.Manager
	}
	t.add(change.Time, kind, text)
}

// addNode adds the times that the Node itself keeps. They outlast the Events, and go on after the agent has died.
func (t *timeline) addNode(node *corev1.Node, stored *findings.Findings) {
	t.add(node.CreationTimestamp.Time, Joined, "the node joined the cluster")
	for _, c := range node.Status.Conditions {
		at := c.LastTransitionTime.Time
		if c.Type == corev1.NodeReady {
			t.readySince = at
		}
		told := slices.ContainsFunc(t.events, func(e *objects.Event) bool { return conditionOf(e) == string(c.Type) && near(e.Last(), at) })
		// Nearly every other condition is False, and has been since it was first written.
		if !told && (c.Type == corev1.NodeReady || c.Status != corev1.ConditionFalse) {
			t.add(at, Condition, brief(fmt.Sprintf("%s is now %s: %s", c.Type, c.Status, cmp.Or(c.Message, c.Reason))))
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.TimeAdded != nil && !slices.ContainsFunc(stored.History, func(c findings.TaintChange) bool {
			return c.Key == taint.Key && c.Effect == taint.Effect && near(c.Time, taint.TimeAdded.Time)
		}) {
			t.addTaint(findings.TaintChange{Time: taint.TimeAdded.Time, Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
		}
	}
}

// brief leaves out the next step, which may be long out of date.
func brief(message string) string {
	message, _, _ = strings.Cut(message, ". Next: ")
	message, _, _ = strings.Cut(message, ". It was ")
	return words.Clip(message, longestQuote)
}

func near(a, b time.Time) bool { return a.Sub(b).Abs() < 15*time.Second }

// conditionOf names the condition whose change the agent's Event tells of. It is empty for any other Event.
func conditionOf(e *objects.Event) string {
	if kind, _, found := strings.Cut(e.Message, " is now "); found && !strings.Contains(kind, " ") {
		return kind
	}
	return ""
}

// addEvent leaves out what the node's records have already.
func (t *timeline) addEvent(e *objects.Event, stored *findings.Findings) {
	has := func(kind Kind) bool {
		return slices.ContainsFunc(t.Entries, func(entry Entry) bool { return entry.Kind == kind && near(entry.Time, e.Last()) })
	}
	switch {
	case conditionOf(e) != "":
		t.add(e.Last(), Condition, brief(e.Message))
	case slices.ContainsFunc(stored.Occurrences, func(o health.Occurrence) bool { return string(o.Reason) == e.Reason && near(o.Last, e.Last()) }):
	case (e.Reason == "NodeNotSchedulable" || e.Reason == "NodeSchedulable") && has(Cordon):
	case e.Reason == "Rebooted" && has(Kind(changes.Reboot)):
	case (e.Reason == "NodeReady" || e.Reason == "NodeNotReady") && near(e.Last(), t.readySince):
	case isKubeletStart(e) && has(Kind(changes.Restart)):
	// A kubelet says these at each start, whatever the node was like before.
	case slices.Contains([]string{"NodeHasSufficientMemory", "NodeHasNoDiskPressure", "NodeHasSufficientPID", "InvalidDiskCapacity", "CgroupV1"}, e.Reason) &&
		t.kubeletStarted(e):
	case e.Reason == "NodeAllocatableEnforced", e.Reason == "RegisteredNode":
	case e.Count > 1:
		t.add(e.Last(), Event, fmt.Sprintf("%s (%d times): %s", e.Reason, e.Count, brief(e.Message)))
	default:
		t.add(e.Last(), Event, e.Reason+": "+brief(e.Message))
	}
}

// isKubeletStart goes by the message, since kube-proxy's start has the same reason.
func isKubeletStart(e *objects.Event) bool {
	return e.Reason == "Starting" && strings.Contains(e.Message, "kubelet")
}

func (t *timeline) kubeletStarted(e *objects.Event) bool {
	return slices.ContainsFunc(t.events, func(other *objects.Event) bool { return isKubeletStart(other) && near(other.Last(), e.Last()) })
}

// Print prints the report as text.
func Print(page *report.Page, r Report) {
	rows := [][]string{{"TIME (UTC)", "KIND", "WHAT HAPPENED"}}
	for _, e := range r.Entries {
		rows = append(rows, []string{e.Time.Format(time.DateTime), string(e.Kind), e.Message})
	}
	if len(r.Entries) == 0 {
		page.Text("Nothing is recorded of " + r.Node + " in that time.")
	} else {
		page.Table(rows, false)
	}
	for _, gap := range r.Gaps {
		page.Text("Note: " + gap + ".")
	}
}
