package stuck

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// mountFailures returns the Events about volumes, newest first, if those are what the pod waits for.
func (s *subject) mountFailures() (failures []*objects.Event) {
	if stage := s.stage(); stage == nil || !slices.Contains(mountReasons, stage.Reason) {
		return nil
	}
	attached := false
	for _, event := range s.events() {
		attached = attached || event.Reason == "SuccessfulAttachVolume"
		// A busy kubelet misses its cache once, as a matter of course.
		passing := attached && event.Reason == "FailedAttachVolume" || event.Count <= 1 && mentions(event.Message, "failed to sync") && s.Now.Sub(event.Last()) < time.Minute
		if slices.Contains(mountReasons, event.Reason) && !passing {
			failures = append(failures, event)
		}
	}
	return failures
}

var namedDriver = regexp.MustCompile(`(?:driver name|does not contain driver|external-attacher of|plugins/)\s?([a-z0-9-]+(?:\.[a-z0-9-]+){2,})`)

var unmountedVolume = regexp.MustCompile(`unmounted volumes=\[([\w-]+)`)

func (s *subject) volumes() []*cause {
	failures := s.mountFailures()
	if len(failures) == 0 {
		return nil
	}
	// The kubelet's own timeout says only that something else failed.
	event := failures[max(0, slices.IndexFunc(failures, func(e *objects.Event) bool { return !strings.HasPrefix(e.Message, "Unable to ") }))]
	if mentions(event.Message, "multi-attach", "already attached", "volumeinuse", "is already being used by", "waiting for detach", "still mounted on node") {
		return s.attachedElsewhere(event).alone()
	}
	c := newCause(filter.KindMount, event.Reason, "a volume cannot be mounted").say("the pod waits for a volume%s", event.Quote())
	if event.Reason == "FailedAttachVolume" {
		c.Brief = "a volume cannot be attached"
	}
	// A token or a Secret is written to memory, which counts against the pod's limit.
	if mentions(event.Message, "no space left") && s.blameOwnSpec(c, "", "", nil) {
		return c.alone()
	}
	volume, driver := s.volumeIn(event.Message), ""
	if named := namedDriver.FindStringSubmatch(event.Message); named != nil {
		driver = named[1]
	} else if volume != nil {
		driver = s.driverOf(volume)
	}
	fault := match(mountFaults, event.Message)
	if fault != nil {
		c.Brief = fault.brief
	}
	if attachment := s.attachmentHere(volume); attachment != nil && attachment.Status.AttachError != nil && !strings.Contains(event.Message, attachment.Status.AttachError.Message) {
		c.say("its VolumeAttachment says: %s", objects.Excerpt(attachment.Status.AttachError.Message))
	}
	switch unmounted := unmountedVolume.FindStringSubmatch(event.Message); {
	case s.blameDriver(c, driver):
	case fault != nil:
		c.advise("%s; the kubelet then tries again by itself", s.fill(fault.remedy))
	case event.Reason == "FailedAttachVolume":
		c.run("read the log of the CSI driver's controller, which attaches volumes, and look at the disk's state in the storage system", kubectl.Command("", "get", "volumeattachments"))
	case unmounted != nil && mentions(event.Message, "timed out", "timeout", "deadline exceeded"):
		c.Brief = "its volume " + unmounted[1] + " is not mounted"
		s.addAgentFinding(c.say("that says only that the kubelet has given up waiting"), ofVolumes).advise("search the kubelet's log on %s for %s, where it gives the reason", s.nodeName(), unmounted[1])
	default:
		s.addAgentFinding(c, ofVolumes).do(s.readDriverLog(driver))
	}
	return c.alone()
}

// claimOf returns the claim behind one of the pod's volumes, or nil.
func (s *subject) claimOf(volume *corev1.Volume) *corev1.PersistentVolumeClaim {
	name := objects.ClaimName(s.Pod.Pod, volume)
	if name == "" {
		return nil
	}
	claim, _ := objects.Get[corev1.PersistentVolumeClaim](s.Store, s.Pod.Namespace, name)
	return claim
}

// volumeIn returns the volume that a message names, by its own name or its PersistentVolume's, or the only claim.
func (s *subject) volumeIn(message string) *corev1.Volume {
	var claims []*corev1.Volume
	for i := range s.Pod.Spec.Volumes {
		volume := &s.Pod.Spec.Volumes[i]
		names := []string{volume.Name}
		if claim := s.claimOf(volume); claim != nil {
			names = append(names, claim.Spec.VolumeName)
		}
		if slices.ContainsFunc(names, func(name string) bool {
			return strings.Contains(message, `volume "`+name+`"`) || strings.Contains(message, "unmounted volumes=["+name)
		}) {
			return volume
		}
		if objects.ClaimName(s.Pod.Pod, volume) != "" {
			claims = append(claims, volume)
		}
	}
	if len(claims) == 1 {
		return claims[0]
	}
	return nil
}

// driverOf returns the CSI driver of a volume, if it has one and the input shows it.
func (s *subject) driverOf(volume *corev1.Volume) string {
	if volume.CSI != nil {
		return volume.CSI.Driver
	}
	if claim := s.claimOf(volume); claim != nil && claim.Spec.VolumeName != "" {
		if bound, _ := objects.Get[corev1.PersistentVolume](s.Store, "", claim.Spec.VolumeName); bound != nil {
			return objects.AttachmentOf(bound).Driver
		}
	}
	return ""
}

