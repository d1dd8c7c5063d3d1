package filter

import (
	"cmp"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// unboundClaim is a claim that must be bound before its pod is scheduled, and is not.
type unboundClaim struct {
	Cause
	claim *volumeClaim
	near  *nearVolume
}

func (c *Cycle) unbound(claim *volumeClaim) *unboundClaim {
	r := &unboundClaim{Cause: Cause{Kind: KindVolumeClaim, Key: claim.Name}, claim: claim}
	if claim.Spec.VolumeName != "" || claim.class == nil || !claim.class.Provisions() {
		r.near = c.nearestVolume(claim)
	}
	return r
}

func (r *unboundClaim) Explain(c *Cycle, _ *Candidate) Wording {
	claim := r.claim
	w := Wording{Brief: "its claim " + r.Key + " is not bound"}
	if claim.planned {
		w.Brief = "its claim " + r.Key + " would not be bound"
	}
	switch name := claim.className(); {
	case r.near != nil && len(r.near.mismatches) == 0:
		w.Message = fmt.Sprintf("the claim %s suits the PersistentVolume %s, but has not been bound to it yet", r.Key, r.near.Name)
		w.Remedies = advise("wait a few seconds; if it stays unbound, check that kube-controller-manager is running")
		return w
	case claim.Spec.VolumeName != "":
		w.Message = fmt.Sprintf("the claim %s asks for the PersistentVolume %s by name", r.Key, claim.Spec.VolumeName)
		w.Remedies = advise("provide a PersistentVolume %s that suits the claim, or create the claim again without volumeName; it has never been bound, so it holds no data", claim.Spec.VolumeName)
	case name == "":
		w.Message, w.Remedies = r.explainClassless(c)
	case claim.class == nil:
		w.Message, w.Remedies = r.explainMissingClass(c, name)
	case claim.class.Provisions():
		w.Message, w.Remedies = c.explainProvisioner(claim)
		return w
	default:
		w.Message = fmt.Sprintf("the claim %s has the StorageClass %s, which makes no volumes itself", r.Key, name)
		w.Remedies = []kubectl.Step{createVolume(claim, "")}
	}
	if r.near != nil {
		w.NearMiss = "the PersistentVolume " + r.near.Name + " " + r.near.describe(claim)
		w.Message += "; " + w.NearMiss
		w.Remedies = append(r.near.remedies(claim), w.Remedies...)
	} else if _, known := c.freeVolumes(claim); known {
		w.Message += "; there is no free PersistentVolume for it"
	}
	return w
}

func createVolume(claim *volumeClaim, where string) kubectl.Step {
	return run(fmt.Sprintf("create a PersistentVolume%s with the storageClassName %q, the access mode %s and at least %s",
		where, claim.className(), words.List(claim.Spec.AccessModes), claim.Spec.Resources.Requests.Storage()))
}

func (c *Cycle) provisioningClasses() (names []string, standard string, known bool) {
	classes, known := objects.List[objects.StorageClass](c.Store, "")
	for _, class := range classes {
		if class.Provisions() {
			names = append(names, class.Name)
		}
		if class.IsDefault() {
			standard = class.Name
		}
	}
	return names, standard, known
}

func (r *unboundClaim) explainClassless(c *Cycle) (string, []kubectl.Step) {
	claim := r.claim
	classes, standard, known := c.provisioningClasses()
	if _, named := className(claim.PersistentVolumeClaim); named {
		return fmt.Sprintf(`the claim %s has storageClassName: "", which rules out every StorageClass`, r.Key), append([]kubectl.Step{createVolume(claim, "")},
			advise("create the claim again with a StorageClass; it has never been bound, so it holds no data")...)
	}
	message := "the claim " + r.Key + " names no StorageClass"
	if len(classes) == 0 {
		if known {
			message += ", and the cluster has none that makes volumes"
		}
		return message, append(advise("install a storage provisioner if there is none, and mark its StorageClass as the default"), createVolume(claim, ""))
	}
	class := cmp.Or(standard, classes[0])
	own := run(fmt.Sprintf("give the claim the storageClassName %s, if that is the storage that it needs", class))
	if !claim.planned {
		own.Commands = []string{kubectl.Merge(claim.Namespace, "persistentvolumeclaim/"+r.Key, "/spec/storageClassName", class)}
	}
	if standard != "" {
		return message + " and was made before " + standard + " became the default", []kubectl.Step{own}
	}
	return fmt.Sprintf("%s, and none is the default (the cluster has %s)", message, words.Few(classes)), []kubectl.Step{own, run(
		"mark "+class+" as the default StorageClass, for every claim that names none",
		kubectl.Command("", "annotate", "storageclass/"+class, "--overwrite", objects.DefaultClassAnnotation+"=true"))}
}

func (r *unboundClaim) explainMissingClass(c *Cycle, name string) (string, []kubectl.Step) {
	message := fmt.Sprintf("the claim %s asks for the StorageClass %s, which does not exist", r.Key, name)
	remedies := advise("create the StorageClass %s, along with its provisioner", name)
	if classes, standard, _ := c.provisioningClasses(); len(classes) > 0 {
		nearest, _ := words.Nearest(name, classes)
		if !Similar(name, nearest) {
			nearest = cmp.Or(standard, nearest)
		}
		message += " (the cluster has " + words.Few(classes) + ")"
		remedies = append(advise("create the claim again with the storageClassName %s, and change it in whatever makes the claim; it has never been bound, so it holds no data", nearest), remedies...)
	}
	return message, remedies
}

func (c *Cycle) provisioningFailure(claim *volumeClaim) *objects.Event {
	events, _ := c.Events(objects.EventTarget{Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name}, claim.UID)
	return objects.Newest(events, "ProvisioningFailed")
}

// explainProvisioner says what is known of a provisioner that has not made the claim's volume.
func (c *Cycle) explainProvisioner(claim *volumeClaim) (string, []kubectl.Step) {
	driver := claim.class.Driver()
	message := fmt.Sprintf("the claim %s waits for %s, the provisioner of the StorageClass %s, to make its volume", claim.Name, driver, claim.class.Name)
	if failure := c.provisioningFailure(claim); failure != nil {
		return message + failure.Quote(), advise("correct what the provisioner %s reports; it then tries again by itself", driver)
	}
	nodes, known := objects.List[storagev1.CSINode](c.Store, "")
	if known && !slices.ContainsFunc(nodes, func(n *storagev1.CSINode) bool { return driverOn(n, driver) != nil }) {
		return message + "; no node has a CSI driver of that name", advise("install the provisioner %s, or if it is installed, see why its pods do not run", driver)
	}
	return message, advise("check that the provisioner %s is running, and read its log", driver)
}
