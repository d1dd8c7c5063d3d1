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

// history is where a pod's Events leave it.
type history struct {
	node, refusal    string
	container, image string
	// since is how long ago it got its node.
	since                          time.Duration
	bound, runs, unready           bool
	gone, terminating, seenToStart bool
	waiting                        corev1.ContainerStateWaiting
	// failure ended the pod for good, and crash is the last sign of a container that keeps ending.
	failure, crash *event
}

var (
	quotedImage    = regexp.MustCompile(`image "([^"]*)"`)
	namedContainer = regexp.MustCompile(`restarting failed container ([a-z0-9-]+) in pod|^Container ([a-z0-9-]+) failed`)
)

func replay(events []*event, youngest time.Duration) *history {
	h := &history{since: unknownAge}
	oldestFirst(events)
	for i, e := range events {
		if e.reason == "FailedScheduling" {
			// Ages are rounded, so a refusal is that of a new pod of the same name only once the old one has ended.
			if !strings.HasPrefix(e.message, "skip schedule") && (!h.bound || h.gone) {
				*h = history{refusal: e.message, since: unknownAge}
			}
			continue
		}
		if match := assigned.FindStringSubmatch(e.message); match != nil {
			if i > 0 && events[i-1].age > e.age+time.Second { // The kubelet may be told of a pod before the scheduler's Event is.
				*h = history{}
			}
			h.node, h.bound, h.since, h.refusal = match[3], true, e.span, ""
		}
		if h.follow(e, youngest) {
			h.bound, h.node, h.since = true, cmp.Or(h.node, e.node), max(h.since, e.span)
		}
	}
	return h
}

// follow reports whether the Event is one of a pod that has a node. youngest is the age of the text's newest Event.
func (h *history) follow(e *event, youngest time.Duration) bool {
	const longestBackOff = 6 * time.Minute
	if match := namedContainer.FindStringSubmatch(e.message); match != nil {
		h.container = match[1] + match[2]
	}
	switch reason := e.reason; {
	case isFailure(reason):
		h.failure, h.gone = e, false
	case reason == "Started":
		h.runs, h.seenToStart, h.gone, h.waiting = true, true, false, corev1.ContainerStateWaiting{}
		if h.crash != nil && h.crash.age-e.age > longestBackOff {
			h.crash = nil
		}
	case reason == "BackOff" && strings.Contains(e.message, "restarting"), reason == "Killing" && strings.Contains(e.message, "probe"):
		h.crash, h.gone = e, false
	case reason == "Killing":
		h.gone = h.failure == nil && h.crash == nil
	case reason == "FailedKillPod":
		h.terminating, h.gone = true, false
	case reason == "Unhealthy":
		// A readiness probe or two fail at nearly every start.
		h.runs, h.unready = true, e.age-youngest < longestBackOff && (e.count > 2 || !h.seenToStart || strings.HasPrefix(e.message, "Liveness"))
	case slices.Contains([]string{"Failed", "BackOff", "InspectFailed", "ErrImageNeverPull", "FailedPostStartHook"}, reason):
		h.runs, h.gone = false, false
		h.wait(e)
	case slices.Contains([]string{"FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox", "FailedCreatePodContainer", "NetworkNotReady"}, reason):
		h.runs, h.gone = false, false
	default:
		return e.node != "" || slices.Contains([]string{"Pulling", "Pulled", "Created", "SandboxChanged", "FailedSync", "SuccessfulMountVolume"}, reason)
	}
	return true
}

func (h *history) wait(e *event) {
	image := quotedImage.FindStringSubmatch(e.message)
	switch message := strings.TrimPrefix(e.message, "Error: "); {
	case e.reason == "ErrImageNeverPull", message == "ErrImageNeverPull":
		h.waiting.Reason = "ErrImageNeverPull"
	case e.reason == "InspectFailed", message == "InvalidImageName":
		h.waiting.Reason = "InvalidImageName"
	case image != nil, message == "ErrImagePull", message == "ImagePullBackOff":
		h.waiting.Reason = "ImagePullBackOff"
	case strings.Contains(message, "not found") && !strings.Contains(message, "exec"), strings.Contains(message, "couldn't find key"):
		h.waiting = corev1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: message}
	default:
		h.waiting = corev1.ContainerStateWaiting{Reason: "CreateContainerError", Message: message}
	}
	if image != nil {
		h.image = image[1]
	}
}

// apply gives a pod the status that its Events imply.
func (h *history) apply(p *corev1.Pod, now time.Time) {
	if p.Status.Phase = corev1.PodPending; !h.bound {
		return
	}
	p.Spec.NodeName = cmp.Or(p.Spec.NodeName, objects.UnnamedNode)
	if h.since != unknownAge && p.Status.StartTime == nil && !h.unready {
		p.Status.StartTime = new(metav1.NewTime(now.Add(-h.since)))
	}
	if h.terminating {
		p.DeletionTimestamp = new(metav1.NewTime(now))
	}
	var container corev1.ContainerStatus
	switch {
	case h.failure != nil:
		p.Status.Phase, p.Status.Reason = corev1.PodFailed, h.failure.reason
	case h.crash != nil:
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
	case h.runs:
		p.Status.Phase, container.State.Running, container.Ready = corev1.PodRunning, &corev1.ContainerStateRunning{}, !h.unready
		if h.unready {
			setCondition(p, corev1.PodReady, corev1.ConditionFalse)
		}
	default:
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: cmp.Or(h.waiting.Reason, "ContainerCreating")}
	}
	p.Status.ContainerStatuses = []corev1.ContainerStatus{container}
}

// addDetail adds the names and messages that a table, and `describe` too, leave to the Events.
func (h *history) addDetail(p *corev1.Pod) {
	// A table shows how an evicted pod's container ended, and not that it was evicted.
	if statuses := p.Status.ContainerStatuses; h.failure != nil && p.Status.Reason == "" && len(statuses) == 1 && statuses[0].State.Terminated != nil {
		p.Status.Phase, p.Status.Reason = corev1.PodFailed, h.failure.reason
	}
	if h.failure != nil && p.Status.Message == "" {
		p.Status.Message = h.failure.message
	}
	for _, statuses := range [][]corev1.ContainerStatus{p.Status.InitContainerStatuses, p.Status.ContainerStatuses} {
		for i := range statuses {
			c := &statuses[i]
			if c.Name == "" {
				c.Name, c.Image = h.container, h.image
			}
			if waiting := c.State.Waiting; waiting != nil && strings.HasPrefix(waiting.Reason, "CreateContainer") {
				waiting.Message = h.waiting.Message
			}
		}
	}
}

// isPodFailure reports whether an Event's reason is one that only a pod in trouble gets.
func isPodFailure(e *event) bool {
	return isFailure(e.reason) && e.reason != "Shutdown" || slices.Contains([]string{"FailedScheduling", "FailedMount", "FailedCreatePodSandBox", "Failed", "BackOff"}, e.reason)
}
