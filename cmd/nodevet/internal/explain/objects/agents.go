package objects

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/kube"
)

// Agents is what the cluster knows of the agents' pods. The zero value knows nothing.
type Agents struct {
	// Complete is true once every namespace has been asked for them.
	Complete bool

	byNode map[string][]*corev1.Pod
}

// Add keeps the state of a pod, if it is an agent's.
func (a *Agents) Add(pod *corev1.Pod) {
	if !kube.IsAgent(pod) || pod.Spec.NodeName == "" {
		return
	}
	slim := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace, CreationTimestamp: pod.CreationTimestamp},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase, Reason: pod.Status.Reason},
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.ContainersReady {
			slim.Status.Conditions = append(slim.Status.Conditions, condition)
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if len(slim.Status.ContainerStatuses) == 0 || c.Name == "nodevet" { // A sidecar may have been injected.
			slim.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: c.Name, State: c.State, LastTerminationState: c.LastTerminationState, Ready: c.Ready}}
		}
	}
	if a.byNode == nil {
		a.byNode = map[string][]*corev1.Pod{}
	}
	a.byNode[pod.Spec.NodeName] = append(a.byNode[pod.Spec.NodeName], slim)
}

// On returns the agents' pods on one node. During an update there may be two.
func (a *Agents) On(node string) []*corev1.Pod { return a.byNode[node] }

// Any reports whether a pod of an agent was seen on any node.
func (a *Agents) Any() bool { return len(a.byNode) > 0 }
