package objects

import (
	"encoding/json"
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Controller is any kind with a pod template.
type Controller struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas             *int32                         `json:"replicas"`
		Paused               bool                           `json:"paused"`
		Suspend              bool                           `json:"suspend"`
		Template             *corev1.PodTemplateSpec        `json:"template"`
		JobTemplate          *batchv1.JobTemplateSpec       `json:"jobTemplate"`
		VolumeClaimTemplates []corev1.PersistentVolumeClaim `json:"volumeClaimTemplates"`
		Ordinals             appsv1.StatefulSetOrdinals     `json:"ordinals"`
		Strategy             appsv1.DeploymentStrategy      `json:"strategy"`
	} `json:"spec"`
	Status struct {
		Replicas               int32       `json:"replicas"`
		Succeeded              int32       `json:"succeeded"`
		CurrentNumberScheduled int32       `json:"currentNumberScheduled"`
		DesiredNumberScheduled int32       `json:"desiredNumberScheduled"`
		LastSuccessfulTime     metav1.Time `json:"lastSuccessfulTime"`
		// Active is a count in a Job, and a list in a CronJob.
		Active     json.RawMessage    `json:"active"`
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
	// NodeSelector is the template's, which outlives it in a Store. It is nil if there was no template.
	NodeSelector map[string]string `json:"-"`
	// NodeName is the template's too.
	NodeName string `json:"-"`
}

// PodTemplate returns the template, wherever the kind keeps it. In a Store only a DaemonSet has one.
func (c *Controller) PodTemplate() *corev1.PodTemplateSpec {
	if c.Spec.JobTemplate != nil {
		return &c.Spec.JobTemplate.Spec.Template
	}
	return c.Spec.Template
}

// trim drops the template, as a large cluster has tens of thousands. A DaemonSet's leads to its device plugins.
func (c *Controller) trim(kind *Kind) {
	if template := c.PodTemplate(); template != nil {
		c.NodeSelector, c.NodeName = map[string]string{}, template.Spec.NodeName
		maps.Copy(c.NodeSelector, template.Spec.NodeSelector)
	}
	if kind.Name != "DaemonSet" {
		c.Spec.Template, c.Spec.JobTemplate, c.Spec.VolumeClaimTemplates, c.Annotations = nil, nil, nil, nil
	}
}

// Owner is the object in which a pod must be changed for the change to last. It is zero for a bare pod.
type Owner struct {
	APIVersion, Kind, Name string
	// ReplicaSet is the revision that stands between a Deployment and its pod.
	ReplicaSet string
}

// OwnerOf follows a pod's controller, and a ReplicaSet on to its Deployment.
func OwnerOf(pod *corev1.Pod) Owner {
	ref := metav1.GetControllerOfNoCopy(pod)
	if ref == nil {
		return Owner{}
	}
	if hash := pod.Labels["pod-template-hash"]; ref.Kind == "ReplicaSet" && hash != "" {
		if name, ok := strings.CutSuffix(ref.Name, "-"+hash); ok {
			return Owner{ref.APIVersion, "Deployment", name, ref.Name}
		}
	}
	return Owner{APIVersion: ref.APIVersion, Kind: ref.Kind, Name: ref.Name}
}

// Is reports whether the named object makes the owner's pods, itself or through a ReplicaSet or Job.
func (o Owner) Is(kind, name string) bool {
	switch {
	case kind == "ReplicaSet" && o.ReplicaSet == name:
		return true
	case kind == "CronJob" && o.Kind == "Job":
		return strings.TrimRight(o.Name, "0123456789") == name+"-"
	}
	return o.Kind == kind && o.Name == name
}

// Applied reports whether an API server has seen the object.
func Applied(object metav1.Object) bool {
	created := object.GetCreationTimestamp()
	return object.GetUID() != "" || !created.IsZero()
}
