package inventory

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Kind is a kind of object that is, or makes, pods.
type Kind string

// The kinds that can be explained.
const (
	Pod         Kind = "Pod"
	Deployment  Kind = "Deployment"
	ReplicaSet  Kind = "ReplicaSet"
	StatefulSet Kind = "StatefulSet"
	DaemonSet   Kind = "DaemonSet"
	Job         Kind = "Job"
	CronJob     Kind = "CronJob"
)

// Lower is the kind as kubectl takes it.
func (k Kind) Lower() string { return strings.ToLower(string(k)) }

// ParseKind accepts kubectl's spellings: Deployment, deployments, deploy, deployment.apps.
func ParseKind(word string) (Kind, bool) {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, known := range [...]struct {
		kind  Kind
		short string
	}{{Pod, "po"}, {Deployment, "deploy"}, {ReplicaSet, "rs"}, {StatefulSet, "sts"}, {DaemonSet, "ds"}, {Job, "job"}, {CronJob, "cj"}} {
		if word == known.short || strings.TrimSuffix(word, "s") == known.kind.Lower() {
			return known.kind, true
		}
	}
	return "", false
}

// Ref names a workload. An empty field matches anything.
type Ref struct {
	Kind      Kind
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
	// ClaimsVolumes is true for a StatefulSet with volume claim templates.
	ClaimsVolumes bool
}

// controller is the part common to every kind with a pod template. Importing the apps and
// batch API groups instead would cost memory in the agent, on every node.
type controller struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template    corev1.PodTemplateSpec `json:"template"`
		JobTemplate struct {
			Spec struct {
				Template corev1.PodTemplateSpec `json:"template"`
			} `json:"spec"`
		} `json:"jobTemplate"`
		VolumeClaimTemplates []struct{} `json:"volumeClaimTemplates"`
	} `json:"spec"`
}

// DecodeWorkload reads one JSON object of the given kind.
func DecodeWorkload(kind Kind, data []byte) (*Workload, error) {
	workload := &Workload{Pod: &corev1.Pod{}}
	meta := &workload.Pod.ObjectMeta
	if kind == Pod {
		if err := json.Unmarshal(data, workload.Pod); err != nil {
			return nil, err
		}
	} else {
		var object controller
		if err := json.Unmarshal(data, &object); err != nil {
			return nil, err
		}
		meta = &object.Metadata
		workload.Pod.Spec = object.Spec.Template.Spec
		if kind == CronJob {
			workload.Pod.Spec = object.Spec.JobTemplate.Spec.Template.Spec
		}
		workload.ClaimsVolumes = len(object.Spec.VolumeClaimTemplates) > 0
	}
	workload.Ref = Ref{kind, meta.Namespace, cmp.Or(meta.Name, meta.GenerateName)}
	workload.Applied = meta.UID != "" || !meta.CreationTimestamp.IsZero() || workload.Pod.Status.Phase != ""
	if len(workload.Pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("it has no containers; is it cut short or wrongly indented?")
	}
	return workload, nil
}
