package filter

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/internal/kubectl"
	"nodevet/agent/internal/objects"
	"nodevet/probes/words"
)

// The kinds of reason for which one container does not run.
const (
	KindImage     Kind = "image"
	KindContainer Kind = "container"
)

func (c *Cycle) failingContainers() (found []Reason) {
	for _, status := range slices.Concat(c.Pod.Status.InitContainerStatuses, c.Pod.Status.ContainerStatuses) {
		cause, waiting, ended := Cause{Kind: KindContainer, Key: status.Name}, status.State.Waiting, status.State.Terminated
		switch {
		case ended != nil && ended.ExitCode != 0:
			found = append(found, &crashing{cause, ended, status.RestartCount, false})
		case waiting == nil || slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		case strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable":
			cause.Kind = KindImage
			found = append(found, &noImage{cause, status.Image, waiting})
		case waiting.Reason == "CrashLoopBackOff":
			found = append(found, &crashing{cause, status.LastTerminationState.Terminated, status.RestartCount, true})
		default:
			found = append(found, &uncreatable{cause, waiting})
		}
	}
	return found
}

type noImage struct {
	Cause
	image   string
	waiting *corev1.ContainerStateWaiting
}

func (r *noImage) Explain(c *Cycle, _ *Candidate) Wording {
	said := r.waiting.Message
	events := c.eventsOf(c.Pod)
	if i := slices.IndexFunc(events, func(e *objects.Event) bool {
		return strings.HasPrefix(e.Message, fmt.Sprintf("Failed to pull image %q", r.image))
	}); i >= 0 {
		said = events[i].Message // While it backs off, the status may not say why.
	}
	w := Wording{
		Brief:   "the image of container " + r.Key + " cannot be pulled",
		Message: strings.TrimSuffix(fmt.Sprintf("container %s waits for the image %s (%s): %s", r.Key, r.image, r.waiting.Reason, excerpt(said, maxText/2)), ": "),
	}
	edit := func(text string) []kubectl.Step { return []kubectl.Step{c.Pod.Target.Edit(text)} }
	switch said = strings.ToLower(said); {
	case r.waiting.Reason == "ErrImageNeverPull":
		w.Remedies = edit("load the image onto " + c.Pod.BoundTo() + ", or allow it to be pulled by another imagePullPolicy")
	case mentions(said, "no match for platform", "no matching manifest"):
		w.Remedies = edit("use an image that is built for this node's platform, or select nodes by " + corev1.LabelArchStable + " and " + corev1.LabelOSStable)
	case mentions(said, "toomanyrequests", "too many requests"):
		w.Remedies = edit("pull with an account, by imagePullSecrets, or from a mirror, since the registry limits anonymous pulls")
	case mentions(said, "unauthorized", "denied", "forbidden", "authoriz", "no basic auth"):
		w.Remedies = edit("check the image's name, and give the pod imagePullSecrets that may read it")
	case r.waiting.Reason == "InvalidImageName", mentions(said, "not found", "manifest unknown"):
		w.Remedies = edit("correct the image's name or tag, or push that image")
	case mentions(said, "dial tcp", "no such host", "timeout", "x509", "tls", "no space left"):
		w.Remedies = advise("check the registry's name, and that %s can reach and trust it and has room for the image", c.Pod.BoundTo())
		return c.withHostCause(w)
	default:
		w.Remedies = edit("check the image's name and tag, and the pod's imagePullSecrets")
	}
	return w
}

type crashing struct {
	Cause
	// ended is nil if the kubelet has forgotten how.
	ended    *corev1.ContainerStateTerminated
	restarts int32
	backsOff bool
}

func (r *crashing) Explain(c *Cycle, _ *Candidate) Wording {
	logs := []string{"logs", c.Pod.Name, "-c", r.Key}
	w := Wording{Brief: "its container " + r.Key + " has failed", Message: fmt.Sprintf("container %s has been restarted %s", r.Key, words.Count(int(r.restarts), "time"))}
	if r.backsOff {
		w.Brief, w.Message, logs = "its container "+r.Key+" keeps exiting", w.Message+" (CrashLoopBackOff)", append(logs, "--previous")
	}
	w.Remedies = []kubectl.Step{run("read what it printed before it ended", kubectl.Command(c.Pod.Namespace, logs...))}
	if r.ended != nil {
		how := fmt.Sprint("ended with exit status ", r.ended.ExitCode)
		if said := strings.Trim(r.ended.Reason+": "+excerpt(r.ended.Message, maxText/4), ": \n"); said != "" {
			how += " (" + said + ")"
		}
		if w.Message += "; it last " + how; r.restarts == 0 && !r.backsOff {
			w.Message = "container " + r.Key + " " + how
		}
		if r.ended.Reason == "OOMKilled" {
			w.Brief = "its container " + r.Key + " runs out of memory"
			w.Remedies = []kubectl.Step{c.Pod.Target.Edit("raise the memory limit of container " + r.Key + ", or make it use less")}
		}
	}
	events := c.eventsOf(c.Pod)
	if i := slices.IndexFunc(events, func(e *objects.Event) bool {
		return e.Reason == "Unhealthy" && !strings.HasPrefix(e.Message, "Readiness")
	}); i >= 0 {
		w.Message += quote(events[i])
	}
	return w
}

type uncreatable struct {
	Cause
	waiting *corev1.ContainerStateWaiting
}

func (r *uncreatable) Explain(c *Cycle, _ *Candidate) Wording {
	w := Wording{
		Brief:    "its container " + r.Key + " cannot be started",
		Message:  fmt.Sprintf("container %s has %s: %s", r.Key, r.waiting.Reason, excerpt(r.waiting.Message, maxText/2)),
		Remedies: []kubectl.Step{c.Pod.Target.Edit("create the object that the message says is missing, or correct the field that it names")},
	}
	if r.waiting.Reason == "CreateContainerConfigError" { // The kubelet found it in the pod's own spec.
		return w
	}
	return c.withHostCause(w)
}
