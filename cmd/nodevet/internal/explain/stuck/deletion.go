package stuck

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// deletion explains a pod that was deleted and is still there.
func (s *subject) deletion() []*cause {
	p := s.Pod
	if p.DeletionTimestamp == nil {
		return nil
	}
	// Finalizers are waited for only once the kubelet has stopped the pod, which it shows by a grace period of zero.
	runs := slices.ContainsFunc(p.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil })
	stopping := ptr.Deref(p.DeletionGracePeriodSeconds, 0) > 0 && (runs || s.Now.Before(p.DeletionTimestamp.Time))
	var c *cause
	switch state := s.stateOf(p.BoundTo()); {
	case len(p.Finalizers) > 0 && (!stopping || state == nodeGone):
		c = s.finalizer(state == nodeGone)
	case state == nodeGone:
		c = s.goneNode().run("no kubelet will confirm that it has ended; if kube-controller-manager does not remove it within a minute, force that",
			s.kubectl("delete", "pod", p.Name, "--force", "--grace-period=0"))
	case state == nodeSilent, state == nodeNotReady && !awaitsNetwork(s.node):
		c = s.unwellNode().say("the pod cannot finish terminating until that kubelet confirms it").do(outOfService(s.node.Name))
	default:
		c = s.notStopped()
	}
	if why := s.disruption(); why != "" {
		c.say("%s", why)
	}
	return c.alone()
}

// disruption says who ended the pod, if it was not an ordinary deletion.
func (s *subject) disruption() string {
	if c := objects.Condition(s.Pod.Pod, corev1.DisruptionTarget); c != nil && c.Status == corev1.ConditionTrue && c.Reason != "" {
		return "it was ended for the reason " + strings.TrimSuffix(c.Reason+": "+objects.Excerpt(c.Message), ": ")
	}
	return ""
}

func (s *subject) finalizer(nodeIsGone bool) *cause {
	const usual = 10 * time.Second
	p, name := s.Pod, s.Pod.Finalizers[0]
	c := newCause(filter.KindFinalizer, name, "its deletion waits for the finalizer "+name).
		say("the pod was deleted at %s, and stays until %s has been removed from its finalizers", words.Moment(p.DeletionTimestamp.Time), words.Few(p.Finalizers))
	remove := kubectl.Patch(p.Namespace, "pod/"+p.Name, kubectl.Test("/metadata/finalizers/0", name), kubectl.Remove("/metadata/finalizers/0"))
	c.Transient = s.Live && s.Now.Sub(p.DeletionTimestamp.Time) < usual
	owner := s.finalizerOwner(name)
	switch {
	case nodeIsGone:
		return c.say("its node %s no longer exists, so no kubelet will report the end of its containers, which the finalizer's controller may be waiting for", p.BoundTo()).
			run("once that machine is known to be off, remove the finalizer, and do its controller's cleaning up by hand", remove)
	case name == "foregroundDeletion", name == "orphan", strings.HasPrefix(name, "batch.kubernetes.io/"):
		c.say("that finalizer belongs to kube-controller-manager").advise("check that kube-controller-manager runs, and that no webhook refuses its updates to the pod; its log says which")
	case owner == nil:
		c.advise("get the controller that owns %s running, and read its log; it removes the finalizer when it has cleaned up", name)
	case owner.Traits.Ready:
		c.say("by its name, the finalizer belongs to the pod %s, which runs", owner.ID).run("read why that controller does not remove it", kubectl.Command(owner.Traits.Namespace, "logs", owner.Name()))
	default:
		c.say("by its name, the finalizer belongs to the pod %s, which is not ready", owner.ID).run("get that controller running", kubectl.Explain(owner.Traits.Namespace, owner.Name()))
	}
	return c.run("only if that controller is gone for good, remove the finalizer, and do its cleaning up by hand", remove)
}

// finalizerOwner looks for a controller whose name has a word of the finalizer's, or the kind of the pod's owner.
func (s *subject) finalizerOwner(finalizer string) *objects.Tenant {
	marks := distinctiveWords(finalizer)
	if kind := objects.OwnerOf(s.Pod.Pod).Kind; kind != "" && objects.Lookup(kind) == nil {
		marks = append(marks, strings.ToLower(kind))
	}
	for _, pod := range s.allPods {
		if mentions(pod.ID, marks...) && mentions(pod.Name(), "controller", "operator", "manager") && !strings.HasPrefix(pod.Name(), "kube-controller-manager") {
			return pod
		}
	}
	return nil
}

