package assess

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/probes/health"
	"nodevet/probes/words"
)

// Unfit is the user's choice of what makes the node unfit. The zero value is the default choice.
type Unfit struct {
	// Conditions holds types, and may hold conditions.DefaultChoice.
	Conditions []string
	// Ignore holds check ids and reasons.
	Ignore []string
}

// chosen reports whether the failures of a condition can count, and whether it was chosen by name. By default, those
// count that a repair could end.
func (u Unfit) chosen(condition conditions.Entry) (counts, byName bool) {
	byName = slices.Contains(u.Conditions, string(condition.Type))
	return byName || u.Conditions == nil || slices.Contains(u.Conditions, conditions.DefaultChoice), byName
}

// unfit rolls the chosen conditions up. It is False only once every check has run, and those that count have settled.
func (s *Snapshot) unfit() (verdict findings.Verdict, decided bool) {
	verdict = findings.Verdict{Type: conditions.Unfit, Status: corev1.ConditionFalse, Reason: "NoChosenFault", Message: "no chosen condition reports a fault of this node's own"}
	decided = !slices.ContainsFunc(s.checks, func(d *debouncer) bool { return !d.hasRun() })
	var (
		faulty []corev1.NodeConditionType
		blame  *findings.Peers
	)
	for _, condition := range s.rules.fed {
		counts, byName := s.rules.Unfit.chosen(condition.Entry)
		if !counts {
			continue
		}
		decided = decided && !slices.ContainsFunc(s.checks, func(d *debouncer) bool {
			return d.Area == condition.Area && d.settled == nil && (byName || slices.ContainsFunc(d.Problems, repairable))
		})
		i := slices.IndexFunc(s.Findings.Checks, func(f findings.Finding) bool { return f.Area == condition.Area && s.makesUnfit(f, byName) })
		if i < 0 {
			continue
		}
		if faulty = append(faulty, condition.Type); len(faulty) == 1 {
			fault := s.Findings.Checks[i]
			verdict.Status, verdict.Reason, verdict.Check = corev1.ConditionTrue, string(fault.Reason), fault.ID
			verdict.Cause, blame = fault.Message, fault.Peers
		}
	}
	if len(faulty) > 0 {
		const longest = 300 // The other conditions have the rest.
		verdict.Message = "see " + words.List(faulty) + ": " + words.Clip(verdict.Cause, longest)
		if blame != nil {
			verdict.Message += "; " + blame.String()
		}
	}
	return verdict, decided || len(faulty) > 0
}

// makesUnfit judges a failure and the failures that cause it. A kubelet that swap keeps down counts, although its own
// condition only points at the cause.
func (s *Snapshot) makesUnfit(f findings.Finding, byName bool) bool {
	if f.Status != health.Fail || f.Silenced || !byName && !repairable(f.Type) {
		return false
	}
	problems := s.Findings.Checks
	for range problems { // A stored chain of causes may be a circle.
		switch {
		case slices.ContainsFunc(s.rules.Unfit.Ignore, func(name string) bool { return names(name, f.ID, f.Reason) }):
			return false
		case f.Type.Shared && (f.Peers == nil || !f.Peers.Own):
			return false
		case f.Type.Starvation, !byName && (f.Type.Shortage || s.mayBeShortage(f)):
			return false
		}
		cause := slices.IndexFunc(problems, func(other findings.Finding) bool { return other.ID == f.CausedBy })
		if cause < 0 {
			break
		}
		f = problems[cause]
	}
	return true
}

// mayBeShortage reports whether the failure has been seen only during a shortage that it mimics. Its end is no evidence:
// the failure stands until the job is tried again, and a node that was under pressure gets no pod for minutes.
func (s *Snapshot) mayBeShortage(f findings.Finding) bool {
	mimicked := func(other findings.Finding) bool {
		return other.Type.Shortage && slices.Contains(f.Type.Mimics, other.Area)
	}
	seen, dated := f.Tried[f.Reason]
	return !f.NoShortage && (slices.ContainsFunc(s.Findings.Checks, mimicked) || dated && slices.ContainsFunc(s.checks, func(d *debouncer) bool {
		return d.lastFailure != nil && mimicked(*d.lastFailure) && !seen.After(d.lastFailure.Until)
	}))
}

func repairable(problem health.ProblemType) bool { return problem.Repair != health.NoRepair }

// names reports whether what a user wrote is the check's id, its leading parts, or the reason.
func names(name string, id health.ID, reason health.Reason) bool {
	return name == string(reason) || id.Within(name)
}
