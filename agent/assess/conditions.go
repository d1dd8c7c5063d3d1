package assess

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
)

// sameMoment is how far apart two agents may see one transition, during a rollout.
const sameMoment = 5 * time.Second

// Condition is a verdict, and since when its status has held.
type Condition struct {
	findings.Verdict
	Since time.Time

	// inherited is true until the status first changes: it may have begun before this process did.
	inherited bool
	// announced is false until a first verdict has been compared with the Node.
	announced bool
	// previousSince is when the status before this one began.
	previousSince time.Time
}

// Conditions is what the agent wants on its Node.
type Conditions []Condition

// Advance returns the conditions after new verdicts, and the transitions as Events. A condition with no verdict keeps
// its last one. Transition times are taken over from the Node, which may be nil, where they still hold.
func (previous Conditions) Advance(verdicts []findings.Verdict, node *corev1.Node, now time.Time) (Conditions, []Event) {
	next := slices.Clone(previous)
	var events []Event
	for _, verdict := range verdicts {
		i := slices.IndexFunc(next, func(c Condition) bool { return c.Type == verdict.Type })
		if i < 0 {
			next = append(next, Condition{Verdict: verdict, Since: now, inherited: true})
			continue
		}
		c := &next[i]
		if c.Status != verdict.Status {
			events = append(events, c.announce(nil)...) // A fault that began and ended before the Node was ever seen.
			after := Condition{Verdict: verdict, Since: now, announced: true, previousSince: c.Since}
			events = append(events, transition(*c, after))
			*c = after
		} else if verdict.Origin != "" && verdict.Status == corev1.ConditionTrue && verdict.Reason != c.Reason {
			events = append(events, npdTransition(Condition{Verdict: verdict, Since: now}))
		}
		c.Verdict = verdict
	}
	if node != nil {
		for i := range next {
			actual := findings.Condition(node, next[i].Type)
			events = append(events, next[i].announce(actual)...)
			next[i].adoptTime(actual)
		}
	}
	return next, events
}

// announce gives a first verdict as a transition, if it differs from what the Node has.
func (c *Condition) announce(actual *corev1.NodeCondition) []Event {
	if c.announced {
		return nil
	}
	c.announced = true
	before := Condition{Verdict: findings.Verdict{Status: corev1.ConditionFalse}}
	if actual != nil {
		before.Status, before.Reason, before.Cause, before.Since = actual.Status, actual.Reason, actual.Message, actual.LastTransitionTime.Time
	}
	if before.Status == c.Status {
		return nil
	}
	return []Event{transition(before, *c)}
}

func (c *Condition) adoptTime(actual *corev1.NodeCondition) {
	if actual == nil || actual.Status != c.Status || actual.LastTransitionTime.IsZero() {
		return
	}
	began := actual.LastTransitionTime.Time
	// A Node that missed the previous status still has the time of the one before, which is another transition.
	sameTransition := c.Since.Sub(began).Abs() < sameMoment && (began.After(c.previousSince) || c.previousSince.After(c.Since))
	if c.inherited || sameTransition {
		c.Since, c.inherited = began, false
	}
}

// inherited returns the conditions as those of an agent that has yet to compare them with the Node.
func (previous Conditions) inherited() Conditions {
	next := slices.Clone(previous)
	for i := range next {
		next[i].inherited, next[i].announced = true, false
	}
	return next
}

// ShownOn reports whether the Node has the condition's status, reason and transition time.
func (c Condition) ShownOn(node *corev1.Node) bool {
	actual := findings.Condition(node, c.Type)
	return actual != nil && actual.Status == c.Status && actual.Reason == c.Reason && actual.LastTransitionTime.Unix() == c.Since.Unix()
}
