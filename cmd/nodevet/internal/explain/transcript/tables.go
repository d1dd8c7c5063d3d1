package transcript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

var (
	podRowPattern = regexp.MustCompile(`^(?:(` + namePattern + `) +)?(?:pods?/|po/)?(` + namePattern + `) +(\d+)/(\d+) +([A-Z][\w:/.-]*|rpc error:.*?) +(\d+)(?: \(\S+ ago\))? +(` + agePattern + `)` +
		`(?: +(?:<none>|[\d.]+|[0-9a-f]*:[0-9a-f:]+) +(` + namePattern + `))?(?: |$)`)
	nodeRowPattern = regexp.MustCompile(`^(?:nodes?/)?(?i:(` + namePattern + `)) +(Ready|NotReady|Unknown)(,SchedulingDisabled)? +(?:\S+ +)?` + agePattern + `(?: +(v\d\S*)|$)`)
)

// podRow is a row of `get pods`.
type podRow struct {
	status, node string
	allReady     bool
	restarts     int32
	age          time.Duration
}

func (t *Transcript) addPodRow(line string) bool {
	if !strings.Contains(line, "/") {
		return false
	}
	match := podRowPattern.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	t.pod(cmp.Or(match[1], t.command.namespace), match[2]).row = &podRow{match[5], match[8], match[3] == match[4], number(match[6]), parseAge(match[7])}
	t.found++
	return true
}

// failedReasons start the statuses of a pod that has ended for good without its containers' doing.
var failedReasons = []string{
	"Evicted", "OutOf", "UnexpectedAdmissionError", "NodeAffinity", "MatchNodeSelector", "NodePorts", "Preempt", "DeadlineExceeded",
	"Shutdown", "NodeShutdown", "NodeLost", "Terminated", "SysctlForbidden", "TopologyAffinityError", "SMTAlignmentError", "AppArmor",
}

func isFailure(reason string) bool {
	return slices.ContainsFunc(failedReasons, func(start string) bool { return strings.HasPrefix(reason, start) })
}

// apply undoes what kubectl does to make one word of a pod's status.
func (r *podRow) apply(p *corev1.Pod, now time.Time) {
	word, init := strings.CutPrefix(r.status, "Init:")
	container := corev1.ContainerStatus{RestartCount: r.restarts, Ready: r.allReady}
	p.Status.Phase = corev1.PodPending
	switch {
	case word == "Pending":
		return
	case word == "SchedulingGated":
		p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "that its spec names"}}
		return
	case word == "Completed" && r.restarts == 0:
		p.Status.Phase = corev1.PodSucceeded
	case isFailure(word):
		p.Status.Phase, p.Status.Reason = corev1.PodFailed, word
	case word == "Running", word == "Terminating", word == "NotReady", word == "Unknown":
		p.Status.Phase, container.State.Running = corev1.PodRunning, &corev1.ContainerStateRunning{}
		if word == "Terminating" {
			p.DeletionTimestamp = new(metav1.NewTime(now))
		}
		if !r.allReady {
			setCondition(p, corev1.PodReady, corev1.ConditionFalse)
		}
	case init && word != "" && word[0] >= '0' && word[0] <= '9':
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
	case slices.Contains([]string{"Completed", "Error", "OOMKilled", "StartError", "ContainerCannotRun", "ContainerStatusUnknown"}, word):
		container.State.Terminated = &corev1.ContainerStateTerminated{Reason: word, ExitCode: objects.UnknownExit}
		if word == "Completed" {
			container.State.Terminated.ExitCode = 0
		}
	default:
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: word}
	}
	p.Spec.NodeName = cmp.Or(p.Spec.NodeName, objects.UnnamedNode)
	if p.Status.ContainerStatuses = []corev1.ContainerStatus{container}; init {
		p.Status.InitContainerStatuses, p.Status.ContainerStatuses = p.Status.ContainerStatuses, nil
	}
}

func setCondition(p *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) {
	if objects.Condition(p, kind) == nil {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: kind, Status: status})
	}
}

func (t *Transcript) addNodeRow(line string) bool {
	match := nodeRowPattern.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	n := &node{detail: objects.StatusOnly}
	n.Name, n.Spec.Unschedulable, n.Status.NodeInfo.KubeletVersion = match[1], match[3] != "", match[4]
	// NotReady is also the word for a kubelet that has stopped reporting.
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
	if match[2] == "Ready" {
		n.Status.Conditions[0].Status = corev1.ConditionTrue
	}
	t.nodes, t.found = append(t.nodes, n), t.found+1
	return true
}
