package filter

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
)

type noVolume struct {
	Cause
	claim *waitingClaim
}

func (r *noVolume) Explain(_ *Cycle, node *Candidate) Wording {
	w := Wording{
		Brief:     "a lack of volumes for its claim " + r.Key,
		Predicate: fmt.Sprintf("has no free PersistentVolume for the claim %s, whose StorageClass %s makes none itself", r.Key, r.claim.class.Name),
		Remedies:  []kubectl.Step{createVolume(r.claim.volumeClaim, " on "+node.Name)},
	}
	switch near := r.claim.near; {
	case near == nil:
	case len(near.mismatches) > 0:
		w.NearMiss = "the PersistentVolume " + near.Name + " " + near.describe(r.claim.volumeClaim)
		w.Predicate += "; " + w.NearMiss
		if place(near.PersistentVolume, nil).reaches(node) {
			w.Remedies = append(near.remedies(r.claim.volumeClaim), w.Remedies...)
		}
	case !place(near.PersistentVolume, nil).reaches(node):
		w.Predicate += fmt.Sprintf("; the PersistentVolume %s would suit, but its node affinity asks for %s", near.Name, describeSelector(near.Spec.NodeAffinity.Required))
	}
	return w
}

type outsideTopology struct {
	Cause
	claim *waitingClaim
}

func (r *outsideTopology) Explain(*Cycle, *Candidate) Wording {
	class, allowed := r.claim.class.Name, describeSelector(r.claim.topology())
	return Wording{
		Brief:     "the allowedTopologies of StorageClass " + class,
		Predicate: fmt.Sprintf("cannot get a volume for the claim %s, as the allowedTopologies of its StorageClass %s ask for %s", r.Key, class, allowed),
		Remedies:  advise("add a node with %s, or create the claim %s again with a StorageClass that covers these nodes; it has never been bound, so it holds no data", allowed, r.Key),
	}
}

type noCapacity struct {
	Cause
	claim *waitingClaim
	room  resource.Quantity
}

func (r *noCapacity) Explain(_ *Cycle, node *Candidate) Wording {
	class := r.claim.class
	w := Wording{
		Brief:     "a lack of storage capacity for its claim " + r.Key,
		Predicate: fmt.Sprintf("has a storage capacity of %s in the StorageClass %s, and the claim %s asks for %s", &r.room, class.Name, r.Key, r.claim.size()),
		Remedies: advise("give %s more storage on %s, or create the claim %s again for less; it has never been bound, so it holds no data",
			class.Provisioner, node.Name, r.Key),
	}
	if r.room.IsZero() {
		w.Remedies = advise("check that %s runs on %s, has storage there, and publishes a CSIStorageCapacity for it", class.Provisioner, node.Name)
	}
	return w
}

type selectedElsewhere struct {
	Cause
	claim *waitingClaim
}

func (r *selectedElsewhere) Explain(c *Cycle, _ *Candidate) Wording {
	selected := r.claim.selected
	if !c.hosts[selected] {
		selected += ", which is no longer a node"
	}
	return Wording{
		Brief: "the node chosen for its claim " + r.Key, Predicate: fmt.Sprintf("cannot have the claim %s, whose volume is to be made for %s", r.Key, selected),
		Remedies: []kubectl.Step{c.Pod.Target.Recreate("clear that choice, which loses nothing as the claim has no volume yet",
			kubectl.Command(c.Pod.Namespace, "annotate", "persistentvolumeclaim/"+r.Key, selectedNodeAnnotation+"-"))},
	}
}

type provisioning struct {
	Cause
	claim *waitingClaim
}

func (r *provisioning) Explain(c *Cycle, _ *Candidate) Wording {
	message, remedies := c.explainProvisioner(r.claim.volumeClaim)
	if r.claim.selected != "" {
		message = "the scheduler has chosen " + r.claim.selected + ", and " + message
	}
	return Wording{Brief: "the volume of its claim " + r.Key + " has not been made", Message: message, Remedies: remedies}
}

// BypassedClaim is the reason for a claim that waits for the scheduler, of a pod that never went through it.
func BypassedClaim(name string) Reason {
	return &bypassedClaim{Cause{Kind: KindVolumeClaim, Key: name}}
}

type bypassedClaim struct{ Cause }

func (r *bypassedClaim) Explain(c *Cycle, _ *Candidate) Wording {
	return Wording{
		Brief:    "its claim " + r.Key + " cannot be bound, since the pod has a nodeName",
		Message:  "the claim " + r.Key + " is bound only when the scheduler places its pod (WaitForFirstConsumer), and a pod with a nodeName is never scheduled",
		Remedies: []kubectl.Step{c.Pod.Target.Edit("replace nodeName with the node selector " + corev1.LabelHostname + "=" + c.Pod.Spec.NodeName)},
	}
}
