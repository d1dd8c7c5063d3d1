package agent

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
)

func systemTainted(explanations []taints.Explanation) findings.Verdict {
	verdict := findings.Verdict{Type: findings.SystemTainted, Status: corev1.ConditionTrue}
	if verdict.Reason, verdict.Message = taints.Faults(explanations); verdict.Reason == "" {
		verdict.Status, verdict.Reason, verdict.Message = corev1.ConditionFalse, "NoFaultTaint", "no taint reports a fault"
		for _, explanation := range explanations {
			if explanation.Key == corev1.TaintNodeUnschedulable {
				verdict.Reason, verdict.Message = "Cordoned", verdict.Message+"; "+explanation.Cause
			}
		}
	} else if i := slices.IndexFunc(explanations, func(e taints.Explanation) bool { return e.Fault && e.Check != "" }); i >= 0 {
		verdict.Check = explanations[i].Check
	}
	return verdict
}

// withTaintsUnknown is for the time in which the Node cannot be seen.
func withTaintsUnknown(verdicts []findings.Verdict) []findings.Verdict {
	others := slices.DeleteFunc(slices.Clone(verdicts), func(v findings.Verdict) bool { return v.Type == findings.SystemTainted })
	return append(others, findings.Verdict{Type: findings.SystemTainted, Status: corev1.ConditionUnknown})
}

// logTransitions logs each verdict whose status is new, except a first False.
func (s *state) logTransitions(verdicts []findings.Verdict) {
	for _, verdict := range verdicts {
		before := corev1.ConditionFalse
		if i := slices.IndexFunc(s.verdicts, func(v findings.Verdict) bool { return v.Type == verdict.Type }); i >= 0 {
			before = s.verdicts[i].Status
		}
		if verdict.Status != before {
			s.log.Info(string(verdict.Type)+" is now "+string(verdict.Status), "reason", verdict.Reason, "message", verdict.Message)
		}
	}
}
