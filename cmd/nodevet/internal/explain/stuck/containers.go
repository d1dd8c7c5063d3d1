package stuck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/logs/signature"
	"nodevet/probes/words"
)

// container is a container's status, with its spec.
type container struct {
	corev1.ContainerStatus
	// spec is empty if the input does not have it.
	spec *corev1.Container
	init bool
}

func (c container) noun() string {
	noun := strings.TrimSpace("container " + c.Name)
	if c.init {
		noun = "init " + noun
	}
	if c.Name == "" {
		return "its " + noun
	}
	return noun
}

// its is the noun as the subject of a brief.
func (c container) its() string { return "its " + strings.TrimPrefix(c.noun(), "its ") }

// ended is how it last ended. It is nil if the kubelet has forgotten, or the input does not say.
func (c container) ended() *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}

func (s *subject) statuses() (all []container) {
	specs := slices.Concat(s.Pod.Spec.InitContainers, s.Pod.Spec.Containers)
	for i, status := range slices.Concat(s.Pod.Status.InitContainerStatuses, s.Pod.Status.ContainerStatuses) {
		c := container{status, &corev1.Container{}, i < len(s.Pod.Status.InitContainerStatuses)}
		if j := slices.IndexFunc(specs, func(spec corev1.Container) bool { return spec.Name == status.Name }); j >= 0 {
			c.spec = &specs[j]
		}
		all = append(all, c)
	}
	return all
}

func (s *subject) hasCreatedContainers() bool {
	return slices.ContainsFunc(s.statuses(), func(c container) bool { return c.State.Running != nil || c.ended() != nil })
}

func (s *subject) containers() (found []*cause) {
	for _, c := range s.statuses() {
		switch waiting := c.State.Waiting; {
		case s.keepsEnding(c):
			found = append(found, s.crashing(c))
		case waiting == nil || slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason):
		case strings.Contains(waiting.Reason, "Image") || waiting.Reason == "RegistryUnavailable":
			found = append(found, s.noImage(c))
		default:
			found = append(found, s.uncreatable(c))
		}
	}
	return found
}

// keepsEnding is true at every point of the cycle of crashes: ended, waiting, and running again.
func (s *subject) keepsEnding(c container) bool {
	last := c.LastTerminationState.Terminated
	switch state := c.State; {
	case state.Waiting != nil:
		return state.Waiting.Reason == "CrashLoopBackOff"
	case state.Terminated != nil:
		restarts := !c.init && c.RestartCount > 0 && cmp.Or(s.Pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) == corev1.RestartPolicyAlways
		return state.Terminated.ExitCode != 0 || restarts && s.Pod.Status.Phase != corev1.PodFailed
	case state.Running == nil || last == nil || c.RestartCount == 1 || last.StartedAt.IsZero() || c.Ready && !s.ShowsThePresent():
		return false
	}
	// The kubelet forgives a container that has run for ten minutes. One that outlives its last run may have recovered.
	const forgiven, slack = 10 * time.Minute, 10 * time.Second
	lived := cmp.Or(last.FinishedAt, c.State.Running.StartedAt).Sub(last.StartedAt.Time)
	return lived < forgiven && s.Now.Sub(c.State.Running.StartedAt.Time) < lived+slack
}

func (s *subject) uncreatable(c container) *cause {
	waiting := c.State.Waiting
	said := waiting.Message
	if event := s.event(func(e *objects.Event) bool { return e.Reason == "Failed" || e.Reason == "FailedPostStartHook" }); event != nil && said == "" {
		said = event.Message
	}
	found := newCause(filter.KindContainer, c.Name, c.its()+" cannot be started").
		say("%s", strings.TrimSuffix(fmt.Sprintf("%s has %s: %s", c.noun(), waiting.Reason, objects.Excerpt(said)), ": "))
	switch {
	case s.blameOwnSpec(found, waiting.Reason, said, &c):
	case said == "" && s.askForEvents(found):
	case waiting.Reason == "CreateContainerConfigError": // The kubelet found it in the pod's own spec.
		found.do(s.edit("correct the field that the message names"))
	default:
		s.blameRuntime(found, said)
	}
	return found
}

