package filter

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// mismatch is one way in which a PersistentVolume does not suit a claim. The volume helpers of
// k8s.io/component-helpers say only yes or no, and link every API group.
type mismatch int

const (
	volumeTaken mismatch = iota
	volumeReleased
	volumeUnavailable
	otherClass
	tooSmall
	otherAccessModes
	otherVolumeMode
	otherAttributes
	otherLabels
)

func reservedFor(volume *corev1.PersistentVolume, claim *volumeClaim) bool {
	ref := volume.Spec.ClaimRef
	return ref != nil && ref.Name == claim.Name && cmp.Or(claim.Namespace, ref.Namespace) == ref.Namespace && cmp.Or(ref.UID, claim.UID) == claim.UID
}

func volumeClass(volume *corev1.PersistentVolume) string {
	return cmp.Or(volume.Annotations[corev1.BetaStorageClassAnnotation], volume.Spec.StorageClassName)
}

func (claim *volumeClaim) className() string {
	if claim.class != nil {
		return claim.class.Name
	}
	name, _ := className(claim.PersistentVolumeClaim)
	return name
}

func (claim *volumeClaim) mismatches(volume *corev1.PersistentVolume) (found []mismatch) {
	add := func(m mismatch, applies bool) {
		if applies {
			found = append(found, m)
		}
	}
	want, has, open := &claim.Spec, &volume.Spec, !reservedFor(volume, claim)
	released := volume.Status.Phase == corev1.VolumeReleased
	add(volumeTaken, open && has.ClaimRef != nil && !released)
	add(volumeReleased, open && has.ClaimRef != nil && released)
	add(volumeUnavailable, volume.DeletionTimestamp != nil || has.ClaimRef == nil && objects.Applied(volume) && volume.Status.Phase != corev1.VolumeAvailable)
	add(otherClass, volumeClass(volume) != claim.className())
	add(tooSmall, has.Capacity.Storage().Cmp(*want.Resources.Requests.Storage()) < 0)
	add(otherAccessModes, open && slices.ContainsFunc(want.AccessModes, func(m corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(has.AccessModes, m) }))
	add(otherVolumeMode, ptr.Deref(want.VolumeMode, corev1.PersistentVolumeFilesystem) != ptr.Deref(has.VolumeMode, corev1.PersistentVolumeFilesystem))
	add(otherAttributes, ptr.Deref(want.VolumeAttributesClassName, "") != ptr.Deref(has.VolumeAttributesClassName, ""))
	add(otherLabels, open && want.Selector != nil && !objects.Selector(want.Selector).Matches(labels.Set(volume.Labels)))
	return found
}

// freeVolumes returns the volumes that suit a claim, smallest first, or only the one that is reserved for it.
func (c *Cycle) freeVolumes(claim *volumeClaim) (free []*corev1.PersistentVolume, known bool) {
	all, known := objects.List[corev1.PersistentVolume](c.Store, "")
	for _, volume := range all {
		if cmp.Or(claim.Spec.VolumeName, volume.Name) != volume.Name || len(claim.mismatches(volume)) > 0 {
			continue
		}
		if reservedFor(volume, claim) {
			return []*corev1.PersistentVolume{volume}, true
		}
		free = append(free, volume)
	}
	slices.SortStableFunc(free, bySize)
	return free, known
}

func bySize(a, b *corev1.PersistentVolume) int {
	return a.Spec.Capacity.Storage().Cmp(*b.Spec.Capacity.Storage())
}

// nearVolume is the volume that comes closest to suiting a claim.
type nearVolume struct {
	*corev1.PersistentVolume
	mismatches []mismatch
}

// nearestVolume leaves out those that other claims use, unless the claim names one. It may return nil.
func (c *Cycle) nearestVolume(claim *volumeClaim) (nearest *nearVolume) {
	all, _ := objects.List[corev1.PersistentVolume](c.Store, "")
	for _, volume := range all {
		found := claim.mismatches(volume)
		if claim.Spec.VolumeName == volume.Name {
			return &nearVolume{volume, found}
		}
		if claim.Spec.VolumeName == "" && volume.Status.Phase != corev1.VolumeBound && (nearest == nil || len(found) < len(nearest.mismatches)) {
			nearest = &nearVolume{volume, found}
		}
	}
	return nearest
}

// describe completes a sentence whose subject is the volume.
func (v *nearVolume) describe(claim *volumeClaim) string {
	var clauses []string
	for _, m := range v.mismatches {
		var clause string
		switch ref := v.Spec.ClaimRef; m {
		case volumeTaken:
			clause = "belongs to the claim " + ref.Namespace + "/" + ref.Name
		case volumeReleased:
			clause = "is Released, and still holds the data of an earlier claim " + ref.Namespace + "/" + ref.Name
		case volumeUnavailable:
			clause = "is not Available"
		case otherClass:
			clause = fmt.Sprintf("has the storageClassName %q, not %q", volumeClass(v.PersistentVolume), claim.className())
		case tooSmall:
			clause = fmt.Sprintf("has a capacity of %s, not %s", v.Spec.Capacity.Storage(), claim.Spec.Resources.Requests.Storage())
		case otherAccessModes:
			clause = fmt.Sprintf("has the access mode %s, not %s", words.List(v.Spec.AccessModes), words.List(claim.Spec.AccessModes))
		case otherVolumeMode:
			clause = "has another volumeMode"
		case otherAttributes:
			clause = "has another volumeAttributesClassName"
		case otherLabels:
			clause = "lacks the labels of the claim's selector"
		}
		clauses = append(clauses, clause)
	}
	return words.List(clauses)
}

// remedies say how to bring the claim and this volume together, without losing what it holds.
func (v *nearVolume) remedies(claim *volumeClaim) []kubectl.Step {
	switch {
	case slices.Contains(v.mismatches, volumeTaken), slices.Contains(v.mismatches, volumeUnavailable):
		return nil
	case len(v.mismatches) == 1 && v.mismatches[0] == volumeReleased && v.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain:
		reserve := corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name}
		return []kubectl.Step{run(fmt.Sprintf("point the claimRef of %s at the claim %s, if this pod should have the data on it; the data stays", v.Name, claim.Name),
			kubectl.Patch("", "persistentvolume/"+v.Name, kubectl.Add("/spec/claimRef", reserve)))}
	case slices.Contains(v.mismatches, volumeReleased):
		return nil
	}
	return advise("make the claim %s and the volume %s agree, if they are meant for each other; the claim has never been bound, so creating it again loses no data", claim.Name, v.Name)
}
