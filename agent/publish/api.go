// Package publish is the agent's side of the API server: it watches the Node, writes to it and records Events.
package publish

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// RequestTimeout bounds one request, and the opening of a watch.
const RequestTimeout = 15 * time.Second

// API is all that the agent asks of the API server. It never retries: this package paces the requests.
type API interface {
	List(ctx context.Context) (*corev1.NodeList, error)
	Watch(ctx context.Context, resourceVersion string) (watch.Interface, error)
	// SomeNodes returns one page of the Nodes that have the labels.
	SomeNodes(ctx context.Context, selector string, limit int) ([]corev1.Node, error)
	PatchStatus(ctx context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error)
	RemoveCondition(ctx context.Context, kind corev1.NodeConditionType) (*corev1.Node, error)
	// CreateEvent succeeds, and changes nothing, if there is an Event of that name.
	CreateEvent(ctx context.Context, event *corev1.Event) error
	// RecountEvent updates the count, message and last time of an Event that was created earlier.
	RecountEvent(ctx context.Context, event *corev1.Event) error
}
