package stuck

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// probeFailure returns the newest failure of one of the container's probes of the given kinds, or nil.
func (s *subject) probeFailure(c container, kinds ...string) *objects.Event {
	return s.event(func(e *objects.Event) bool {
		return e.Reason == "Unhealthy" && concerns(e, c) && slices.Contains(kinds, probeKind(e))
	})
}

func probeKind(e *objects.Event) string {
	kind, _, _ := strings.Cut(strings.TrimPrefix(e.Message, "(combined from similar events): "), " ")
	return strings.ToLower(kind)
}

// allowance is how long a probe lets a container fail from its start.
func allowance(probe *corev1.Probe) time.Duration {
	if probe == nil {
		return 0
	}
	return time.Duration(int64(probe.InitialDelaySeconds)+int64(cmp.Or(probe.PeriodSeconds, 10))*int64(cmp.Or(probe.FailureThreshold, 3))) * time.Second
}

// killedByProbe tells a container that its probe kills from one whose probe fails because it has crashed.
func (s *subject) killedByProbe(found *cause, c container) bool {
	failure := s.probeFailure(c, "liveness", "startup")
	killing := s.event(func(e *objects.Event) bool {
		return e.Reason == "Killing" && concerns(e, c) && mentions(e.Message, "probe")
	})
	if failure == nil || killing == nil && !wasStopped(c) {
		return false
	}
	kind, probe := probeKind(failure), c.spec.LivenessProbe
	if kind == "startup" {
		probe = c.spec.StartupProbe
	}
	found.Brief = c.its() + " is killed by its " + kind + " probe"
	if found.say("the kubelet stops it when the probe fails%s", failure.Quote()); probe != nil {
		found.say("the probe gives it at most %s to start", words.Span(allowance(probe)))
	}
	s.adviseOnProbe(found, c, failure)
	return true
}

func (s *subject) adviseOnProbe(found *cause, c container, failure *objects.Event) {
	switch said := failure.Message; {
	case mentions(said, "connection refused"):
		found.do(s.edit("nothing listens on the probe's port: correct the port, make the program listen on the pod's address, or give it longer to start with a startupProbe"))
	case mentions(said, "statuscode: 40"):
		found.do(s.edit("point the probe at a path that the program serves without a login"))
	case mentions(said, "executable file not found", "no such file or directory"):
		found.do(s.edit("correct the probe's command, or the file that it looks for"))
	case mentions(said, "no route to host", "network is unreachable"):
		if !s.blameNetworkPlugin(found) {
			s.addAgentFinding(found, ofPodNetwork).do(s.readNetworkPluginLog())
		}
	case mentions(said, "timeout", "timed out", "deadline exceeded"):
		found.do(s.edit("raise the probe's timeoutSeconds, or the container's CPU limit if that slows it down"))
	}
	found.run("read why it is not healthy", s.logsCommand(c))
}

// readiness explains a pod whose containers run, and that gets no traffic.
func (s *subject) readiness() []*cause {
	p := s.Pod
	if !objects.Runs(p.Pod) || objects.Ready(p.Pod) {
		return nil
	}
	since := cmp.Or(objects.Condition(p.Pod, corev1.PodReady).LastTransitionTime.Time, s.startTime())
	statuses := slices.DeleteFunc(s.statuses(), func(c container) bool { return c.Ready || c.init && c.spec.RestartPolicy == nil })
	if len(statuses) == 0 {
		return s.closedGate(since)
	}
	c := statuses[0]
	found := newCause(filter.KindContainer, c.Name, c.its()+" is not ready")
	if c.State.Terminated != nil {
		found.Brief = c.its() + " has finished, and the others run on"
		return s.waitingSince(found, c.State.Terminated.FinishedAt.Time, usualStart).say("the pod does not complete until all its containers have ended").
			do(s.edit("make a container that only serves the others a sidecar: an init container with restartPolicy Always")).alone()
	}
	failure := s.probeFailure(c, "readiness", "startup", "liveness")
	found.say("%s runs, but does not pass its probes%s", c.noun(), failure.Quote())
	s.waitingSince(found, since, max(usualStart, allowance(c.spec.StartupProbe)+allowance(c.spec.ReadinessProbe)))
	if failure == nil {
		return found.run("read what it is waiting for", s.logsCommand(c)).alone()
	}
	if found.Brief = c.its() + " fails its " + probeKind(failure) + " probe"; since.IsZero() {
		found.Transient, found.Uncertain = false, false
	}
	s.adviseOnProbe(found, c, failure)
	return found.alone()
}

// closedGate is for a pod that is not ready though its containers are.
func (s *subject) closedGate(since time.Time) []*cause {
	for _, gate := range s.Pod.Spec.ReadinessGates {
		if condition := objects.Condition(s.Pod.Pod, gate.ConditionType); condition == nil || condition.Status != corev1.ConditionTrue {
			name := string(gate.ConditionType)
			return s.waitingSince(newCause(filter.KindStarting, name, "it waits for the readiness gate "+name), since, usualStart).
				say("its containers are ready, and the condition %s is not True", name).advise("read the log of the controller that sets that condition, usually a load balancer's").alone()
		}
	}
	if s.stateOf(s.Pod.BoundTo()) == nodeNotReady {
		return s.unwellNode().alone()
	}
	return s.waitingSince(newCause(filter.KindStarting, "", "it is not ready"), since, usualStart).
		say("its containers run, but no Service sends it traffic").run("read its Events", s.kubectl("describe", "pod", s.Pod.Name)).alone()
}
