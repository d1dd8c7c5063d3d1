package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
)

// AgentLabels mark the pods of nodevet's agents.
var AgentLabels = labels.Set{"app.kubernetes.io/name": "nodevet", "app.kubernetes.io/component": "agent"}

// IsAgent tells an agent's pod from a tenant's that has copied its labels, and could make a dead agent look alive.
func IsAgent(pod *corev1.Pod) bool {
	security := pod.Spec.SecurityContext
	seesHost := pod.Spec.HostPID || security != nil && security.WindowsOptions != nil && ptr.Deref(security.WindowsOptions.HostProcess, false)
	return seesHost && labels.SelectorFromValidatedSet(AgentLabels).Matches(labels.Set(pod.Labels))
}

// ListNodes visits the nodes that have the labels, or with a name only that one. It needs no right but to list them.
// A node may be visited twice, if the list has to start again.
func (c *Client) ListNodes(ctx context.Context, name, selector string, visit func(*corev1.Node)) error {
	return TypedPages(ctx, c.nodes(name, selector), func(list *corev1.NodeList) {
		for i := range list.Items {
			visit(&list.Items[i])
		}
	})
}

func (c *Client) nodes(name, selector string) func() *rest.Request {
	return func() *rest.Request {
		return withField(c.collection("nodes", "").Param("labelSelector", selector), "metadata.name", name)
	}
}

// ListAgentPods visits the agents' pods on one node, or on all. A caller who may not list every pod gets those of the
// usual namespaces, if any, and complete is then false.
func (c *Client) ListAgentPods(ctx context.Context, node string, visit func(*corev1.Pod)) (complete bool, err error) {
	return c.whereAgentPodsMayBeListed(node, func(request func() *rest.Request) error {
		return TypedPages(ctx, request, func(list *corev1.PodList) {
			for i := range list.Items {
				visit(&list.Items[i])
			}
		})
	})
}

func (c *Client) whereAgentPodsMayBeListed(node string, list func(request func() *rest.Request) error) (complete bool, err error) {
	for _, namespace := range slices.Compact([]string{metav1.NamespaceAll, c.Namespace, "nodevet"}) {
		err := list(func() *rest.Request {
			return withField(c.collection("pods", namespace).Param("labelSelector", AgentLabels.String()), "spec.nodeName", node)
		})
		if !apierrors.IsForbidden(err) && (err != nil || namespace == metav1.NamespaceAll) {
			return err == nil, err
		}
	}
	return false, nil
}

func withField(request *rest.Request, field, value string) *rest.Request {
	if value == "" {
		return request
	}
	return request.Param("fieldSelector", fields.OneTermEqualSelector(field, value).String())
}
