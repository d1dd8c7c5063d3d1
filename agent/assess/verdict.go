package assess

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/agent/taints"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

const (
	reasonHealthy     = "Healthy"
	reasonNotChecked  = "NotChecked"
	reasonSilenced    = "Silenced"
	reasonConsequence = "CausedByAnotherProblem"

	maxMessage = 2048
)

// hostVerdicts returns the verdicts that can be given, and whether that is all of the table's.
func (s *Snapshot) hostVerdicts() (verdicts []findings.Verdict, all bool) {
	all = true
	for _, condition := range s.rules.fed {
		if verdict, decided := s.verdict(condition); decided {
			verdicts = append(verdicts, verdict)
		} else if condition.custom.Type == "" {
			all = false
		}
	}
	return verdicts, all
}

// verdict derives one condition from the problems, which are worst first.
func (s *Snapshot) verdict(condition fedCondition) (verdict findings.Verdict, decided bool) {
	problems, silenced := s.problemsIn(condition.Area)
	verdict = findings.Verdict{Type: condition.Type, Status: corev1.ConditionFalse}
	checked, waiting := s.coverage(condition)
	kind := cmp.Or(condition.custom.Type, condition.Area.Name())
	switch {
	case len(problems) > 0:
		worst := problems[0]
		verdict.Status, verdict.Reason = statusFor(worst)
		for i := range problems {
			if problems[i].Status == health.Fail && condition.custom.Origin == "" {
				problems[i].Message += incident.Relapses(s.Findings.Incidents, problems[i].ID)
			}
		}
		verdict.Check, verdict.Cause, verdict.Message = worst.ID, worst.Message, describe(problems)
	case len(silenced) > 0:
		verdict.Reason, verdict.Message = reasonSilenced, findings.SilenceAnnotation+" silences what is wrong with "+words.List(silenced)
	case checked:
		verdict.Reason, verdict.Message = reasonHealthy, "no "+kind+" check finds a problem"
	default:
		verdict.Reason, verdict.Message = reasonNotChecked, "every "+kind+" check is switched off or does not apply here"
	}
	if condition.Type == conditions.PodNetwork && len(problems)+len(silenced) == 0 {
		verdict = s.sayingWhatWasTested(verdict)
	}
	if condition.custom.Origin != "" {
		verdict = inNPDWords(verdict, condition.custom, problems)
	}
	return verdict, !waiting || verdict.Status == corev1.ConditionTrue
}

// sayingWhatWasTested gives the pod network's verdict the words of its check, since a pass may cover much or little.
func (s *Snapshot) sayingWhatWasTested(verdict findings.Verdict) findings.Verdict {
	for _, d := range s.checks {
		if d.Area == health.PodNetwork && d.settled != nil && !d.settled.Status.IsProblem() {
			verdict.Message = d.settled.Message
			if d.settled.Status == health.Pass && d.settled.Reason != health.Passed("").Reason {
				verdict.Reason = string(d.settled.Reason)
			}
		}
	}
	return verdict
}

// problemsIn copies only the area's own, of what may be hundreds. For the next start, those that would stop it count as
// failures of its own, and so does the doubt of a check that could not look for them.
func (s *Snapshot) problemsIn(area health.Area) (problems []findings.Finding, silenced []health.ID) {
	for i := range s.Findings.Checks {
		f := &s.Findings.Checks[i]
		switch {
		case area != health.NextStart:
		case f.Type.AtRestart:
			f = new(*f)
			f.Result, f.Area = f.ForRestart(), area
			f.CausedBy = ""
		case f.Status == health.Unknown && slices.ContainsFunc(s.checks, func(d *debouncer) bool { return d.ID == f.ID && d.Problems.ForeseeRestart() }):
			f = new(*f)
			f.Area = area
		}
		switch {
		case f.Area != area:
		case f.CausedBy != "" && f.Status != health.Fail: // It could not look because of a failure elsewhere, and has nothing to add.
		case f.Silenced:
			silenced = append(silenced, f.ID)
		default:
			problems = append(problems, *f)
		}
	}
	if area == health.NextStart {
		slices.SortStableFunc(problems, func(a, b findings.Finding) int { return b.Urgency() - a.Urgency() })
	}
	return problems, silenced
}

func (s *Snapshot) coverage(condition fedCondition) (checked, waiting bool) {
	for _, d := range s.checks {
		if d.Area == condition.Area || condition.Area == health.NextStart && d.Problems.ForeseeRestart() {
			// A slow check of the user's holds back only a condition of the user's.
			waiting = waiting || d.settled == nil && (!d.isCustom() || d.hasRun() || condition.custom.Type != "")
			checked = checked || d.settled != nil && d.settled.Status != health.Skip
		}
	}
	return checked, waiting
}

func statusFor(worst findings.Finding) (corev1.ConditionStatus, string) {
	switch {
	case worst.CausedBy != "":
		// True would be a second alarm for one fault, and False a healthy claim that is not so.
		return corev1.ConditionUnknown, reasonConsequence
	case worst.Status == health.Fail:
		return corev1.ConditionTrue, string(worst.Reason)
	case worst.Status == health.Unknown:
		return corev1.ConditionUnknown, string(worst.Reason)
	default:
		return corev1.ConditionFalse, string(worst.Reason)
	}
}

// describe gives the problems that are as bad as the worst, each with its next step, and names the rest.
func describe(problems []findings.Finding) string {
	var (
		parts []string
		rest  []health.ID
	)
	for i, problem := range problems {
		switch {
		case problem.Urgency() < problems[0].Urgency(), coveredByTwin(problems, i), i > 0 && problem.Message == problems[i-1].Message:
			rest = append(rest, problem.ID)
		default:
			problem.Message += problem.Context()
			parts = append(parts, withNextStep(problem.Result))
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
	this := &problems[index]
	for i := 0; i < len(problems) && this.Facts.Signal != nil; i++ {
		other := &problems[i]
		twin := other.Facts.Signal != nil && other.Urgency() == this.Urgency() &&
			this.Facts.Device != "" && other.Facts.Device == this.Facts.Device && other.Facts.Capacity == this.Facts.Capacity
		if twin && (other.Facts.Threshold > this.Facts.Threshold || other.Facts.Threshold == this.Facts.Threshold && i < index) {
			return true
		}
	}
	return false
}

func systemTainted(explanations []taints.Explanation) findings.Verdict {
	verdict := findings.Verdict{Type: conditions.Tainted, Status: corev1.ConditionTrue}
	if verdict.Reason, verdict.Message = taints.Faults(explanations); verdict.Reason == "" {
		verdict.Status, verdict.Reason, verdict.Message = corev1.ConditionFalse, "NoFaultTaint", "no taint reports a fault"
	}
	var faults []string
	for _, e := range explanations {
		if e.Fault {
			verdict.Check, faults = cmp.Or(verdict.Check, e.Check), append(faults, e.Key)
		}
		if e.Key == corev1.TaintNodeUnschedulable && verdict.Status == corev1.ConditionFalse {
			verdict.Reason, verdict.Message = "Cordoned", verdict.Message+"; "+e.Cause
		}
	}
	verdict.Cause = words.List(slices.Compact(faults))
	return verdict
}
