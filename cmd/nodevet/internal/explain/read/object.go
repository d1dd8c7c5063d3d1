package read

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// errLikeFlag keeps out what no API server accepts, and a printed command would take for an option.
var errLikeFlag = errors.New("no name or taint key can start with a dash")

type identity struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
}

// add files one object.
func (s *stream) add(object *summary) error {
	data := object.data
	if object.err != nil {
		var id identity
		if err := json.Unmarshal(data, &id); err != nil {
			return fmt.Errorf("not a Kubernetes object: %w", plain(err))
		}
		object.APIVersion, object.Kind = id.APIVersion, id.Kind
		object.Metadata.Name, object.Metadata.Namespace = id.Metadata.Name, id.Metadata.Namespace
	}
	object.Kind = cmp.Or(object.Kind, s.itemKind)
	kind := objects.Identify(object.APIVersion, object.Kind)
	var err error
	switch {
	case object.Kind == "" && s.addStatus(data):
	case object.Kind == "":
		return fmt.Errorf("an object has no `kind`: it is cut short, or not the output of `%s`", command)
	case object.Kind == "List":
		if s.depth == maxListDepth {
			return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
		}
		_, err := s.readJSON(bytes.NewReader(data), place{depth: s.depth + 1}, 1)
		return err
	case kind == nil:
	case strings.HasPrefix(object.Metadata.Name, "-"):
		err = errLikeFlag
	default:
		err = s.addKnown(kind, object, data)
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", object.Kind, object.Metadata.Name, plain(err))
	}
	return nil
}

func (s *stream) addKnown(kind *objects.Kind, object *summary, data []byte) error {
	isNode, isPod := kind.Name == "Node", kind.Name == string(objects.Pod)
	switch {
	case object.err != nil && (isNode || isPod):
		return object.err
	case isNode:
		return s.addNode(data)
	case isPod:
		return s.addPod(object.pod(), data)
	case s.holdsSlowQuantity(data):
		return errQuantity
	}
	decoded, err := kind.Decode(object.APIVersion, data)
	if err != nil {
		return err
	}
	const mostEvents = 5000
	if event, is := decoded.(*objects.Event); is && s.Into.PodCount() == 0 && len(s.events) < mostEvents {
		s.events = append(s.events, event)
	}
	if s.Into.Add(kind, decoded); !kind.IsWorkload() {
		return nil
	}
	return s.offer(objects.WorkloadKind(kind.Name), new(object.meta()), data)
}

func (s *stream) addNode(data []byte) error {
	var node corev1.Node
	if err := objects.Unmarshal(data, &node); err != nil {
		return err
	}
	if node.Name == "" {
		return errors.New("it has no name; is it cut short?")
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key == "" || taint.Effect == "" {
			return errors.New("a taint lacks its key or effect; is it cut short?")
		}
		if strings.HasPrefix(taint.Key, "-") {
			return errLikeFlag
		}
		if e := taint.Effect; e != corev1.TaintEffectNoSchedule && e != corev1.TaintEffectPreferNoSchedule && e != corev1.TaintEffectNoExecute {
			return fmt.Errorf("a taint has the effect %.40q, not NoSchedule, PreferNoSchedule or NoExecute; is it cut short?", e)
		}
	}
	s.Into.AddNode(&node)
	return nil
}

func (s *stream) addPod(pod *corev1.Pod, data []byte) error {
	err := s.offer(objects.Pod, pod, data)
	// An agent's own state is evidence about its node, and the summary leaves that out.
	if err == nil && pod.Labels["app.kubernetes.io/name"] == "nodevet" && !s.holdsSlowQuantity(data) {
		pod = &corev1.Pod{}
		err = json.Unmarshal(data, pod)
	}
	pod.Namespace = cmp.Or(pod.Namespace, metav1.NamespaceDefault)
	s.Into.AddPod(pod)
	return err
}

func (s *stream) offer(kind objects.WorkloadKind, object metav1.Object, data []byte) error {
	if s.Seen != nil {
		s.Seen(objects.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()})
	}
	return s.Into.Offer(kind, object, func() (*objects.Workload, error) {
		if s.holdsSlowQuantity(data) {
			return nil, errQuantity
		}
		return objects.DecodeWorkload(kind, data)
	})
}

// plain rewords a type mismatch without Go's type names.
func plain(err error) error {
	if badTime, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("the time %.40q is not in Kubernetes' form, 2006-01-02T15:04:05Z", badTime.Value)
	}
	var mismatch *json.UnmarshalTypeError
	if !errors.As(err, &mismatch) {
		return err
	}
	hint := ""
	if mismatch.Type.Kind() == reflect.String && mismatch.Value != "object" && mismatch.Value != "array" {
		hint = "; put the value in quotes"
	}
	return fmt.Errorf("%s cannot be of type %s%s", cmp.Or(mismatch.Field, "an item"), mismatch.Value, hint)
}
