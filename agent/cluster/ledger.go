package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
)

// sameMoment is how far apart two agents may see one transition, during a rollout.
const sameMoment = 5 * time.Second

// difference is how far the Node is from what the agent believes.
type difference int

const (
	// inFigures is no difference, or one of numbers alone. It waits for the heartbeat.
	inFigures difference = iota
	inWording
	inSubstance
)

// ledger is what the agent wants on its Node, and since when. It is pure.
type ledger struct {
	entries  []entry
	findings findings.Findings
	// transitions are those that have not been made Events yet.
	transitions []transition
	// stored is the Node's annotation as last read. It is compared every few seconds, and changes once in minutes.
	stored struct {
		text string
		gist
	}
}

// gist is findings without their figures.
type gist struct{ substance, wording string }

type entry struct {
	findings.Verdict
	since time.Time
	// inherited is true until the status first changes: it may have begun before this process did.
	inherited bool
	// announced is false until a first verdict has been compared with the Node.
	announced bool
}

// transition is a change of a condition's status.
type transition struct {
	findings.Verdict
	at time.Time
}

// set takes new verdicts. A condition that they leave out keeps its last one.
func (l *ledger) set(verdicts []findings.Verdict, now time.Time) {
	for _, verdict := range verdicts {
		i := slices.IndexFunc(l.entries, func(e entry) bool { return e.Type == verdict.Type })
		if i < 0 {
			l.entries = append(l.entries, entry{Verdict: verdict, since: now, inherited: true})
			continue
		}
		e := &l.entries[i]
		if e.Status != verdict.Status {
			l.announce(e, corev1.ConditionFalse) // A fault that began and ended before the Node was ever seen.
			e.since, e.inherited = now, false
			l.transitions = append(l.transitions, transition{verdict, now})
		}
		e.Verdict = verdict
	}
}

// announce records a first verdict as a transition, if it differs from what stood before.
func (l *ledger) announce(e *entry, before corev1.ConditionStatus) {
	if !e.announced && e.Status != before {
		l.transitions = append(l.transitions, transition{e.Verdict, e.since})
	}
	e.announced = true
}

// reconcile takes over the Node's transition times where they still hold, and says how far the Node differs.
func (l *ledger) reconcile(node *corev1.Node) difference {
	worst := l.annotationDifference(node)
	for i := range l.entries {
		e := &l.entries[i]
		actual := findings.Condition(node, e.Type)
		if actual == nil {
			l.announce(e, corev1.ConditionFalse)
			worst = inSubstance
			continue
		}
		l.announce(e, actual.Status)
		began := actual.LastTransitionTime.Time
		sameSpell := actual.Status == e.Status && !began.IsZero() && (e.inherited || e.since.Sub(began).Abs() < sameMoment)
		if sameSpell {
			e.since, e.inherited = began, false
		}
		switch {
		case !sameSpell, actual.Reason != e.Reason:
			worst = inSubstance
		case actual.Message != e.Message && findings.Wording(actual.Message) != findings.Wording(e.Message):
			worst = max(worst, inWording)
		}
	}
	return worst
}

func (l *ledger) annotationDifference(node *corev1.Node) difference {
	if text := node.Annotations[findings.Annotation]; text != l.stored.text || text == "" {
		actual, err := findings.FromNode(node)
		if err != nil || actual == nil {
			return inSubstance
		}
		l.stored.text, l.stored.gist = text, summarise(actual)
	}
	switch wanted := summarise(new(l.findings.Bounded())); {
	case wanted.substance != l.stored.substance:
		return inSubstance
	case wanted.wording != l.stored.wording:
		return inWording
	default:
		return inFigures
	}
}

// substance is equal for two states of the ledger that differ in no more than words and figures.
func (l *ledger) substance() string {
	var out strings.Builder
	for _, e := range l.entries {
		fmt.Fprintln(&out, e.Type, e.Status, e.Reason)
	}
	return out.String() + summarise(&l.findings).substance
}

// summarise leaves out the recovered checks: they expire by themselves, and that is no reason to write.
func summarise(f *findings.Findings) gist {
	var kinds, texts strings.Builder
	for _, check := range f.Checks {
		fmt.Fprintln(&kinds, check.ID, check.Status, check.Reason, check.CausedBy)
		fmt.Fprintln(&texts, check.Message, check.Remedy)
	}
	for _, taint := range f.Taints {
		fmt.Fprintln(&kinds, taint.Key, taint.Effect, taint.Reason)
		fmt.Fprintln(&texts, taint.Cause)
	}
	for _, change := range f.History {
		fmt.Fprintln(&kinds, change.Key, change.Effect, change.Removed)
	}
	return gist{kinds.String(), findings.Wording(texts.String())}
}

func (l *ledger) conditions(now time.Time) []corev1.NodeCondition {
	conditions := make([]corev1.NodeCondition, len(l.entries))
	for i, e := range l.entries {
		conditions[i] = corev1.NodeCondition{
			Type: e.Type, Status: e.Status, Reason: e.Reason, Message: e.Message,
			LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(e.since),
		}
	}
	return conditions
}
