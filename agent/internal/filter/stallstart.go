package filter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/internal/kubectl"
	"nodevet/agent/internal/objects"
)

// failingSetup reads the Events of a pod whose containers have not been created.
func (c *Cycle) failingSetup() []Reason {
	if objects.Runs(c.Pod.Pod) || c.Pod.runningInit() != "" {
		return nil
	}
	events := c.eventsOf(c.Pod)
	// Volumes are mounted before the sandbox is made, and that before images are pulled, so the newest of these is where it stands.
	event := objects.Newest(events, "FailedAttachVolume", "FailedMount", "FailedMapVolume", "FailedCreatePodSandBox", "NetworkNotReady", "Pulling", "Pulled")
	switch {
	case event == nil || !event.Warns():
		return nil
	case event.Reason == "FailedCreatePodSandBox", event.Reason == "NetworkNotReady":
		return []Reason{&noSandbox{Cause{Kind: KindSandbox, Key: event.Reason}, event}}
	}
	// The kubelet's own timeout says only that something else failed.
	if i := slices.IndexFunc(events, func(e *objects.Event) bool {
		return (e.Reason == "FailedAttachVolume" || e.Reason == "FailedMount") && !strings.Contains(e.Message, "timed out waiting for the condition")
	}); i >= 0 {
		event = events[i]
	}
	return []Reason{&notMounted{Cause{Kind: KindMount, Key: event.Reason}, event}}
}

type noSandbox struct {
	Cause
	event *objects.Event
}

func (r *noSandbox) Explain(c *Cycle, _ *Candidate) Wording {
	node := c.Pod.BoundTo()
	remedy := "run `nodevet check` on " + node + ", and read the log of its container runtime"
	switch said := strings.ToLower(r.event.Message); {
	case mentions(said, "no ip addresses available", "failed to assign an ip", "failed to allocate for range", "range is full"):
		remedy = "free or add pod addresses on " + node + ": its range or subnet is used up, or its network plugin has leaked them"
	case mentions(said, "no runtime for", "runtimehandler"):
		remedy = "install the pod's runtime handler on " + node + ", or give its RuntimeClass a node selector for the nodes that have it"
	case mentions(said, "sandbox image"):
		remedy = "let " + node + " pull the runtime's sandbox image, or point the runtime at one that it can pull"
	case mentions(said, "network", "cni"):
		remedy = "repair the network plugin on " + node + "; its pod's log there says more"
	}
	return c.withHostCause(Wording{Brief: "its sandbox cannot be created", Message: "the runtime cannot set up the pod's sandbox" + quote(r.event), Remedies: advise("%s", remedy)})
}

type notMounted struct {
	Cause
	event *objects.Event
}

func (r *notMounted) Explain(c *Cycle, _ *Candidate) Wording {
	w := Wording{Brief: "a volume cannot be mounted", Message: "the pod waits for a volume" + quote(r.event)}
	switch said := r.event.Message; {
	case mentions(said, "Multi-Attach"):
		w.Brief = "its volume is attached to another node"
		w.Remedies = advise("let the pod that has the volume end first; for a Deployment, the strategy Recreate does that. If that pod's node is dead, make sure that it is off before the volume is detached")
	case mentions(said, `secret "`, `configmap "`) && mentions(said, "not found"), mentions(said, "non-existent"):
		w.Remedies = advise("create that Secret or ConfigMap, or its missing key, in namespace %s; the kubelet then tries again by itself", c.Pod.Namespace)
	case mentions(said, "registered CSI drivers", "does not contain driver"):
		w.Remedies = advise("get that CSI driver's node plugin running on %s; `nodevet explain pod ds/NAME` says why its DaemonSet is not", c.Pod.BoundTo())
	default:
		w.Remedies = advise("correct what that Event reports, on %s or in the storage system; the kubelet then tries again by itself", c.Pod.BoundTo())
		return c.withHostCause(w)
	}
	return w
}

func (p *Pod) runningInit() string {
	for i, status := range p.Status.InitContainerStatuses {
		sidecar := i < len(p.Spec.InitContainers) && p.Spec.InitContainers[i].RestartPolicy != nil && (status.Started == nil || *status.Started)
		if status.State.Running != nil && !sidecar {
			return status.Name
		}
	}
	return ""
}

func (c *Cycle) notStarted() []Reason {
	if objects.Runs(c.Pod.Pod) {
		return nil
	}
	for _, claim := range c.claims {
		if claim.volume == nil && claim.Annotations[selectedNodeAnnotation] == "" {
			return []Reason{&bypassedClaim{Cause{Kind: KindVolumeClaim, Key: claim.Name}}}
		}
	}
	const usualStart = 5 * time.Minute
	created := c.Pod.CreationTimestamp.Time
	return []Reason{&starting{Cause{Kind: KindStarting, Key: c.Pod.runningInit(), Transient: created.IsZero() || c.Now.Sub(created) < usualStart}}}
}

type starting struct{ Cause }

func (r *starting) Explain(c *Cycle, _ *Candidate) Wording {
	p := c.Pod
	if r.Key != "" {
		return Wording{
			Brief: "its init container " + r.Key + " has not finished", Message: "the init container " + r.Key + " is running, and the others wait for it",
			Remedies: []kubectl.Step{run("read what it is waiting for", kubectl.Command(p.Namespace, "logs", p.Name, "-c", r.Key))},
		}
	}
	w := Wording{
		Brief: "it has not started", Message: fmt.Sprintf("it is already bound to %s, and its phase is %s", p.BoundTo(), cmp.Or(p.Status.Phase, corev1.PodPending)),
		Remedies: []kubectl.Step{run("if it stays so, read its Events, and run `nodevet check` on "+p.BoundTo(), kubectl.Command(p.Namespace, "describe", "pod", p.Name))},
	}
	switch events, known := c.Objects.Events(p.eventTarget(), p.UID); {
	case len(events) > 0:
		w.Message += quote(events[0])
	case !known && c.Live:
		w.Message += "; you may not list the Events that would say why"
	case !known:
		w.Message += "; the input has no Events, which would say why"
		w.Remedies = slices.Insert(w.Remedies, 0, run("give -f its Events too", kubectl.Command(p.Namespace, "get", "events", "-o", "json")))
	case len(p.Status.ContainerStatuses) == 0:
		w.Message += "; the kubelet has not reported on it"
	}
	return c.withHostCause(w)
}
