package objects

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// WorkloadKind is a kind of object that is, or makes, pods.
type WorkloadKind string

// The kinds that can be explained.
const (
	Pod         WorkloadKind = "Pod"
	Deployment  WorkloadKind = "Deployment"
	ReplicaSet  WorkloadKind = "ReplicaSet"
	StatefulSet WorkloadKind = "StatefulSet"
	DaemonSet   WorkloadKind = "DaemonSet"
	Job         WorkloadKind = "Job"
	CronJob     WorkloadKind = "CronJob"
)

// Lower is the kind as kubectl takes it.
func (k WorkloadKind) Lower() string { return strings.ToLower(string(k)) }

// ParseKind accepts kubectl's spellings: Deployment, deployments, deploy, deployment.apps.
func ParseKind(word string) (WorkloadKind, bool) {
	if known := Lookup(word); known != nil && known.IsWorkload() {
		return WorkloadKind(known.Name), true
	}
	return "", false
}

// Ref names a workload. An empty field matches anything.
type Ref struct {
	Kind      WorkloadKind
	Namespace string
	Name      string
}

// ParseRef reads NAME or KIND/NAME.
func ParseRef(arg, namespace string) (Ref, error) {
	word, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		return Ref{Namespace: namespace, Name: arg}, nil
	}
	kind, ok := ParseKind(word)
	if !ok || name == "" || strings.Contains(name, "/") {
		return Ref{}, fmt.Errorf("cannot explain %q: give NAME or KIND/NAME, where KIND is pod, deploy, sts, ds, rs, job or cronjob, and the namespace with -n", arg)
	}
	return Ref{kind, namespace, name}, nil
}

// Matches reports whether other is one of the objects that r names. A manifest that states no
// namespace can be applied to any.
func (r Ref) Matches(other Ref) bool {
	return (r.Kind == "" || r.Kind == other.Kind) && (r.Name == "" || r.Name == other.Name) &&
		(r.Namespace == "" || other.Namespace == "" || r.Namespace == other.Namespace)
}

// String is the reference as kubectl takes it, without the namespace.
func (r Ref) String() string { return cmp.Or(r.Kind, Pod).Lower() + "/" + r.Name }

// Workload is a pod, or the template of something that makes pods.
type Workload struct {
	Ref
	Pod *corev1.Pod
	// Applied is false for a manifest that no API server has seen.
	Applied bool
	// Controller is the object that holds the template. It is nil for a pod.
	Controller *Controller
	Detail     Detail
	// Featured is true if a paste has its description or its Events, and so is about it.
	Featured bool
}

// TemplateOf returns a DaemonSet of a Store as a workload.
func TemplateOf(set *Controller) *Workload {
	template := set.Spec.Template
	return &Workload{
		Ref: Ref{DaemonSet, set.Namespace, set.Name}, Applied: true, Controller: set,
		Pod: &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
	}
}

// DecodeWorkload reads one JSON object of the given kind.
func DecodeWorkload(kind WorkloadKind, data []byte) (*Workload, error) {
	workload := &Workload{Pod: &corev1.Pod{}}
	meta := &workload.Pod.ObjectMeta
	if kind == Pod {
		if err := Unmarshal(data, workload.Pod); err != nil {
			return nil, err
		}
	} else {
		controller := &Controller{}
		if err := Unmarshal(data, controller); err != nil {
			return nil, err
		}
		if template := controller.PodTemplate(); template != nil {
			workload.Pod.Labels, workload.Pod.Annotations, workload.Pod.Spec = template.Labels, template.Annotations, template.Spec
		}
		meta, workload.Controller = &controller.ObjectMeta, controller
	}
	workload.Ref = Ref{kind, meta.Namespace, cmp.Or(meta.Name, meta.GenerateName)}
	workload.Applied = Applied(meta) || workload.Pod.Status.Phase != ""
	if len(workload.Pod.Spec.Containers) == 0 {
		return nil, errors.New("it has no containers; is it cut short or wrongly indented?")
	}
	return workload, nil
}
