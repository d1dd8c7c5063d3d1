package findings

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/probes/health"
)

// customOn lists the user's own conditions that the findings name and the Node has. Anyone who may write the Node may
// have written the list, so a name that no user's condition can have is left out.
func (f *Findings) customOn(node *corev1.Node) []corev1.NodeConditionType {
	var types []corev1.NodeConditionType
	for _, c := range node.Status.Conditions {
		if slices.Contains(f.CustomConditions, c.Type) && conditions.CheckCustom(string(c.Type)) == nil {
			types = append(types, c.Type)
		}
	}
	return types
}

// Condition returns the Node's condition of the given type, or nil.
func Condition(node *corev1.Node, kind corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if node.Status.Conditions[i].Type == kind {
			return &node.Status.Conditions[i]
		}
	}
	return nil
}

// Verdict is a condition as the agent judges it, before it is given its times.
type Verdict struct {
	Type    corev1.NodeConditionType
	Status  corev1.ConditionStatus
	Reason  string
	Message string
	// Check is the check that decided it, if one did.
	Check health.ID
	// Cause is the fault without its next step, for the Event that says that it is over.
	Cause string
	// Origin is the `source` of the node-problem-detector file that declares the condition, if one does.
	Origin string
}
