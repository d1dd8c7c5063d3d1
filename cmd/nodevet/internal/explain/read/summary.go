package read

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// summary is any object's identity, plus what a pod means to other pods. Nearly all of a dump
// is other people's pods, and this reads each of them in one pass.
type summary struct {
	// data is the whole object. err matters only for a pod or a node: other kinds may use the same field names otherwise.
	data []byte
	err  error

	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name              string                  `json:"name"`
		Namespace         string                  `json:"namespace"`
		UID               types.UID               `json:"uid"`
		Labels            map[string]string       `json:"labels"`
		CreationTimestamp metav1.Time             `json:"creationTimestamp"`
		DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
		OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		NodeName       string        `json:"nodeName"`
		SchedulerName  string        `json:"schedulerName"`
		HostNetwork    bool          `json:"hostNetwork"`
		Priority       *int32        `json:"priority"`
		Overhead       quantities    `json:"overhead"`
		Resources      *requirements `json:"resources"`
		InitContainers []container   `json:"initContainers"`
		Containers     []container   `json:"containers"`
		Volumes        []volume      `json:"volumes"`
		Affinity       struct {
			PodAntiAffinity *corev1.PodAntiAffinity `json:"podAntiAffinity"`
		} `json:"affinity"`
	} `json:"spec"`
	Status struct {
		Phase                 corev1.PodPhase   `json:"phase"`
		NominatedNodeName     string            `json:"nominatedNodeName"`
		Conditions            []condition       `json:"conditions"`
		InitContainerStatuses []containerStatus `json:"initContainerStatuses"`
		ContainerStatuses     []containerStatus `json:"containerStatuses"`
		AllocatedResources    quantities        `json:"allocatedResources"`
		Resources             *requirements     `json:"resources"`
		// A node's quantities are read here only to vet them.
		Allocatable quantities `json:"allocatable"`
		Capacity    quantities `json:"capacity"`
	} `json:"status"`
}

func summarize(data []byte) *summary {
	object := &summary{data: data}
	object.err = objects.Unmarshal(data, object)
	return object
}

type container struct {
	Name          string                         `json:"name"`
	Image         string                         `json:"image"`
	Ports         []corev1.ContainerPort         `json:"ports"`
	Resources     requirements                   `json:"resources"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
}

type containerStatus struct {
	Name  string `json:"name"`
	State struct {
		Waiting *corev1.ContainerStateWaiting `json:"waiting"`
	} `json:"state"`
	RestartCount       int32         `json:"restartCount"`
	AllocatedResources quantities    `json:"allocatedResources"`
	Resources          *requirements `json:"resources"`
}

type condition struct {
	Type    corev1.PodConditionType `json:"type"`
	Status  corev1.ConditionStatus  `json:"status"`
	Reason  string                  `json:"reason"`
	Message string                  `json:"message"`
}

// volume has the sources that one pod can keep from another, and those that show it to be a plugin of the node.
type volume struct {
	Name      string                                    `json:"name"`
	Claim     *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
	HostPath  *corev1.HostPathVolumeSource              `json:"hostPath"`
	Ephemeral *struct{}                                 `json:"ephemeral"`
	EBS       *corev1.AWSElasticBlockStoreVolumeSource  `json:"awsElasticBlockStore"`
	GCE       *corev1.GCEPersistentDiskVolumeSource     `json:"gcePersistentDisk"`
	Azure     *corev1.AzureDiskVolumeSource             `json:"azureDisk"`
	Cinder    *corev1.CinderVolumeSource                `json:"cinder"`
	ISCSI     *corev1.ISCSIVolumeSource                 `json:"iscsi"`
	RBD       *corev1.RBDVolumeSource                   `json:"rbd"`
}

func (o *summary) meta() metav1.ObjectMeta {
	m := &o.Metadata
	return metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, UID: m.UID, Labels: m.Labels,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, OwnerReferences: m.OwnerReferences,
	}
}

func (o *summary) pod() *corev1.Pod {
	spec, status := &o.Spec, &o.Status
	return &corev1.Pod{
		ObjectMeta: o.meta(),
		Spec: corev1.PodSpec{
			NodeName: spec.NodeName, SchedulerName: spec.SchedulerName, Priority: spec.Priority, HostNetwork: spec.HostNetwork,
			Overhead: spec.Overhead.list(), Resources: spec.Resources.full(), Affinity: &corev1.Affinity{PodAntiAffinity: spec.Affinity.PodAntiAffinity},
			InitContainers: inFull(spec.InitContainers), Containers: inFull(spec.Containers), Volumes: inFull(spec.Volumes),
		},
		Status: corev1.PodStatus{
			Phase: status.Phase, NominatedNodeName: status.NominatedNodeName, Conditions: inFull(status.Conditions),
			InitContainerStatuses: inFull(status.InitContainerStatuses), ContainerStatuses: inFull(status.ContainerStatuses),
			AllocatedResources: status.AllocatedResources.list(), Resources: status.Resources.full(),
		},
	}
}

func inFull[F any, S interface{ full() F }](slim []S) []F {
	full := make([]F, len(slim))
	for i := range slim {
		full[i] = slim[i].full()
	}
	return full
}

func (c container) full() corev1.Container {
	return corev1.Container{Name: c.Name, Image: c.Image, Ports: c.Ports, Resources: *c.Resources.full(), RestartPolicy: c.RestartPolicy}
}

func (c containerStatus) full() corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: c.Name, State: corev1.ContainerState{Waiting: c.State.Waiting}, RestartCount: c.RestartCount,
		AllocatedResources: c.AllocatedResources.list(), Resources: c.Resources.full(),
	}
}

func (c condition) full() corev1.PodCondition {
	return corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message}
}

func (v volume) full() corev1.Volume {
	full := corev1.Volume{Name: v.Name, VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: v.Claim, HostPath: v.HostPath, AWSElasticBlockStore: v.EBS, GCEPersistentDisk: v.GCE, AzureDisk: v.Azure, Cinder: v.Cinder, ISCSI: v.ISCSI, RBD: v.RBD,
	}}
	if v.Ephemeral != nil {
		full.Ephemeral = &corev1.EphemeralVolumeSource{}
	}
	return full
}
