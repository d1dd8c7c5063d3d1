package kube

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodevet/agent/findings"
)

// Traces finds what agents have written to the named Nodes, or to every Node if none is named.
func (c *Client) Traces(ctx context.Context, names []string) ([]findings.Traces, error) {
	var found []findings.Traces
	collect := func(node *corev1.Node) {
		if traces, exist := findings.TracesOn(node); exist {
			found = append(found, traces)
		}
	}
	if len(names) == 0 {
		err := c.EachNode(ctx, collect)
		return found, err
	}
	for _, name := range names {
		node, err := c.Node(ctx, name)
		if err != nil {
			return nil, err
		}
		collect(node)
	}
	return found, nil
}

// Remove deletes an agent's traces from their Node, and touches nothing else there.
func (c *Client) Remove(ctx context.Context, traces findings.Traces) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Status conditionRemoval `json:"status"`
	}
	patch.Metadata.Annotations = map[string]*string{findings.Annotation: nil}
	patch.Status = removalOf(traces.Conditions...)
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return c.rest.Patch(types.StrategicMergePatchType).
		Resource("nodes").Name(traces.Node).SubResource("status").Body(body).Timeout(time.Minute).Do(ctx).Error()
}

// conditionRemoval is the status of a strategic merge patch that deletes conditions.
type conditionRemoval struct {
	Conditions []deletion `json:"conditions,omitempty"`
}

type deletion struct {
	Type      corev1.NodeConditionType `json:"type"`
	Directive string                   `json:"$patch"`
}

func removalOf(kinds ...corev1.NodeConditionType) (removal conditionRemoval) {
	for _, kind := range kinds {
		removal.Conditions = append(removal.Conditions, deletion{Type: kind, Directive: "delete"})
	}
	return removal
}
