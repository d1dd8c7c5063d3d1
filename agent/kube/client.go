// Package kube is the only place that talks to the API server.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const dialTimeout = 10 * time.Second

// Access says which cluster to use. Empty fields follow kubectl's rules.
type Access struct {
	Kubeconfig string
	Context    string
	// Server replaces the API server's address.
	Server string
	// KubeletServer, when set, gives the address that a pod with no Server tries before the Service's.
	KubeletServer func(context.Context) (*url.URL, bool)
	// Overrides are kubectl's other connection flags. It may be nil.
	Overrides *clientcmd.ConfigOverrides
}

// Client is a REST client for the core API group. The generated clientset would cost 7 MiB on every node.
type Client struct {
	rest   *rest.RESTClient
	config *rest.Config
	// Namespace is the default namespace of the kubeconfig's context.
	Namespace string
}

// Connect builds a client by kubectl's rules. It makes no request.
func Connect(access Access) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = access.Kubeconfig
	rules.MigrationRules = nil // Migration would write to the user's home.
	overrides := new(*cmp.Or(access.Overrides, &clientcmd.ConfigOverrides{}))
	overrides.CurrentContext = cmp.Or(overrides.CurrentContext, access.Context)
	overrides.ClusterInfo.Server = cmp.Or(overrides.ClusterInfo.Server, access.Server)
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: give --kubeconfig or set KUBECONFIG")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}
	client.Namespace, _, err = loader.Namespace()
	return client, err
}

func newClient(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Node{}, &corev1.NodeList{}, &corev1.Pod{}, &corev1.PodList{}, &corev1.Event{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)

	config.APIPath = "/api"
	config.GroupVersion = &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "nodevet" // The API server records this as our field manager.
	config.QPS = -1              // Callers pace themselves.
	config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the API client: %w", err)
	}
	return &Client{rest: client, config: config, Namespace: metav1.NamespaceDefault}, nil
}

// Node reads one Node.
func (c *Client) Node(ctx context.Context, name string) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := c.rest.Get().Resource("nodes").Name(name).Do(ctx).Into(node); err != nil {
		return nil, err
	}
	return node, nil
}
