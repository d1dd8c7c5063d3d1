package stuck

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words"
)

var (
	mountReasons   = []string{"FailedAttachVolume", "FailedMount", "FailedMapVolume"}
	sandboxReasons = []string{"FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer"}
)

// stage returns the Event that shows how far the pod has got. Volumes are mounted before the sandbox is made, and
// that before images are pulled, so it is the newest of these.
func (s *subject) stage() *objects.Event {
	if objects.Runs(s.Pod.Pod) || s.runningInit() != "" {
		return nil
	}
	return objects.Newest(s.events(), slices.Concat(mountReasons, sandboxReasons, []string{"Pulling", "Pulled"})...)
}

// setup explains a pod whose containers have not been created.
func (s *subject) setup() []*cause {
	if event := s.stage(); event != nil && slices.Contains(sandboxReasons, event.Reason) {
		return s.noSandbox(event).alone()
	}
	return s.volumes()
}

func (s *subject) noSandbox(event *objects.Event) *cause {
	// The newest may say only that an earlier attempt still holds the name, or has timed out.
	event = cmp.Or(s.event(func(e *objects.Event) bool {
		return e.Reason == event.Reason && !mentions(e.Message, "is reserved for", "already in use by") && !strings.HasSuffix(e.Message, "context deadline exceeded")
	}), event)
	c := newCause(filter.KindSandbox, event.Reason, "its sandbox cannot be created").say("it has no sandbox%s", event.Quote())
	if s.blameOwnSpec(c, "", event.Message, nil) {
		return c
	}
	fault := cmp.Or(match(sandboxFaults, event.Message), s.nodeFault(signature.Sandbox, event.Message))
	network := event.Reason == "NetworkNotReady" || mentions(event.Message, "network", "cni") && !mentions(event.Message, "image")
	among := ofRuntime
	if network {
		c.Brief, among = "the network plugin cannot set up its sandbox", ofPodNetwork
	}
	if fault != nil {
		c.Brief = cmp.Or(fault.brief, c.Brief)
	}
	other := s.startedSince()
	switch {
	case other != nil && fault == nil:
		return c.say("the node has started %s since, so the cause is likely to be in this pod", other.ID).do(s.edit("correct the setting that the message names"))
	case network && s.blameNetworkPlugin(c):
		return c
	}
	switch s.addAgentFinding(c, among); {
	case fault != nil:
		return c.advise("%s", s.fill(fault.remedy))
	case network:
		return c.do(s.readNetworkPluginLog())
	}
	return c.advise("run `nodevet check` on %s, and read the log of its container runtime", s.nodeName())
}

func (s *subject) runningInit() string {
	for i, status := range s.Pod.Status.InitContainerStatuses {
		sidecar := i < len(s.Pod.Spec.InitContainers) && s.Pod.Spec.InitContainers[i].RestartPolicy != nil && (status.Started == nil || *status.Started)
		if status.State.Running != nil && !sidecar {
			return cmp.Or(status.Name, unnamed)
		}
	}
	return ""
}

// unnamed stands for a container's name where a table shows none.
const unnamed = "CONTAINER"

// notStarted is for a pod that shows no failure.
func (s *subject) notStarted() []*cause {
	p := s.Pod
	if objects.Runs(p.Pod) {
		return nil
	}
	if claim := s.claimAwaitingScheduler(); claim != "" {
		reason := filter.BypassedClaim(claim)
		return (&cause{*reason.Why(), reason.Explain(s.Cycle, nil)}).alone()
	}
	init := s.runningInit()
	c := s.waitingSince(newCause(filter.KindStarting, init, "its containers have not started"), s.startTime(), usualStart)
	if init != "" {
		c.Brief = strings.Replace("its init container "+init+" has not finished", unnamed+" ", "", 1)
		return c.say("that init container is running, and the other containers wait for it").run("read what it is waiting for", s.kubectl("logs", p.Name, "-c", init)).alone()
	}
	c.say("it is already bound to %s, and its phase is %s", s.nodeName(), cmp.Or(p.Status.Phase, corev1.PodPending))
	if start := s.startTime(); !c.Transient {
		c.Message += ", after " + words.Span(s.Now.Sub(start))
	}
	warning := s.event(func(e *objects.Event) bool {
		return e.Warns() && e.Reason != "FailedScheduling" && e.Reason != "FailedAttachVolume"
	})
	switch stage := s.stage(); {
	case stage != nil && stage.Reason == "Pulling":
		c.Brief, c.Message = "its image is still being pulled", c.Message+stage.Quote()
		return c.advise("wait for the pull; if it does not end, look for a slow registry, or for another pull on %s that holds up the queue", s.nodeName()).alone()
	case warning != nil:
		c.Message += warning.Quote()
	case c.Transient && !c.Uncertain:
		return c.advise("wait for it").alone()
	case !c.Transient && !p.Spec.HostNetwork && stage == nil && s.blameNetworkPlugin(c):
		return c.alone()
	case s.askForEvents(c):
		return c.alone()
	case len(p.Status.ContainerStatuses) == 0:
		c.say("the kubelet has not reported on it")
	}
	return s.addAgentFinding(c, ofAnyStep).advise("if it stays so, run `nodevet check` on %s", s.nodeName()).alone()
}
