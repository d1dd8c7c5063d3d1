package filter

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// The kinds of reason that come from a node's CSI drivers.
const (
	KindVolumeLimit Kind = "volumeLimit"
	KindCSIDriver   Kind = "csiDriver"
)

const attachLimits = "the nodes' limits on attached volumes"

type attachments map[objects.Attachment]bool

// attachLimit counts the volumes of one driver.
type attachLimit struct {
	*Cycle
	driver string
	wanted attachments
	// required is true if the driver keeps pods off nodes where it has not registered.
	required bool
	// attached holds the names of the PersistentVolumes that VolumeAttachments put on each node.
	attached map[string][]string
}

func volumeLimits(c *Cycle) check {
	wanted := map[string]attachments{}
	want := func(a objects.Attachment) {
		if a.Driver != "" {
			wanted[a.Driver] = withDefaults(wanted[a.Driver], attachments{a: true})
		}
	}
	for _, claim := range c.claims {
		want(attachmentOf(c.Pod.Namespace, claim.Name, claim.volume, claim.class))
	}
	for _, disk := range c.Pod.Usage.Traits.Disks {
		want(disk.Attachment)
	}
	if len(wanted) == 0 {
		return nil
	}
	if _, known := objects.List[storagev1.CSINode](c.Store, ""); !known {
		c.skip(unread[storagev1.CSINode](attachLimits))
		return nil
	}
	var limits []*attachLimit
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		driver, _ := objects.Get[storagev1.CSIDriver](c.Store, "", name)
		limits = append(limits, &attachLimit{Cycle: c, driver: name, wanted: wanted[name], required: driver != nil && ptr.Deref(driver.Spec.PreventPodSchedulingIfMissing, false)})
	}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		for _, limit := range limits {
			limit.check(node, pods, result)
		}
	}
}

// attachmentOf counts a claim that has no volume yet as one of its class's driver.
func attachmentOf(namespace, claim string, volume *corev1.PersistentVolume, class *objects.StorageClass) objects.Attachment {
	switch {
	case volume != nil:
		return objects.AttachmentOf(volume)
	case class != nil:
		return objects.Attachment{Driver: class.Driver(), Handle: "claim " + namespace + "/" + claim}
	}
	return objects.Attachment{}
}

func driverOn(node *storagev1.CSINode, name string) *storagev1.CSINodeDriver {
	if node != nil {
		if i := slices.IndexFunc(node.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == name }); i >= 0 {
			return &node.Spec.Drivers[i]
		}
	}
	return nil
}

func (l *attachLimit) check(node *Candidate, pods []*objects.Tenant, result *Result) {
	csiNode, _ := objects.Get[storagev1.CSINode](l.Store, "", node.Name)
	driver := driverOn(csiNode, l.driver)
	if driver == nil && l.required {
		result.add(&missingDriver{Cause{Kind: KindCSIDriver, Key: l.driver, Effort: EffortRepair}})
	}
	if driver == nil || driver.Allocatable == nil || driver.Allocatable.Count == nil {
		return
	}
	limit, lingering := int(*driver.Allocatable.Count), l.attachedTo(node, result)
	// Far from the limit, there is no need to read every claim and volume of the cluster.
	most := len(l.wanted) + len(lingering)
	for _, pod := range pods {
		most += len(pod.Traits.Claims) + len(pod.Traits.Disks)
	}
	if most <= limit {
		return
	}
	used := l.usedBy(pods, result)
	fresh := 0
	for attachment := range l.wanted {
		if !used[attachment] {
			fresh++
		}
	}
	byPods := len(used)
	for _, name := range lingering {
		if volume, _ := objects.Get[corev1.PersistentVolume](l.Store, "", name); volume != nil && volume.Spec.CSI != nil {
			used[objects.Attachment{Driver: l.driver, Handle: volume.Spec.CSI.VolumeHandle}] = true
		}
	}
	if fresh > 0 && len(used)+fresh > limit {
		result.add(&tooManyVolumes{Cause{Kind: KindVolumeLimit, Key: l.driver, Effort: EffortFree + 1, Evictable: true}, limit, len(used), len(used) - byPods, fresh})
	}
}

func (l *attachLimit) attachedTo(node *Candidate, result *Result) []string {
	if l.attached == nil {
		all, known := objects.List[storagev1.VolumeAttachment](l.Store, "")
		if !known {
			result.skip(unread[storagev1.VolumeAttachment](attachLimits))
			return nil
		}
		l.attached = map[string][]string{}
		for _, a := range all {
			if a.Spec.Attacher == l.driver && a.Spec.Source.PersistentVolumeName != nil {
				l.attached[a.Spec.NodeName] = append(l.attached[a.Spec.NodeName], *a.Spec.Source.PersistentVolumeName)
			}
		}
	}
	return l.attached[node.Name]
}

func (l *attachLimit) usedBy(pods []*objects.Tenant, result *Result) attachments {
	used := attachments{}
	for _, pod := range pods {
		for _, disk := range pod.Traits.Disks {
			used[disk.Attachment] = true
		}
		for _, name := range pod.Traits.Claims {
			used[l.attachmentOfClaim(pod.Traits.Namespace, name, result)] = true
		}
	}
	maps.DeleteFunc(used, func(a objects.Attachment, _ bool) bool { return a.Driver != l.driver })
	return used
}

func (l *attachLimit) attachmentOfClaim(namespace, name string, result *Result) objects.Attachment {
	claim, presence := objects.Get[corev1.PersistentVolumeClaim](l.Store, namespace, name)
	if claim == nil {
		// In files, a pod's claim is missing because its namespace was left out.
		if presence == objects.Unknown || !l.Live {
			result.skip(unread[corev1.PersistentVolumeClaim](attachLimits))
		}
		return objects.Attachment{}
	}
	var volume *corev1.PersistentVolume
	var class *objects.StorageClass
	if claim.Spec.VolumeName != "" {
		volume, presence = objects.Get[corev1.PersistentVolume](l.Store, "", claim.Spec.VolumeName)
	} else if name, _ := className(claim); name != "" {
		class, presence = objects.Get[objects.StorageClass](l.Store, "", name)
	}
	if presence == objects.Unknown {
		result.skip(unread[corev1.PersistentVolume](attachLimits))
	}
	return attachmentOf(namespace, name, volume, class)
}

type tooManyVolumes struct {
	Cause
	limit, attached, unused, fresh int
}

func (r *tooManyVolumes) Explain(c *Cycle, node *Candidate) Wording {
	w := Wording{
		Brief:     "the limit on " + r.Key + " volumes",
		Predicate: fmt.Sprintf("has attached %d of the %d %s volumes that it can, and the pod needs %d more", r.attached, r.limit, r.Key, r.fresh),
		Remedies:  advise("move a pod that has a %s volume off %s%s; the limit is the machine's, so a larger one may take more", r.Key, node.Name, c.orAddNode()),
	}
	if r.unused > 0 {
		w.Predicate += fmt.Sprintf(" (no pod there uses %d of them)", r.unused)
		w.Remedies = slices.Insert(w.Remedies, 0, run("see why the volumes that no pod uses are not detached from "+node.Name, "kubectl get volumeattachments"))
	}
	return w
}

type missingDriver struct{ Cause }

func (r *missingDriver) Explain(_ *Cycle, node *Candidate) Wording {
	return Wording{
		Brief: "the missing CSI driver " + r.Key, Predicate: "does not have the CSI driver " + r.Key + ", which the pod's volume needs",
		Remedies: advise("get the node plugin of %s running on %s; `nodevet explain pod ds/NAME` says why its DaemonSet is not", r.Key, node.Name),
	}
}