func (s *subject) attachments(volume *corev1.Volume) []*storagev1.VolumeAttachment {
	if volume == nil {
		return nil
	}
	claim := s.claimOf(volume)
	if claim == nil {
		return nil
	}
	all, _ := objects.List[storagev1.VolumeAttachment](s.Store, "")
	return slices.DeleteFunc(all, func(a *storagev1.VolumeAttachment) bool {
		return a.Spec.Source.PersistentVolumeName == nil || *a.Spec.Source.PersistentVolumeName != claim.Spec.VolumeName
	})
}

func (s *subject) attachmentHere(volume *corev1.Volume) *storagev1.VolumeAttachment {
	for _, attachment := range s.attachments(volume) {
		if attachment.Spec.NodeName == s.Pod.BoundTo() {
			return attachment
		}
	}
	return nil
}

var namedHolder = regexp.MustCompile(`already used by pod\(s\) ([\w.-]+)`)

// holder finds the pod and the node that have the volume. Either may be unknown.
func (s *subject) holder(event *objects.Event) (holder placedPod, detachError string) {
	volume, claim, name := s.volumeIn(event.Message), "", ""
	if volume != nil {
		claim = objects.ClaimName(s.Pod.Pod, volume)
	}
	if named := namedHolder.FindStringSubmatch(event.Message); named != nil {
		name = named[1]
	}
	for _, attachment := range s.attachments(volume) {
		if attachment.Spec.NodeName != s.Pod.BoundTo() {
			if holder.node = attachment.Spec.NodeName; attachment.Status.DetachError != nil {
				detachError = attachment.Status.DetachError.Message
			}
		}
	}
	for _, pod := range s.elsewhere(func(t *objects.Tenant) bool {
		return t.Traits.Namespace == s.Pod.Namespace && (t.Name() == name || slices.Contains(t.Traits.Claims, claim))
	}) {
		// A pod that waits for the same volume is no holder.
		if pod.node == holder.node || holder.node == "" && (pod.Traits.Running || pod.Traits.Terminating || pod.Name() == name) {
			return pod, detachError
		}
	}
	return holder, detachError
}

func (s *subject) attachedElsewhere(event *objects.Event) *cause {
	c := newCause(filter.KindMount, event.Reason, "its volume is attached to another node")
	holder, detachError := s.holder(event)
	switch {
	case holder.node == "":
		return c.say("the volume can be attached to one node at a time, and the input does not show which has it%s", event.Quote()).
			run("see which node has it, and let the pod that uses it there end first; for a Deployment, the strategy Recreate does that. If that node is dead, make sure that it is off before the volume is detached",
				s.kubectl("get", "nodes,pods,pvc,volumeattachments", "-o", "wide"))
	case holder.Tenant == nil:
		c.say("the volume can be attached to one node at a time, and node %s still has it, though no pod there is known to use it", holder.node)
	default:
		c.say("the volume can be attached to one node at a time, and the pod %s has it on node %s", holder.Name(), holder.node)
	}
	c.Brief = "its volume is attached to " + holder.node
	switch state := s.stateOf(holder.node); {
	case state == nodeSilent, state == nodeNotReady:
		c.Brief += ", which is not ready"
		if state == nodeSilent {
			c.Brief = "its volume is attached to " + holder.node + ", which does not answer"
		}
		return c.say("that node's kubelet cannot confirm that the volume is unmounted, so it is not detached").
			run("bring "+holder.node+" back, which frees the volume", "nodevet explain node "+words.Shell(holder.node)).do(outOfService(holder.node))
	case state == nodeGone:
		return c.say("that node no longer exists").advise("wait six minutes, after which Kubernetes detaches it by force; if it stays, read the log of the CSI driver's controller")
	case detachError != "":
		return c.say("detaching it fails: %s", objects.Excerpt(detachError)).advise("correct what the CSI driver reports; it then tries again by itself")
	case holder.Tenant == nil:
		return c.advise("wait for it to be detached; if it stays, search the kubelet's log on %s for UnmountVolume, and read the log of the CSI driver's controller", holder.node)
	}
	return s.freeFrom(c, holder)
}

// freeFrom advises on a volume that a pod on a working node has.
func (s *subject) freeFrom(c *cause, holder placedPod) *cause {
	target, sibling := s.Pod.Target, s.Pod.IsSibling(holder.Tenant)
	switch {
	case holder.Traits.Terminating:
		return c.run("wait for that pod to end; if it does not, see why", kubectl.Explain(s.Pod.Namespace, holder.Name()))
	case sibling && target.Kind == objects.Deployment && holder.ReplicaSet != s.Pod.Usage.ReplicaSet:
		return c.say("the Deployment keeps that old pod until this one is ready, so each waits for the other").
			run("give Deployment "+target.Name+" the strategy Recreate, which stops the old pod first, at the cost of a short outage",
				kubectl.Patch(target.Namespace, target.String(), kubectl.Add("/spec/strategy", map[string]string{"type": "Recreate"})))
	case sibling:
		return c.advise("run one replica of %s, or give each a volume of its own with a StatefulSet, or use a ReadWriteMany volume", cmp.Or(target.Name, "it"))
	}
	return c.advise("stop the pod %s, or run both on one node, or use a ReadWriteMany volume", holder.Name())
}

// claimAwaitingScheduler returns a claim that only the scheduler would have had bound, or nothing.
func (s *subject) claimAwaitingScheduler() string {
	for i := range s.Pod.Spec.Volumes {
		claim := s.claimOf(&s.Pod.Spec.Volumes[i])
		if claim == nil || claim.Spec.VolumeName != "" || claim.Spec.StorageClassName == nil || claim.Annotations["volume.kubernetes.io/selected-node"] != "" {
			continue
		}
		if class, _ := objects.Get[objects.StorageClass](s.Store, "", *claim.Spec.StorageClassName); class != nil && class.WaitsForPod() {
			return claim.Name
		}
	}
	return ""
}
