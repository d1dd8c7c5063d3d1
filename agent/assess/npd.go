package assess

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// inNPDWords rewords the verdict of a condition from one of node-problem-detector's files as that program gives it.
func inNPDWords(verdict findings.Verdict, condition health.Condition, problems []findings.Finding) findings.Verdict {
	verdict.Origin = condition.Origin
	switch {
	case verdict.Status == corev1.ConditionTrue:
		newest := problems[0]
		for _, problem := range problems {
			if problem.Status == health.Fail && problem.Since.After(newest.Since) {
				newest = problem
			}
		}
		verdict.Check, verdict.Reason, verdict.Message = newest.ID, string(newest.Reason), newest.Message
	case verdict.Status == corev1.ConditionUnknown:
		verdict.Reason, verdict.Message = condition.Reason, problems[0].Message
	case verdict.Reason == reasonHealthy:
		verdict.Reason, verdict.Message = condition.Reason, condition.Message
	}
	return verdict
}

func npdTransition(c Condition) Event {
	return Event{
		Condition: c.Type, Origin: c.Origin, Warning: c.Status == corev1.ConditionTrue, Reason: c.Reason, Subject: string(c.Type), Count: 1, At: c.Since,
		Message: fmt.Sprintf("Node condition %s is now: %s, reason: %s, message: %q", c.Type, c.Status, c.Reason, c.Message),
	}
}

// countProblems counts each condition that has turned True, or is True for a new reason.
func (s *Snapshot) countProblems(before Conditions) {
	for _, c := range s.Conditions {
		if c.Origin != "" && c.Status == corev1.ConditionTrue && !slices.ContainsFunc(before, func(was Condition) bool {
			return was.Type == c.Type && was.Status == c.Status && was.Reason == c.Reason
		}) {
			s.countProblem(health.Reason(c.Reason), 1)
		}
	}
}

func (s *Snapshot) countProblem(reason health.Reason, count int) {
	s.problemCounts = copyOf(s.problemCounts)
	s.problemCounts[reason] += count
}

// Problem is one series of node-problem-detector's problem_gauge.
type Problem struct {
	Condition corev1.NodeConditionType
	Reason    health.Reason
}

// ProblemMetrics gives node-problem-detector's problem_counter and problem_gauge. Like its own, the counts start at zero
// with the process.
func (s *Snapshot) ProblemMetrics() (counts map[health.Reason]int, present map[Problem]bool) {
	counts, present = map[health.Reason]int{}, map[Problem]bool{}
	for _, d := range s.checks {
		if !d.Custom.ProblemMetrics {
			continue
		}
		reason, kind := d.Custom.Reason, corev1.NodeConditionType(d.Custom.Condition.Type)
		if counts[reason] = s.problemCounts[reason]; kind != "" {
			present[Problem{kind, reason}] = slices.ContainsFunc(s.Conditions, func(c Condition) bool {
				return c.Type == kind && c.Status == corev1.ConditionTrue && c.Reason == string(reason)
			})
		}
	}
	return counts, present
}
