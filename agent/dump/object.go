package dump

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

	"nodevet/agent/inventory"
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

// summary is any object's identity, plus what a pod takes from its node. Nearly all of a dump
// is other people's pods, and this reads each of them in one pass.
type summary struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name              string                  `json:"name"`
		Namespace         string                  `json:"namespace"`
		UID               string                  `json:"uid"`
		CreationTimestamp metav1.Time             `json:"creationTimestamp"`
		OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		NodeName       string        `json:"nodeName"`
		Priority       *int32        `json:"priority"`
		Overhead       quantities    `json:"overhead"`
		Resources      *requirements `json:"resources"`
		InitContainers []container   `json:"initContainers"`
		Containers     []container   `json:"containers"`
	} `json:"spec"`
	Status struct {
		Phase             corev1.PodPhase   `json:"phase"`
		NominatedNodeName string            `json:"nominatedNodeName"`
		ContainerStatuses []containerStatus `json:"containerStatuses"`
		// A node's quantities are read here only to vet them.
		Allocatable quantities `json:"allocatable"`
		Capacity    quantities `json:"capacity"`
	} `json:"status"`
}

type container struct {
	Name          string                         `json:"name"`
	Ports         []corev1.ContainerPort         `json:"ports"`
	Resources     requirements                   `json:"resources"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
}

type containerStatus struct {
	Name  string `json:"name"`
	State struct {
		Waiting *corev1.ContainerStateWaiting `json:"waiting"`
	} `json:"state"`
	AllocatedResources quantities    `json:"allocatedResources"`
	Resources          *requirements `json:"resources"`
}

// add files one object. summaryErr matters only for a pod: other kinds may use the same field names otherwise.
func (s *stream) add(object *summary, summaryErr error, data []byte) error {
	if summaryErr != nil {
		var id identity
		if err := json.Unmarshal(data, &id); err != nil {
			return fmt.Errorf("not a Kubernetes object: %w", plain(err))
		}
		object.APIVersion, object.Kind = id.APIVersion, id.Kind
		object.Metadata.Name, object.Metadata.Namespace = id.Metadata.Name, id.Metadata.Namespace
	}
	object.Kind = cmp.Or(object.Kind, s.itemKind)
	isNode := strings.EqualFold(object.Kind, "Node")
	var err error
	switch kind, isWorkload := inventory.ParseKind(object.Kind); {
	case object.Kind == "":
		return fmt.Errorf("an object has no `kind`: it is cut short, or not the output of `%s`", command)
	case !builtIn(object.APIVersion): // such as Longhorn's Node or Volcano's Job
	case object.Kind == "List":
		if s.depth == maxListDepth {
			return fmt.Errorf("lists are nested deeper than the limit of %d", maxListDepth)
		}
		return s.readJSON(bytes.NewReader(data), place{depth: s.depth + 1})
	case summaryErr != nil && (kind == inventory.Pod || isNode):
		err = summaryErr
	case (isNode || isWorkload) && strings.HasPrefix(object.Metadata.Name, "-"):
		err = errLikeFlag
	case isNode:
		err = s.addNode(data)
	case isWorkload:
		err = s.addWorkload(kind, object, data)
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w", object.Kind, object.Metadata.Name, plain(err))
	}
	return nil
}

func builtIn(apiVersion string) bool {
	group, _, grouped := strings.Cut(apiVersion, "/")
	return !grouped || group == "apps" || group == "batch" || group == "extensions"
}

func (s *stream) addNode(data []byte) error {
	var node corev1.Node
	if err := json.Unmarshal(data, &node); err != nil {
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

func (s *stream) addWorkload(kind inventory.Kind, object *summary, data []byte) error {
	ref := inventory.Ref{Kind: kind, Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}
	if s.Seen != nil {
		s.Seen(ref)
	}
	if kind == inventory.Pod {
		s.Into.AddPod(object.pod())
	}
	if s.Want == nil || !s.Want.Matches(ref) || s.Want.Name == "" && !object.awaitsNode(kind) {
		return nil
	}
	if s.slow == nil {
		s.slow = slowQuantity()
	}
	if s.slow.Match(data) {
		return errQuantity
	}
	workload, err := inventory.DecodeWorkload(kind, data)
	if err != nil {
		return err
	}
	s.Into.Workloads = append(s.Into.Workloads, workload)
	return nil
}

func (o *summary) awaitsNode(kind inventory.Kind) bool {
	if kind != inventory.Pod {
		return o.Metadata.UID == ""
	}
	return o.Status.Phase == "" || o.Status.Phase == corev1.PodPending && o.Spec.NodeName == ""
}

func (o *summary) pod() *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: o.Metadata.Name, Namespace: cmp.Or(o.Metadata.Namespace, metav1.NamespaceDefault),
			CreationTimestamp: o.Metadata.CreationTimestamp, OwnerReferences: o.Metadata.OwnerReferences,
		},
		Spec: corev1.PodSpec{
			NodeName: o.Spec.NodeName, Priority: o.Spec.Priority, Overhead: o.Spec.Overhead.list(), Resources: o.Spec.Resources.full(),
			InitContainers: containers(o.Spec.InitContainers), Containers: containers(o.Spec.Containers),
		},
		Status: corev1.PodStatus{
			Phase: o.Status.Phase, NominatedNodeName: o.Status.NominatedNodeName, ContainerStatuses: statuses(o.Status.ContainerStatuses),
		},
	}
}

func containers(slim []container) []corev1.Container {
	full := make([]corev1.Container, len(slim))
	for i, c := range slim {
		full[i] = corev1.Container{Name: c.Name, Ports: c.Ports, Resources: *c.Resources.full(), RestartPolicy: c.RestartPolicy}
	}
	return full
}

func statuses(slim []containerStatus) []corev1.ContainerStatus {
	full := make([]corev1.ContainerStatus, len(slim))
	for i, c := range slim {
		full[i] = corev1.ContainerStatus{
			Name: c.Name, State: corev1.ContainerState{Waiting: c.State.Waiting},
			AllocatedResources: c.AllocatedResources.list(), Resources: c.Resources.full(),
		}
	}
	return full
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