// blameRuntime is for an error of the runtime's that names nothing in the pod's spec.
func (s *subject) blameRuntime(c *cause, said string) {
	if fault := s.nodeFault(signature.Container, said); fault != nil {
		c.Brief = cmp.Or(fault.brief, c.Brief)
		s.addAgentFinding(c, ofRuntime).advise("%s", fault.remedy)
		return
	}
	if other := s.startedSince(); other != nil {
		c.say("the node has started %s since, so the cause is likely to be in this pod", other.ID).do(s.edit("correct the setting that the message names"))
		return
	}
	s.addAgentFinding(c, ofRuntime).advise("correct what the message names; if other pods fail there too, run `nodevet check` on %s", s.nodeName())
}

func (s *subject) crashing(c container) *cause {
	ended := c.ended()
	found := newCause(filter.KindContainer, c.Name, c.its()+" keeps exiting")
	var how string
	if ended != nil {
		if how = fmt.Sprint("ended with exit status ", ended.ExitCode); ended.ExitCode == objects.UnknownExit {
			how = "ended"
		}
		if said := strings.Trim(ended.Reason+": "+objects.Excerpt(ended.Message), ": \n"); said != "" {
			how += " (" + said + ")"
		}
	}
	restarted := "has been restarted " + words.Count(int(c.RestartCount), "time")
	if c.RestartCount == 0 { // The input does not show the count.
		restarted = "is being restarted"
	}
	switch {
	case c.RestartCount == 0 && c.State.Terminated != nil:
		found.say("%s %s", c.noun(), how).Brief = c.its() + " has failed"
	case ended == nil:
		found.say("%s %s", c.noun(), restarted)
	default:
		found.say("%s %s; it last %s", c.noun(), restarted, how)
	}
	if c.init && c.spec.RestartPolicy == nil {
		found.say("the other containers do not start until it succeeds")
	}
	for _, explain := range []func(*cause, container) bool{s.outOfMemory, s.failedToStart, s.killedByProbe, s.lostSandbox, s.knownLog, s.tellingStatus} {
		if explain(found, c) {
			return found
		}
	}
	return s.readContainerLog(found, c)
}

func (s *subject) readContainerLog(found *cause, c container) *cause {
	return found.run("read what it printed before it ended", s.logsCommand(c))
}

func (s *subject) logsCommand(c container) string {
	args := []string{"logs", s.Pod.Name}
	if c.Name != "" {
		args = append(args, "-c", c.Name)
	} else {
		args = append(args, "--all-containers")
	}
	if c.State.Running != nil && s.keepsEnding(c) { // While it waits, the log of its last run is the current one.
		args = append(args, "--previous")
	}
	return s.kubectl(args...)
}

func (s *subject) outOfMemory(found *cause, c container) bool {
	if ended := c.ended(); ended == nil || ended.Reason != "OOMKilled" {
		return false
	}
	found.Brief = c.its() + " runs out of memory"
	switch limit := s.memoryLimit(&c); {
	case limit != nil:
		found.say("its memory limit is %s", limit).do(s.edit("raise the memory limit of %s, or make it use less", c.noun()))
	case s.Pod.Workload.Detail == objects.StatusOnly:
		found.do(s.edit("raise its memory limit, or make it use less"))
	default:
		s.addAgentFinding(found.say("it has no memory limit, so the node itself ran out"), ofMemory).do(s.edit("request the memory that %s needs, so that it gets a node that has it", c.noun()))
	}
	return true
}

