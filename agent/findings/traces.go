package findings

import (
	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
)

// Traces is what an agent has written to one Node.
type Traces struct {
	Node       string                     `json:"name"`
	Conditions []corev1.NodeConditionType `json:"conditions"`
	Annotation bool                       `json:"annotation"`
}

// TracesOn returns our conditions and annotation on a Node, and whether there are any.
func TracesOn(node *corev1.Node) (Traces, bool) {
	traces := Traces{Node: node.Name, Conditions: []corev1.NodeConditionType{}}
	_, traces.Annotation = node.Annotations[Annotation]
	for _, kind := range conditions.Types() {
		if Condition(node, kind) != nil {
			traces.Conditions = append(traces.Conditions, kind)
		}
	}
	if stored, _ := FromNode(node); stored != nil {
		traces.Conditions = append(traces.Conditions, stored.CustomConditions...)
	}
	return traces, traces.Annotation || len(traces.Conditions) > 0
}
