package read

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"nodevet/agent/kube"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// Survey fills an inventory from the API server, a page at a time.
type Survey struct {
	*kube.Client
	Into *objects.Inventory
	// Progress is told how many objects of a kind have been read. It may be nil.
	Progress func(count int, noun string)
}

// ReadNodes reads the named node, or with no name all of them.
func (s *Survey) ReadNodes(ctx context.Context, name string) error {
	if name != "" {
		ctx, cancel := context.WithTimeout(ctx, kube.PageTimeout)
		defer cancel()
		node, err := s.Node(ctx, name)
		if err == nil {
			s.Into.AddNode(node)
		}
		return err
	}
	count := 0
	return s.EachNode(ctx, func(node *corev1.Node) {
		s.Into.AddNode(node)
		count++
		s.report(count, "node")
	})
}

// ReadPods lists the pods that have not succeeded, in every namespace that the caller may read, and records the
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
	s.Into.PodsUnread = blind || len(denied) > 0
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

// ReadPodsOn lists one node's pods, if the caller may.
func (s *Survey) ReadPodsOn(ctx context.Context, node string) error {
	if err := s.podsIn(ctx, metav1.NamespaceAll, fields.OneTermEqualSelector("spec.nodeName", node)); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

func (s *Survey) podsIn(ctx context.Context, namespace string, only ...fields.Selector) error {
	selector := fields.AndSelectors(append(only, fields.OneTermNotEqualSelector("status.phase", string(corev1.PodSucceeded)))...)
	request := func() *rest.Request {
		return s.collection(objects.Lookup("pods"), "v1", namespace).Param("fieldSelector", selector.String())
	}
	return kube.TypedPages(ctx, request, func(list *corev1.PodList) {
		for i := range list.Items {
			pod := &list.Items[i]
			s.Into.AddPod(pod)
			_ = s.Into.Offer(objects.Pod, pod, func() (*objects.Workload, error) { // It fails only if this function does.
				ref := objects.Ref{Kind: objects.Pod, Namespace: pod.Namespace, Name: pod.Name}
				pod.ManagedFields = nil
				return &objects.Workload{Ref: ref, Pod: pod.DeepCopy(), Applied: true}, nil
			})
		}
		s.report(s.Into.PodCount(), "pod")
	})
}

func (s *Survey) report(count int, noun string) {
	if s.Progress != nil {
		s.Progress(count, noun)
	}
}

// ReadWanted reads the objects that an explanation looked for and missed, and reports whether there were any.
func (s *Survey) ReadWanted(ctx context.Context) (bool, error) {
	wanted := s.Into.Wanted()
	for _, r := range wanted {
		if r.Kind == objects.LogKind {
			s.readLog(ctx, r)
			continue
		}
		err := s.readObjects(ctx, r)
		if apierrors.IsForbidden(err) {
			// Events only add detail, and an answer that would have needed them says so itself.
			if unread := r.Kind.Plural + where(r.Namespace); r.Kind != objects.KindOf[objects.Event]() && !slices.Contains(s.Into.Unread, unread) {
				s.Into.Unread = append(s.Into.Unread, unread)
			}
		} else if err != nil {
			return false, err
		}
		s.Into.Answer(r, err == nil)
	}
	return len(wanted) > 0, nil
}

// readLog goes through the pod's kubelet, which may well be out of reach. An answer can do without the log.
func (s *Survey) readLog(ctx context.Context, r objects.Read) {
	const limit = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	text, err := s.collection(objects.Lookup("pods"), "v1", r.Namespace).Name(r.Name).SubResource("log").SetHeader("Accept", "*/*").
		Param("container", r.Container).Param("tailLines", "20").Param("limitBytes", "65536").DoRaw(ctx)
	if err == nil {
		s.Into.AddLog(r.Namespace, r.Name, r.Container, string(text))
	}
}

func where(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " in " + namespace
}

// readObjects tries each version of the kind's group. If none is served, the cluster has no such objects.
func (s *Survey) readObjects(ctx context.Context, r objects.Read) error {
	for _, version := range r.Kind.APIVersions() {
		request := func() *rest.Request { return s.collection(r.Kind, version, r.Namespace) }
		add := func(data []byte) error {
			object, err := r.Kind.Decode(version, data)
			if err == nil {
				s.Into.Add(r.Kind, object)
			}
			return err
		}
		var err error
		switch {
		case r.Name == "":
			err = listObjects(ctx, add, request)
		case r.Kind == objects.KindOf[objects.Event]():
			about := fields.OneTermEqualSelector("involvedObject.name", r.Name).String()
			err = listObjects(ctx, add, func() *rest.Request { return request().Param("fieldSelector", about) })
		case len(rest.IsValidPathSegmentName(r.Name)) == 0:
			var data []byte
			if data, err = getJSON(ctx, request().Name(r.Name).Timeout(kube.PageTimeout)); err == nil {
				err = add(data)
			}
		}
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func listObjects(ctx context.Context, add func([]byte) error, request func() *rest.Request) error {
	return kube.Pages(request, func(page *rest.Request) (string, error) {
		var list struct {
			Metadata metav1.ListMeta
			Items    []json.RawMessage
		}
		data, err := getJSON(ctx, page)
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		for i := 0; err == nil && i < len(list.Items); i++ {
			err = add(list.Items[i])
		}
		return list.Metadata.Continue, err
	})
}

func getJSON(ctx context.Context, request *rest.Request) ([]byte, error) {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	data, _ := result.Raw() // Error has the same error, with the server's reason.
	return data, result.Error()
}

// Workload reads one pod, or one object that makes pods.
func (s *Survey) Workload(ctx context.Context, ref objects.Ref) (*objects.Workload, error) {
	kind := objects.Lookup(string(ref.Kind))
	data, err := getJSON(ctx, s.collection(kind, kind.APIVersions()[0], ref.Namespace).Name(ref.Name).Timeout(kube.PageTimeout))
	if err != nil {
		return nil, err
	}
	workload, err := objects.DecodeWorkload(ref.Kind, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return workload, nil
}

// Names lists the names of a resource, such as "nodes" or "deployments", without fetching the objects' bodies.
func (s *Survey) Names(ctx context.Context, resource, namespace string) ([]string, error) {
	kind := objects.Lookup(resource)
	result := s.collection(kind, kind.APIVersions()[0], namespace).Timeout(kube.PageTimeout).
		SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	data, _ := result.Raw()
	var list metav1.PartialObjectMetadataList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, err
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = list.Items[i].Name
	}
	return names, nil
}

func (s *Survey) collection(kind *objects.Kind, apiVersion, namespace string) *rest.Request {
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	return s.Get().AbsPath(root, apiVersion).NamespaceIfScoped(namespace, namespace != "").Resource(kind.Plural)
}