// failedToStart is for a container whose program never ran.
func (s *subject) failedToStart(found *cause, c container) bool {
	var reason, said string
	if ended := c.ended(); ended != nil && (ended.Reason == "StartError" || ended.Reason == "ContainerCannotRun") {
		reason, said = ended.Reason, ended.Message
	} else if event := s.event(func(e *objects.Event) bool {
		return concerns(e, c) && (e.Reason == "FailedPostStartHook" || e.Reason == "Failed" && ended == nil && !mentions(e.Message, "image"))
	}); event != nil {
		reason, said = event.Reason, event.Message
		found.Message += event.Quote()
	} else {
		return false
	}
	if found.Brief = c.its() + " cannot be started"; !s.blameOwnSpec(found, reason, said, &c) {
		s.blameRuntime(found, said)
	}
	return true
}

// concerns reports whether an Event is about the container, as far as it says.
func concerns(e *objects.Event, c container) bool {
	path := e.InvolvedObject.FieldPath
	return path == "" || c.Name == "" || strings.HasSuffix(path, "{"+c.Name+"}")
}

// Shells and runtimes report a death by a signal as 128 and its number.
const (
	statusIllegalInstruction = 132
	statusKilled             = 137
	statusSegmentationFault  = 139
	statusTerminated         = 143
)

// wasStopped reports whether the way that a container ended is how one ends that is told to.
func wasStopped(c container) bool {
	ended := c.ended()
	return ended == nil || slices.Contains([]int32{0, statusKilled, statusTerminated}, ended.ExitCode)
}

func (s *subject) lostSandbox(found *cause, c container) bool {
	event := objects.Newest(s.events(), "SandboxChanged")
	if ended := c.ended(); event == nil || event.Count < 3 || !wasStopped(c) && ended.ExitCode != 255 {
		return false
	}
	if stage := s.stage(); stage != nil && slices.Contains(sandboxReasons, stage.Reason) {
		*found = *s.noSandbox(stage)
		return true
	}
	found.Brief = "its sandbox keeps being replaced"
	s.addAgentFinding(found.say("its sandbox has died %d times, which stops every container in it", event.Count), ofRuntime).
		advise("run `nodevet check` on %s; the usual cause is that the kubelet and the runtime use different cgroup drivers", s.nodeName())
	return true
}

// knownLog quotes no more of a log than the phrase that it recognises, since a program may print anything.
func (s *subject) knownLog(found *cause, c container) bool {
	if !s.askedByName() {
		return false
	}
	log := s.Log(s.Pod.Namespace, s.Pod.Name, c.Name)
	if ended := c.ended(); ended != nil {
		log += ended.Message
	}
	fault := match(logFaults, log)
	if fault == nil {
		return false
	}
	found.Brief = c.its() + " " + fault.brief
	s.readContainerLog(found.say("its log says %q", fault.pattern.FindString(log)).advise("%s", s.fill(fault.remedy)), c)
	return true
}

// tellingStatus knows the exit statuses that mean the same for every program.
func (s *subject) tellingStatus(found *cause, c container) bool {
	ended := c.ended()
	if ended == nil {
		return false
	}
	switch ended.ExitCode {
	case 0:
		found.Brief = c.its() + " finishes, and is started again"
		found.say("nothing crashes: under restartPolicy Always, a container that ends with status 0 is restarted too").
			do(s.edit("give it a command that stays in the foreground")).advise("run it as a Job, if it is meant to finish")
		return true
	case 126, 127:
		found.Brief = c.its() + " cannot run its command"
		found.say("a shell ends with 127 when a command or a library is missing, and with 126 when a file is not executable").do(s.edit("correct the command, or add it to the image"))
	case statusIllegalInstruction:
		found.say("that status is SIGILL: the program uses an instruction that the node's CPU lacks").advise("use an image for older CPUs, or let the machine pass on its host's CPU features")
	case statusSegmentationFault:
		found.say("that status is SIGSEGV: the program crashed")
	case statusKilled, statusTerminated:
		if c.spec.LivenessProbe != nil || c.spec.StartupProbe != nil {
			found.say("that status means that it was stopped from outside, as a failing liveness probe would have it")
		} else {
			found.say("that status means that it was stopped from outside: by the kernel when memory ran out, or along with its node or sandbox")
		}
	}
	return false
}
