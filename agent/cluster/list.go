package cluster

import (
	"context"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"nodevet/agent/inventory"
	"nodevet/probes/words"
)

const (
	pageSize    = 500
	pageTimeout = time.Minute
	// Protobuf is a third of the size of JSON, and several times faster at both ends.
	acceptProtobuf = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
)

// Survey fills an inventory from the API server, a page at a time.
type Survey struct {
	*Client
	Into *inventory.Inventory
	// Progress is told how many objects of a kind have been read. It may be nil.
	Progress func(count int, noun string)
}

// ReadNodes reads the named node, or with no name all of them.
func (s *Survey) ReadNodes(ctx context.Context, name string) error {
	if name != "" {
		ctx, cancel := context.WithTimeout(ctx, pageTimeout)
		defer cancel()
		node, err := s.Node(ctx, name)
		if err == nil {
			s.Into.AddNode(node)
		}
		return err
	}
	count := 0
	return s.eachNode(ctx, func(node *corev1.Node) {
		s.Into.AddNode(node)
		count++
		s.report(count, "node")
	})
}

func (c *Client) eachNode(ctx context.Context, visit func(*corev1.Node)) error {
	return pages(ctx, func() *rest.Request { return c.collection("nodes", "") }, func(list *corev1.NodeList) {
		for i := range list.Items {
			visit(&list.Items[i])
		}
	})
}

// ReadPods lists the unfinished pods of every namespace that the caller may read, and records the
// others as unread. Without the right to list namespaces, it can try only the given ones.
func (s *Survey) ReadPods(ctx context.Context, fallback ...string) error {
	err := s.podsIn(ctx, metav1.NamespaceAll)
	if !apierrors.IsForbidden(err) {
		return err
	}
	namespaces, err := s.Names(ctx, "namespaces", "")
	blind := apierrors.IsForbidden(err)
	if blind {
		namespaces = fallback
	} else if err != nil {
		return err
	}
	var read, denied []string
	for _, namespace := range namespaces {
		switch err := s.podsIn(ctx, namespace); {
		case apierrors.IsForbidden(err):
			denied = append(denied, namespace)
		case err != nil:
			return err
		default:
			read = append(read, namespace)
		}
	}
	switch {
	case len(read) == 0:
		s.Into.Unread = append(s.Into.Unread, "pods in any namespace")
	case blind:
		s.Into.Unread = append(s.Into.Unread, "pods in namespaces other than "+words.List(read))
	default:
		for _, namespace := range denied {
			s.Into.Unread = append(s.Into.Unread, "pods in "+namespace)
		}
	}
	return nil
}

func (s *Survey) podsIn(ctx context.Context, namespace string) error {
	request := func() *rest.Request {
		return s.collection("pods", namespace).Param("fieldSelector", "status.phase!=Succeeded,status.phase!=Failed")
	}
	return pages(ctx, request, func(list *corev1.PodList) {
		for i := range list.Items {
			s.Into.AddPod(&list.Items[i])
		}
		s.report(s.Into.PodCount(), "pod")
	})
}

func (s *Survey) report(count int, noun string) {
	if s.Progress != nil {
		s.Progress(count, noun)
	}
}

type listOf[L any] interface {
	*L
	runtime.Object
	GetContinue() string
}

func pages[L any, P listOf[L]](ctx context.Context, request func() *rest.Request, each func(P)) error {
	for next := ""; ; {
		list := P(new(L))
		page := request().SetHeader("Accept", acceptProtobuf).Param("limit", strconv.Itoa(pageSize)).Timeout(pageTimeout)
		if next != "" {
			page.Param("continue", next)
		}
		if err := page.Do(ctx).Into(list); err != nil {
			return err
		}
		each(list)
		if next = list.GetContinue(); next == "" {
			return nil
		}
	}
}

// Workload reads one pod, or one object that makes pods.
func (c *Client) Workload(ctx context.Context, ref inventory.Ref) (*inventory.Workload, error) {
	result := c.collection(ref.Kind.Lower()+"s", ref.Namespace).Name(ref.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).Timeout(pageTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	data, _ := result.Raw()
	workload, err := inventory.DecodeWorkload(ref.Kind, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return workload, nil
}

func (c *Client) collection(resource, namespace string) *rest.Request {
	request := c.rest.Get()
	switch resource {
	case "deployments", "replicasets", "statefulsets", "daemonsets":
		request.AbsPath("/apis/apps/v1")
	case "jobs", "cronjobs":
		request.AbsPath("/apis/batch/v1")
	}
	return request.NamespaceIfScoped(namespace, namespace != "").Resource(resource)
}
