package assess

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Event is something to tell once. Those with the same type, reason and subject are repeats of each other.
type Event struct {
	// Condition is set if the Event is a change of that condition's status.
	Condition corev1.NodeConditionType
	// Origin replaces nodevet as the Event's source.
	Origin  string
	Warning bool
	Reason  string
	Subject string
	Message string
	Count   int
	At      time.Time
}

func transition(before, after Condition) Event {
	if after.Origin != "" {
		return npdTransition(after)
	}
	event := Event{
		Condition: after.Type, Subject: string(after.Type), Reason: after.Reason, Count: 1, At: after.Since,
		Message: fmt.Sprintf("%s is now %s: %s", after.Type, after.Status, after.Message),
	}
	if after.Status != corev1.ConditionFalse {
		// One fault gives one Warning, from the condition that is nearest to its cause.
		follows := after.Reason == reasonConsequence || after.Type == conditions.Tainted && after.Check != ""
		// The witness is evicted, and fails to start, for faults that have their own Warning.
		event.Warning = !follows && after.Reason != string(health.ReasonWitnessMissing)
		if after.Type == conditions.Unfit {
			event.Warning, event.Reason = false, string(after.Type)
		}
		return event
	}
	lasted := ""
	if !before.Since.IsZero() && after.Since.After(before.Since) {
		lasted = " for " + words.Span(after.Since.Sub(before.Since))
	}
	const longestCause = 600
	event.Reason = string(after.Type) + "Cleared"
	event.Message = fmt.Sprintf("%s is now False: %s. It was %s%s (%s): %s", after.Type, words.Clip(after.Message, longestCause/2),
		before.Status, lasted, before.Reason, words.Line(before.Cause, longestCause))
	return event
}

func earlyWarning(warning health.Result, now time.Time) Event {
	return Event{Warning: true, Reason: string(warning.Reason), Subject: string(warning.ID), Message: withNextStep(warning), Count: 1, At: now}
}

func withNextStep(result health.Result) string {
	if result.Remedy == "" {
		return result.Message
	}
	return result.Message + ". Next: " + result.Remedy
}
