package taints

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonOverdue      = "Overdue"
	reasonStarting     = "Starting"
	reasonRecovered    = "Recovered"
	reasonRelapsing    = "Relapsing"
	reasonShuttingDown = "ShuttingDown"
	reasonConfigured   = "Configured"
	reasonCustom       = "Custom"

	maxName = 320
	maxText = 1536
)

// Explanation says why a node has one taint. Its text is safe to print.
type Explanation struct {
	Key    string             `json:"key"`
	Value  string             `json:"value"`
	Effect corev1.TaintEffect `json:"effect"`
	Class  Class              `json:"class"`
	Owner  string             `json:"owner"`
	// Reason is one CamelCase word from a fixed set, fit for a metric label.
	Reason string `json:"reason"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	// Check is the host check that accounts for the taint, if one does.
	Check health.ID `json:"check,omitempty"`
	// Since is when the taint was added, where the Node shows that.
	Since time.Time `json:"since,omitzero"`
	// Returns is true if the owner puts the taint back when someone removes it.
	Returns bool `json:"returns"`
	// Overdue is true if the taint should have gone by now.
	Overdue bool `json:"overdue"`
	// Fault is true if the taint makes SystemTainted True.
	Fault bool `json:"fault"`
	// Stale is true if the cause quotes findings that the agent has stopped renewing.
	Stale bool `json:"stale,omitempty"`
}

// SoundsUnwell reports whether an unknown taint is named like a fault or a start-up guard, and so is no safer to tolerate.
func (e Explanation) SoundsUnwell() bool {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(e.Key + "=" + e.Value))
	return e.Reason == reasonCustom && slices.ContainsFunc([]string{
		"unhealthy", "notready", "unready", "readiness", "broken", "faulty", "failed", "failure", "problem", "pressure", "quarantin", "remediat",
		"maintenance", "drain", "decommission", "terminati", "reboot", "upgrading", "uninitiali", "initializing", "startup",
	}, func(word string) bool { return strings.Contains(name, word) })
}

// Lifting reports whether the taint's cause has gone, so that it is about to go too.
func (e Explanation) Lifting() bool { return e.Reason == reasonRecovered }

// Finding is the explanation as the annotation stores it.
func (e Explanation) Finding() findings.Taint {
	return findings.Taint{Key: e.Key, Effect: e.Effect, Class: string(e.Class), Reason: e.Reason, Cause: e.Cause, Remedy: e.Remedy}
}

// Explain returns one explanation for each of the node's taints, in the node's order.
// found may be nil or stale. The agent passes its own, with Time set to now.
func (c Catalogue) Explain(node *corev1.Node, found *findings.Findings, now time.Time) []Explanation {
	return explainer{node: node, found: found, now: now}.explainAll(c)
}

func (x explainer) explainAll(c Catalogue) []Explanation {
	explanations := []Explanation{}
	for _, taint := range Effective(x.node) {
		explanations = append(explanations, x.explain(taint, c.lookup(taint)))
	}
	return explanations
}

// Faults gives the reason and message of SystemTainted. Both are empty if no taint reports a fault.
func Faults(explanations []Explanation) (reason, message string) {
	var keys, sentences []string
	for _, e := range explanations {
		if e.Fault && !slices.Contains(keys, e.Key) { // NoSchedule and NoExecute come in pairs.
			keys = append(keys, e.Key)
			sentences = append(sentences, fmt.Sprintf("%s: %s. Next: %s.", e.Key, e.Cause, e.Remedy))
			if reason == "" || reason == reasonRecovered {
				reason = e.Reason
			}
		}
	}
	return reason, strings.Join(sentences, " ")
}

// explainer holds everything known about one node at one time.
type explainer struct {
	node  *corev1.Node
	found *findings.Findings
	now   time.Time
	// absence is nil unless the agent's pod shows that it is not at work.
	absence *Absence
}

func (x explainer) explain(taint corev1.Taint, entry Entry) Explanation {
	e := Explanation{
		Key: words.Line(taint.Key, maxName), Value: words.Line(taint.Value, maxName),
		Effect: corev1.TaintEffect(words.Line(string(taint.Effect), maxName)),
		Class:  entry.Class, Owner: entry.Owner, Reason: entry.reason, Returns: entry.Returns,
		Cause: entry.Meaning, Remedy: x.fill(entry.Remedy, taint), Since: x.since(taint, entry),
	}
	switch mirror, mirrored := mirrorOf(taint.Key); {
	case mirrored:
		x.explainMirrored(&e, mirror)
	case entry.reason == reasonCustom:
		x.explainCustom(&e, taint)
	case entry.OverdueAfter.Duration > 0 && !e.Since.IsZero() && x.now.Sub(e.Since) > entry.OverdueAfter.Duration:
		e.Overdue, e.Reason = true, reasonOverdue
		e.Cause += fmt.Sprintf("; stuck for %s, where %s is the most it should take", words.Span(x.now.Sub(e.Since)), words.Span(entry.OverdueAfter.Duration))
		e.Remedy = x.fill(cmp.Or(entry.stuckRemedy, entry.Remedy), taint)
	}
	if taint.Effect == corev1.TaintEffectPreferNoSchedule && e.Class.Tolerable() && e.Reason != reasonConfigured && !e.SoundsUnwell() {
		e.Remedy = "nothing; with this effect pods only go elsewhere if they can, and need no toleration"
	}
	if taint.Key == Uninitialized && e.Overdue && x.node.Spec.ProviderID == "" {
		e.Cause += "; the node has no provider ID"
	}
	e.Fault = e.Class == Fault && e.Reason != reasonStarting && e.Reason != reasonShuttingDown || taint.Key == Uninitialized && e.Overdue
	e.Owner, e.Cause, e.Remedy = words.Line(e.Owner, maxName), Clause(e.Cause), Clause(e.Remedy)
	return e
}

func (x explainer) explainCustom(e *Explanation, taint corev1.Taint) {
	if added := x.addition(taint); added != nil && added.Manager != "" {
		e.Owner = added.Manager
	} else if manager, _ := lastWriter(x.node); manager != "" {
		e.Owner = "perhaps " + manager + ", which last wrote the node's taints"
	}
	if e.SoundsUnwell() {
		e.Cause = "nodevet does not know this taint, but its name says that the node is not fit for use"
		e.Remedy = "ask whoever set it to lift it when the repair or maintenance is over"
	}
	if x.found == nil {
		return
	}
	// The agent's config may know a taint that the reader's does not.
	for _, told := range x.found.Taints {
		if told.Key == taint.Key && told.Effect == taint.Effect && told.Reason != reasonCustom && Class(told.Class).valid() {
			e.Class, e.Cause, e.Remedy, e.Reason = Class(told.Class), told.Cause, told.Remedy, reasonConfigured
			if e.Overdue = told.Reason == reasonOverdue; e.Overdue {
				e.Reason = reasonOverdue
			}
		}
	}
}

// since is when the taint was added, or zero if nothing shows that.
func (x explainer) since(taint corev1.Taint, entry Entry) time.Time {
	if seconds, err := strconv.ParseInt(taint.Value, 10, 33); err == nil && (taint.Key == scaleDown || taint.Key == scaleDownCandidate) {
		return time.Unix(seconds, 0).UTC()
	}
	if taint.TimeAdded != nil {
		return taint.TimeAdded.UTC()
	}
	if added := x.addition(taint); added != nil {
		return added.Time
	}
	_, written := lastWriter(x.node) // The taint is at least as old as the last write to the list.
	switch {
	case entry.Class == Startup && !entry.Returns:
		return x.node.CreationTimestamp.UTC()
	case entry.Class == Lifecycle && x.node.DeletionTimestamp != nil:
		return x.node.DeletionTimestamp.UTC()
	case entry.OverdueAfter.Duration > 0:
		return written
	}
	return time.Time{}
}

func (x explainer) addition(taint corev1.Taint) *findings.TaintChange {
	if x.found == nil {
		return nil
	}
	if change := lastChange(x.found.History, taint); change != nil && !change.Removed {
		return change
	}
	return nil
}

func (x explainer) fill(text string, taint corev1.Taint) string {
	return strings.NewReplacer("{node}", words.Shell(x.node.Name), "{taint}", taint.ToString()).Replace(text)
}

// at spells a time, with its age once that is too long for a published message to outdate it much.
func (x explainer) at(t time.Time) string {
	if age := x.now.Sub(t); age >= 2*findings.Heartbeat {
		return fmt.Sprintf("%s (%s ago)", words.Moment(t), words.Span(age))
	}
	return words.Moment(t)
}

// Clause makes outside text fit to stand within a sentence.
func Clause(text string) string { return words.Line(strings.TrimRight(text, ". \n"), maxText) }