// distinctiveWords are those of a name such as ebs.csi.aws.com that may also be in the name of its pods.
func distinctiveWords(name string) []string {
	common := []string{"com", "org", "net", "dev", "k8s", "csi", "pod", "pods", "kubernetes", "storage", "driver", "finalizer", "finalizers", "example", "test", "controller", "operator"}
	return slices.DeleteFunc(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("./-_", r) }),
		func(word string) bool { return len(word) < 3 || slices.Contains(common, word) })
}

// notStopped explains a pod that its kubelet has yet to confirm as ended.
func (s *subject) notStopped() *cause {
	const usual = 30 * time.Second // Volumes and the sandbox go after the grace period.
	deadline := s.Pod.DeletionTimestamp.Time
	c := newCause(filter.KindTerminating, "", "the kubelet has not stopped it")
	failure := objects.Newest(s.events(), "FailedKillPod")
	switch {
	case failure != nil:
		return s.unkillable(c, failure)
	case s.Pod.DeletionGracePeriodSeconds == nil && s.Pod.Workload.Detail != objects.Complete:
		c.Brief, c.Uncertain = "it is terminating", true
		return c.say("the input shows neither for how long, nor what it waits for").run("give -f the output of this command", s.kubectl("get", "nodes,pods,events", "-o", "json"))
	case s.Now.Sub(deadline) < usual:
		c.Brief = "it was deleted"
		return s.waitingSince(c, deadline, usual).say("its grace period ends at %s", words.Moment(deadline)).advise("wait for it to end; ask again if it is still there after that")
	}
	c.say("its grace period ended at %s%s", words.Moment(deadline), objects.Newest(s.events(), "FailedPreStopHook").Quote())
	statuses := s.Pod.Status.ContainerStatuses
	if len(statuses) > 0 && !slices.ContainsFunc(statuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil }) {
		if volume, driver := s.remoteVolume(); volume != "" {
			c.Brief = "its volume " + volume + " has probably not been unmounted"
			if c.say("its containers have ended, and the kubelet keeps a pod until its volumes are unmounted"); !s.blameDriver(c, driver) {
				s.addAgentFinding(c, ofVolumes).advise("search the kubelet's log on %s for UnmountVolume; a server that does not answer, or a process that has the volume open, holds it", s.nodeName())
			}
			return c
		}
	}
	if s.Pod.Workload.Detail == objects.Described {
		c.run("`kubectl describe` does not show finalizers, so give -f the output of this command", s.kubectl("get", "nodes,pods,events", "-o", "json"))
	}
	return s.addAgentFinding(c, ofStopping).advise("run `nodevet check` on %s; the usual causes are a hung container runtime and a volume that cannot be unmounted", s.nodeName())
}

func (s *subject) unkillable(c *cause, failure *objects.Event) *cause {
	c.say("the kubelet cannot stop it%s", failure.Quote())
	if mentions(failure.Message, "network", "cni") {
		c.Brief = "the network plugin cannot remove its sandbox"
		if !s.blameNetworkPlugin(c) {
			s.addAgentFinding(c, ofPodNetwork).advise("repair the network plugin on %s; the kubelet then tries again by itself", s.nodeName())
		}
		return c
	}
	c.Brief = "the runtime cannot stop it"
	return s.addAgentFinding(c, ofStopping).advise("run `nodevet check` on %s: either its runtime hangs, or a process of the pod waits for a disk or a mount and cannot be killed", s.nodeName())
}

// remoteVolume returns a volume of the pod that can refuse to be unmounted, and its CSI driver if that is known.
func (s *subject) remoteVolume() (name, driver string) {
	for i, v := range s.Pod.Spec.Volumes {
		if claim := objects.ClaimName(s.Pod.Pod, &v); claim != "" || v.CSI != nil || v.NFS != nil {
			return cmp.Or(claim, v.Name), s.driverOf(&s.Pod.Spec.Volumes[i])
		}
	}
	return "", ""
}
