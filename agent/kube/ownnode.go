package kube

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"nodevet/agent/findings"
	"nodevet/agent/publish"
	"nodevet/probes/witness"
)

// API is all that an agent asks of the API server.
type API interface {
	publish.API
	Witnesses(namespace string) witness.Directory
}

// ownNode is the API of a real cluster.
type ownNode struct {
	name         string
	access       Access
	onServerTime func(time.Time)

	// reading is a lock on the rest, which can be waited for with a timeout.
	reading  chan struct{}
	client   *Client
	modified time.Time
}

// OwnNode checks the agent's credentials, and returns its way to one Node. It makes no request.
func OwnNode(access Access, name string, onServerTime func(time.Time)) (API, error) {
	api := &ownNode{name: name, access: access, onServerTime: onServerTime, reading: make(chan struct{}, 1)}
	if _, err := api.connection(); err != nil && !errors.Is(err, errCredentialsHang) {
		return nil, err
	}
	return api, nil
}

var errCredentialsHang = errors.New("reading the kubeconfig or the files that it names did not finish: look for a hung mount")

// connection gives up on credentials that lie on a hung mount, so that the agent still checks and serves.
func (n *ownNode) connection() (*rest.RESTClient, error) {
	const readTimeout = 3 * time.Second
	timeout := time.After(readTimeout)
	select {
	case n.reading <- struct{}{}:
	case <-timeout:
		return nil, errCredentialsHang
	}
	var client *rest.RESTClient
	done := make(chan error, 1)
	go func() {
		defer func() { <-n.reading }()
		var err error
		client, err = n.currentClient()
		done <- err
	}()
	select {
	case err := <-done:
		return client, err
	case <-timeout:
		return nil, errCredentialsHang
	}
}

// currentClient returns the client, built anew if the kubeconfig has been replaced. client-go follows rotating token
// and certificate files by itself, but not credentials inside the kubeconfig.
func (n *ownNode) currentClient() (*rest.RESTClient, error) {
	modified := n.modified
	if info, err := os.Stat(n.access.Kubeconfig); err == nil {
		modified = info.ModTime()
	}
	if n.client != nil && modified.Equal(n.modified) {
		return n.client.rest, nil
	}
	connect := func() (*Client, error) { return Connect(n.access) }
	if n.access.Kubeconfig == "" {
		connect = func() (*Client, error) { return connectInPod(n.access) }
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

func (n *ownNode) List(ctx context.Context) (*corev1.NodeList, error) {
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	list := &corev1.NodeList{}
	return list, n.selected(client).Timeout(publish.RequestTimeout).Do(ctx).Into(list)
}

func (n *ownNode) Watch(ctx context.Context, resourceVersion string) (watch.Interface, error) {
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	return n.selected(client).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", resourceVersion).Watch(ctx)
}

func (n *ownNode) SomeNodes(ctx context.Context, selector string, limit int) ([]corev1.Node, error) {
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	list := &corev1.NodeList{}
	err = client.Get().Resource("nodes").Param("labelSelector", selector).Param("limit", strconv.Itoa(limit)).
		MaxRetries(0).Timeout(publish.RequestTimeout).Do(ctx).Into(list)
	return list.Items, err
}

// PatchStatus merges by condition type, which leaves other writers' conditions alone.
func (n *ownNode) PatchStatus(ctx context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error) {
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
	return n.patchStatus(ctx, body)
}

func (n *ownNode) RemoveCondition(ctx context.Context, kind corev1.NodeConditionType) (*corev1.Node, error) {
	body, err := json.Marshal(struct {
		Status conditionRemoval `json:"status"`
	}{removalOf(kind)})
	if err != nil {
		return nil, err
	}
	return n.patchStatus(ctx, body)
}

func (n *ownNode) patchStatus(ctx context.Context, body []byte) (*corev1.Node, error) {
	client, err := n.connection()
	if err != nil {
		return nil, err
	}
	node := &corev1.Node{}
	return node, client.Patch(types.StrategicMergePatchType).Resource("nodes").Name(n.name).SubResource("status").
		Body(body).MaxRetries(0).Timeout(publish.RequestTimeout).Do(ctx).Into(node)
}

func (n *ownNode) CreateEvent(ctx context.Context, event *corev1.Event) error {
	client, err := n.connection()
	if err != nil {
		return err
	}
	err = client.Post().Namespace(metav1.NamespaceDefault).Resource("events").Body(event).MaxRetries(0).Timeout(publish.RequestTimeout).Do(ctx).Error()
	if apierrors.IsAlreadyExists(err) { // An earlier try arrived, and only its answer was lost.
		return nil
	}
	return err
}

func (n *ownNode) RecountEvent(ctx context.Context, event *corev1.Event) error {
	body, err := json.Marshal(struct {
		Count         int32       `json:"count"`
		Message       string      `json:"message"`
		LastTimestamp metav1.Time `json:"lastTimestamp"`
	}{event.Count, event.Message, event.LastTimestamp})
	if err != nil {
		return err
	}
	client, err := n.connection()
	if err != nil {
		return err
	}
	return client.Patch(types.MergePatchType).Namespace(metav1.NamespaceDefault).Resource("events").Name(event.Name).
		Body(body).MaxRetries(0).Timeout(publish.RequestTimeout).Do(ctx).Error()
}
