package health

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes"
	"nodevet/probes/words"
)

const (
	reasonHealthy     = "Healthy"
	reasonNotChecked  = "NotChecked"
	reasonConsequence = "CausedByAnotherProblem"

	maxMessage = 2048
)

// verdict derives one condition from the problems, which are worst first.
func (t *Tracker) verdict(condition findings.HostCondition, all []findings.Finding) (verdict findings.Verdict, decided bool) {
	problems := slices.DeleteFunc(slices.Clone(all), func(f findings.Finding) bool {
		// A check that could not look because of a failure elsewhere has nothing to add.
		return f.Area != condition.Area || f.CausedBy != "" && f.Status != probes.Fail
	})
	verdict = findings.Verdict{Type: condition.Type, Status: corev1.ConditionFalse}
	checked, waiting := t.coverage(condition.Area)
	switch {
	case len(problems) > 0:
		worst := problems[0]
		verdict.Status, verdict.Reason = statusFor(worst)
		verdict.Check, verdict.Message = worst.ID, describe(problems)
	case checked:
		verdict.Reason, verdict.Message = reasonHealthy, "no "+string(condition.Area)+" check finds a problem"
	default:
		verdict.Reason, verdict.Message = reasonNotChecked, "every "+string(condition.Area)+" check is switched off or does not apply here"
	}
	return verdict, !waiting || verdict.Status == corev1.ConditionTrue
}

func (t *Tracker) coverage(area probes.Area) (checked, waiting bool) {
	for i := range t.tracks {
		if track := &t.tracks[i]; track.Area == area {
			waiting = waiting || track.settled == nil
			checked = checked || track.settled != nil && track.settled.Status != probes.Skip
		}
	}
	return checked, waiting
}

func statusFor(worst findings.Finding) (corev1.ConditionStatus, string) {
	switch {
	case worst.CausedBy != "":
		// True would be a second alarm for one fault, and False a healthy claim that is not so.
		return corev1.ConditionUnknown, reasonConsequence
	case worst.Status == probes.Fail:
		return corev1.ConditionTrue, string(worst.Reason)
	case worst.Status == probes.Unknown:
		return corev1.ConditionUnknown, string(worst.Reason)
	default:
		return corev1.ConditionFalse, string(worst.Reason)
	}
}

// describe gives the problems that are as bad as the worst, each with its next step, and names the rest.
func describe(problems []findings.Finding) string {
	var (
		parts []string
		rest  []probes.ID
	)
	for i, problem := range problems {
		switch {
		case problem.Urgency() < problems[0].Urgency(), coveredByTwin(problems, i):
			rest = append(rest, problem.ID)
		case problem.CausedBy != "":
			parts = append(parts, problem.Message+". Next: fix "+string(problem.CausedBy)+" first")
		case problem.Remedy != "":
			parts = append(parts, problem.Message+". Next: "+problem.Remedy)
		default:
			parts = append(parts, problem.Message)
		}
	}
	if len(rest) > 0 {
		parts = append(parts, "see also "+words.List(rest))
	}
	return words.Clip(strings.Join(parts, " | "), maxMessage)
}

// coveredByTwin reports whether another problem is the same shortage against a limit at least as high, as when
// nodefs and imagefs share a disk. Relieving that one relieves this.
func coveredByTwin(problems []findings.Finding, index int) bool {
	this := problems[index]
	for i, other := range problems {
		twin := this.Facts.Signal != nil && other.Facts.Signal != nil && other.Urgency() == this.Urgency() &&
			this.Facts.Device != "" && other.Facts.Device == this.Facts.Device && other.Facts.Capacity == this.Facts.Capacity
		if twin && (other.Facts.Threshold > this.Facts.Threshold || other.Facts.Threshold == this.Facts.Threshold && i < index) {
			return true
		}
	}
	return false
}
