package kube

import (
	"context"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

const (
	pageSize = 500
	// PageTimeout limits one request of a command.
	PageTimeout = time.Minute
	// Protobuf is a third of the size of JSON, and several times faster at both ends.
	acceptProtobuf = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
)

// Get starts a read of any kind.
func (c *Client) Get() *rest.Request { return c.rest.Get() }

func (c *Client) collection(resource, namespace string) *rest.Request {
	return c.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource)
}

// EachNode visits every node once.
func (c *Client) EachNode(ctx context.Context, visit func(*corev1.Node)) error {
	seen := map[string]bool{} // A list may start again.
	return TypedPages(ctx, func() *rest.Request { return c.collection("nodes", "") }, func(list *corev1.NodeList) {
		for i := range list.Items {
			if node := &list.Items[i]; !seen[node.Name] {
				seen[node.Name] = true
				visit(node)
			}
		}
	})
}

type listOf[L any] interface {
	*L
	runtime.Object
	GetContinue() string
	GetResourceVersion() string
}

// TypedPages has each called for every page of a list of nodes or pods.
func TypedPages[L any, P listOf[L]](ctx context.Context, request func() *rest.Request, each func(P)) error {
	return Pages(request, func(page *rest.Request) (string, error) {
		list := P(new(L))
		if err := page.SetHeader("Accept", acceptProtobuf).Do(ctx).Into(list); err != nil {
			return "", err
		}
		each(list)
		return list.GetContinue(), nil
	})
}

// Pages has read called for each page of a list. When a continue token has expired it starts again, and the
// second time it asks for the whole list at once, as client-go's pager does.
func Pages(request func() *rest.Request, read func(*rest.Request) (next string, err error)) error {
	for token, restarts := "", 0; ; {
		page := request().Timeout(PageTimeout)
		if restarts < 2 {
			page.Param("limit", strconv.Itoa(pageSize))
		}
		if token != "" {
			page.Param("continue", token)
		}
		next, err := read(page)
		if expired := apierrors.IsResourceExpired(err) || apierrors.IsGone(err); expired && token != "" && restarts < 2 {
			restarts++
		} else if err != nil || next == "" {
			return err
		}
		token = next
	}
}
