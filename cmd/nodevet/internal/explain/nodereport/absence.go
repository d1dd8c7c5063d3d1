package nodereport

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// absenceOf returns nil if the agent runs, or if nothing shows that it does not.
func absenceOf(agents *objects.Agents, node *corev1.Node, found *findings.Findings, now time.Time) *taints.Absence {
	if found != nil && found.RunsAs == "service" {
		return nil
	}
	pods := agents.On(node.Name)
	if len(pods) == 0 {
		if agents.Any() || agents.Complete && found != nil && found.RunsAs == "pod" {
			return &taints.Absence{
				Cause:  "the node has no pod of the agent",
				Remedy: "see why with `nodevet explain pod ds/nodevet -n nodevet`, or install the agent again if its DaemonSet is gone",
			}
		}
		return nil
	}
	var absence *taints.Absence
	for _, pod := range pods {
		state, since := stateOf(pod, now)
		// A dead kubelet leaves a pod's status as it was, so a later word from the agent wins.
		if state == "" || found != nil && !since.IsZero() && found.Time.Sub(since) > taints.AgentLag {
			return nil
		}
		name := "-n " + words.Shell(pod.Namespace) + " " + words.Shell(pod.Name)
		absence = &taints.Absence{
			Cause:  taints.Clause(fmt.Sprintf("the agent's pod %s/%s %s", pod.Namespace, pod.Name, state)),
			Remedy: taints.Clause("see why with `kubectl describe pod " + name + "` and `kubectl logs " + name + "`"),
			Since:  since.UTC(),
		}
	}
	return absence
}

// stateOf says what is wrong with an agent's pod, if anything is. It goes by the container, since the pod's Ready
// condition also turns False when only the kubelet has died.
func stateOf(pod *corev1.Pod, now time.Time) (state string, since time.Time) {
	const startup = time.Minute
	since = pod.CreationTimestamp.Time
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.ContainersReady {
			since = slices.MaxFunc([]time.Time{since, condition.LastTransitionTime.Time}, time.Time.Compare)
		}
	}
	var container corev1.ContainerStatus
	if len(pod.Status.ContainerStatuses) > 0 {
		container = pod.Status.ContainerStatuses[0]
	}
	if last := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); last != nil {
		since = slices.MaxFunc([]time.Time{since, last.FinishedAt.Time}, time.Time.Compare)
	}
	switch s := container.State; {
	case pod.Status.Phase == corev1.PodFailed:
		return "has failed (" + cmp.Or(pod.Status.Reason, "Error") + ")", since
	case s.Terminated != nil:
		return fmt.Sprintf("has exited with status %d (%s)", s.Terminated.ExitCode, s.Terminated.Reason), since
	case s.Waiting != nil:
		return "is not running (" + s.Waiting.Reason + ")", since
	case s.Running != nil && !container.Ready && now.Sub(s.Running.StartedAt.Time) > startup:
		return "runs, but does not answer its readiness probe", since
	case s.Running == nil && pod.Status.Phase == corev1.PodPending:
		return "has not started", since
	}
	return "", time.Time{}
}
