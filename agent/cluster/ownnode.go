package cluster

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"nodevet/agent/findings"
)

const requestTimeout = 15 * time.Second

// nodeAPI is all that the agent asks of the API server.
type nodeAPI interface {
	list(ctx context.Context) (*corev1.NodeList, error)
	watch(ctx context.Context, resourceVersion string) (watch.Interface, error)
	patchStatus(ctx context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error)
	createEvent(ctx context.Context, event *corev1.Event) error
}

// ownNode is the nodeAPI of a real cluster. Its requests are never retried here: the publisher paces them.
type ownNode struct {
	name         string
	access       Access
	onServerTime func(time.Time)

	mu       sync.Mutex
	client   *Client
	modified time.Time
}

// connection returns the client, built anew if the kubeconfig has been replaced. client-go follows rotating token
// and certificate files by itself, but not credentials inside the kubeconfig.
func (n *ownNode) connection() (*rest.RESTClient, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	modified := n.modified
	if info, err := os.Stat(n.access.Kubeconfig); err == nil {
		modified = info.ModTime()
	}
	if n.client != nil && modified.Equal(n.modified) {
		return n.client.rest, nil
	}
	connect := func() (*Client, error) { return Connect(n.access) }
	if n.access.Kubeconfig == "" {
		connect = func() (*Client, error) { return connectInPod(n.access.Server) }
	}
	client, err := connect()
	if err != nil {
		return nil, err
	}
	client.reportServerTime(n.onServerTime)
	n.client, n.modified = client, modified
	return client.rest, nil
}

func (n *ownNode) selected(client *rest.RESTClient) *rest.Request {
	return client.Get().Resource("nodes").MaxRetries(0).
		Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", n.name).String())
}

func (n *ownNode) list(ctx context.Context) (*corev1.NodeList, error) {
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	list := &corev1.NodeList{}
	return list, n.selected(client).Timeout(requestTimeout).Do(ctx).Into(list)
}

func (n *ownNode) watch(ctx context.Context, resourceVersion string) (watch.Interface, error) {
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	return n.selected(client).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", resourceVersion).Watch(ctx)
}

// patchStatus merges by condition type, which leaves other writers' conditions alone.
func (n *ownNode) patchStatus(ctx context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error) {
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Status struct {
			Conditions []corev1.NodeCondition `json:"conditions,omitempty"`
		} `json:"status"`
	}
	patch.Metadata.Annotations, patch.Status.Conditions = map[string]string{findings.Annotation: annotation}, conditions
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	node := &corev1.Node{}
	return node, client.Patch(types.StrategicMergePatchType).Resource("nodes").Name(n.name).SubResource("status").
		Body(body).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Into(node)
}

func (n *ownNode) createEvent(ctx context.Context, event *corev1.Event) error {
	client, err := n.connection()
	if err != nil {
		return err
	}
	err = client.Post().Namespace(metav1.NamespaceDefault).Resource("events").Body(event).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) { // An earlier try arrived, and only its answer was lost.
		return nil
	}
	return err
}
