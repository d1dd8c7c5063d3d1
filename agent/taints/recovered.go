package taints

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// explainRecovered covers a taint that outlives its cause, and reports whether this is one.
func (x explainer) explainRecovered(e *Explanation, m mirror, said string) bool {
	recovered := x.bearing(m, x.found.Recovered)
	if len(recovered) == 0 {
		return false
	}
	last := slices.MaxFunc(recovered, func(a, b findings.Finding) int { return a.Until.Compare(b.Until) })
	if last.Until.Before(e.Since.Add(-statusPeriod)) { // An earlier incident.
		return false
	}
	lifts, why := last.Until.Add(statusPeriod), "the kubelet has yet to report that"
	if m.pressure != "" {
		linger := cmp.Or(time.Duration(x.found.PressureLingerSeconds)*time.Second, defaultLinger)
		lifts, why = lifts.Add(linger), "the kubelet holds it for "+words.Span(linger)+" (evictionPressureTransitionPeriod)"
	}
	e.Check = last.ID
	was := "The cause was: " + Clause(last.Message) + incident.Relapses(x.found.Incidents, last.ID)
	if x.now.After(lifts.Add(2 * controllerLag)) {
		e.Overdue, e.Reason = true, reasonOverdue
		e.Cause = fmt.Sprintf("the host recovered at %s and the taint should have lifted by now%s. %s", x.at(last.Until), said, was)
		e.Remedy = fmt.Sprintf("read the kubelet's log on %s for what it still sees", x.node.Name)
		return true
	}
	if x.explainRelapsing(e, last) {
		return true
	}
	e.Reason = reasonRecovered
	e.Cause = fmt.Sprintf("the host recovered at %s and the taint only lingers, as %s; it should lift by %s. %s", x.at(last.Until), why, words.Moment(lifts), was)
	e.Remedy = "wait; the taint lifts by itself"
	return true
}

// Relapsing reports whether a check has failed so often lately that it is likely to fail again.
func Relapsing(past health.Incident, now time.Time) bool {
	const loop = 3
	return past.Count >= loop && incident.Current(past, now)
}

// explainRelapsing covers a recovery that will not last, and reports whether this is one.
func (x explainer) explainRelapsing(e *Explanation, last findings.Finding) bool {
	i := incident.Latest(x.found.Incidents, last.ID)
	if i < 0 || !Relapsing(x.found.Incidents[i], x.now) {
		return false
	}
	e.Reason = reasonRelapsing
	e.Cause = fmt.Sprintf("the host recovered at %s, but the fault keeps returning%s. The last cause was: %s",
		x.at(last.Until), incident.Relapses(x.found.Incidents, last.ID), Clause(last.Message))
	switch culprit, found := incident.Recurring(x.found.Incidents[i]); {
	case found && culprit.Kind == health.ConsumerPod:
		e.Remedy = fmt.Sprintf("give %s a limit on what it uses, or scale it down; each eviction only makes room for its next pod", incident.Name(culprit))
	case found:
		e.Remedy = fmt.Sprintf("stop %s from growing again; until then the taint will keep coming back", incident.Name(culprit))
	default:
		e.Remedy = "remove the cause, or the taint will keep coming back; the advice during the last failure was: " + cmp.Or(last.Remedy, "none")
	}
	return true
}
