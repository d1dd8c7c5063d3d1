package filter

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/probes/words"
)

// KindVolumeClaim is a PersistentVolumeClaim that no node can make up for.
const KindVolumeClaim Kind = "volumeClaim"

const volumes = "volumes"

// volumeClaim is one of the pod's claims, with what it leads to.
type volumeClaim struct {
	*corev1.PersistentVolumeClaim
	// planned is true if the claim will be created along with the pod.
	planned bool
	// volume is set if the claim is bound, and class if it is not and its class exists.
	volume *corev1.PersistentVolume
	class  *objects.StorageClass
}

// resolveClaims returns the claims that a node could serve, and records what is wrong with the others.
func (c *Cycle) resolveClaims() (usable []*volumeClaim) {
	names, templates := c.Pod.claimTemplates()
	for _, name := range names {
		claim := c.findClaim(name, templates[name])
		if claim != nil && c.resolveVolume(claim) {
			usable = append(usable, claim)
		}
	}
	return usable
}

// claimTemplates returns the names of the pod's claims, and the specs of those that are made for it.
func (p *Pod) claimTemplates() (names []string, templates map[string]*corev1.PersistentVolumeClaim) {
	templates = map[string]*corev1.PersistentVolumeClaim{}
	replaced := map[string]bool{}
	if controller := p.Workload.Controller; controller != nil {
		for _, template := range controller.Spec.VolumeClaimTemplates {
			name := template.Name + "-" + p.Name
			names, templates[name], replaced[template.Name] = append(names, name), template.DeepCopy(), true
		}
	}
	for _, volume := range p.Spec.Volumes {
		name := objects.ClaimName(p.Pod, &volume)
		if name == "" || replaced[volume.Name] || slices.Contains(names, name) {
			continue
		}
		if names = append(names, name); volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			templates[name] = &corev1.PersistentVolumeClaim{Spec: volume.Ephemeral.VolumeClaimTemplate.Spec}
		}
	}
	return names, templates
}

func (c *Cycle) findClaim(name string, template *corev1.PersistentVolumeClaim) *volumeClaim {
	p, cause := c.Pod, Cause{Kind: KindVolumeClaim, Key: name}
	claim, presence := objects.Get[corev1.PersistentVolumeClaim](c.Store, p.Namespace, name)
	switch {
	case presence == objects.Found && claim.DeletionTimestamp != nil:
		c.add(&unusableClaim{cause, claimDeleted})
	case presence == objects.Found && claim.Status.Phase == corev1.ClaimLost:
		c.add(&unusableClaim{cause, claimLost})
	case presence == objects.Found && template != nil && p.Exists() && !metav1.IsControlledBy(claim, p.Pod):
		c.add(&unusableClaim{cause, claimForeign})
	case presence == objects.Found:
		claim = claim.DeepCopy()
		claim.Namespace = p.Namespace // A manifest may state none.
		return &volumeClaim{PersistentVolumeClaim: claim, planned: !p.Workload.Applied && !objects.Applied(claim) && claim.Status.Phase == ""}
	case presence == objects.Unknown && !c.schedulerMisses(name), presence == objects.Absent && c.claimsLeftOut(name):
		c.skip(Gap{Rule: volumes, Kinds: []*objects.Kind{objects.KindOf[corev1.PersistentVolumeClaim]()}, Next: "check that the claim " + name + " exists and is bound"})
	case template == nil:
		c.add(&missingClaim{cause})
	case p.Exists():
		c.add(&unusableClaim{cause, claimNotMade})
	default:
		template.Name, template.Namespace = name, p.Namespace
		return &volumeClaim{PersistentVolumeClaim: template, planned: true}
	}
	return nil
}

func (c *Cycle) schedulerMisses(claim string) bool {
	return c.Pod.Refusal != nil && strings.Contains(c.Pod.Refusal.Message, fmt.Sprintf("persistentvolumeclaim %q not found", claim))
}

// claimsLeftOut reports whether files that lack a claim show that it may exist all the same.
func (c *Cycle) claimsLeftOut(name string) bool {
	hasClaims := c.Holds(objects.KindOf[corev1.PersistentVolumeClaim]())
	switch refusal := c.Pod.Refusal; {
	case c.Live, c.schedulerMisses(name):
		return false
	// The scheduler looks for the claims before it judges anything else.
	case refusal != nil && (strings.Contains(refusal.Message, "unbound") || !hasClaims && len(refusal.Counts) > 0):
		return true
	case hasClaims:
		return false
	}
	all, _ := objects.List[corev1.PersistentVolume](c.Store, "")
	return slices.ContainsFunc(all, func(v *corev1.PersistentVolume) bool { return v.Status.Phase == corev1.VolumeBound }) ||
		c.findPod(func(t *objects.Tenant) bool { return len(t.Traits.Claims) > 0 }) != nil
}

// resolveVolume finds the claim's volume or class, and reports whether the rest depends on the node.
func (c *Cycle) resolveVolume(claim *volumeClaim) bool {
	if isBound(claim.PersistentVolumeClaim) {
		var presence objects.Presence
		switch claim.volume, presence = objects.Get[corev1.PersistentVolume](c.Store, "", claim.Spec.VolumeName); {
		case presence == objects.Absent && c.Live:
			c.add(&unusableClaim{Cause{Kind: KindVolumeClaim, Key: claim.Name}, claimLost})
		case presence != objects.Found:
			c.skip(unread[corev1.PersistentVolume](volumes))
		}
		return claim.volume != nil
	}
	classes, known := objects.List[objects.StorageClass](c.Store, "")
	name, named := className(claim.PersistentVolumeClaim)
	for _, class := range classes {
		newerDefault := class.IsDefault() && (claim.class == nil || claim.class.CreationTimestamp.Before(&class.CreationTimestamp))
		if class.Name == name || !named && claim.planned && newerDefault {
			claim.class = class
		}
	}
	switch {
	case !known && (name != "" || claim.planned):
		c.skip(unread[objects.StorageClass](volumes))
		return false
	case claim.class != nil && claim.class.WaitsForPod() && claim.Spec.VolumeName == "":
		return true
	case claim.planned:
		return c.willBind(claim)
	}
	c.add(c.unbound(claim))
	return false
}

// willBind judges a claim that is not created yet, and will be bound with no regard for the pod.
func (c *Cycle) willBind(claim *volumeClaim) bool {
	free, known := c.freeVolumes(claim)
	switch {
	case len(free) > 0:
		claim.volume = free[0]
		return true
	case claim.class != nil && claim.class.Provisions() && claim.Spec.VolumeName == "":
		if slices.ContainsFunc(c.Nodes, func(n *Node) bool {
			return n.Labels[corev1.LabelTopologyZone] != c.Nodes[0].Labels[corev1.LabelTopologyZone]
		}) {
			c.skip(Gap{Rule: "the zone that the volume of claim " + claim.Name + " will be made in, as its class does not wait for the pod"})
		}
		return true
	case !known:
		c.skip(unread[corev1.PersistentVolume](volumes))
	default:
		c.add(c.unbound(claim))
	}
	return false
}

func isBound(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && (claim.Status.Phase == corev1.ClaimBound || metav1.HasAnnotation(claim.ObjectMeta, "pv.kubernetes.io/bind-completed"))
}

// className tells a claim that names no class from one that asks for none.
func className(claim *corev1.PersistentVolumeClaim) (name string, named bool) {
	if name, named = claim.Annotations[corev1.BetaStorageClassAnnotation]; named || claim.Spec.StorageClassName == nil {
		return name, named
	}
	return *claim.Spec.StorageClassName, true
}

type missingClaim struct{ Cause }

func (r *missingClaim) Explain(c *Cycle, _ *Candidate) Wording {
	w := Wording{
		Brief:    "its claim " + r.Key + " does not exist",
		Message:  fmt.Sprintf("there is no PersistentVolumeClaim %s in namespace %s", r.Key, c.Pod.Namespace),
		Remedies: advise("create the claim %s in namespace %s, or correct the pod's claimName", r.Key, c.Pod.Namespace),
	}
	claims, _ := objects.List[corev1.PersistentVolumeClaim](c.Store, c.Pod.Namespace)
	for _, other := range claims {
		if Similar(r.Key, other.Name) {
			w.NearMiss = "there is a claim named " + other.Name
			w.Message += ", but " + w.NearMiss
			w.Remedies = append([]kubectl.Step{c.Pod.Target.Edit("correct claimName to " + other.Name + ", if that is the claim that was meant")}, w.Remedies...)
			break
		}
	}
	return w
}

type claimFault int

const (
	claimDeleted claimFault = iota
	claimLost
	claimForeign
	claimNotMade
)

type unusableClaim struct {
	Cause
	fault claimFault
}

func (r *unusableClaim) Explain(c *Cycle, _ *Candidate) (w Wording) {
	switch r.fault {
	case claimDeleted:
		w.Brief, w.Message = "its claim "+r.Key+" is being deleted", "the claim "+r.Key+" is being deleted, and no new pod may use it"
		if users := c.usersOf(r.Key); len(users) > 0 {
			w.Message += "; it stays for as long as it is used by " + words.Few(ids(users))
		}
		w.Remedies = advise("if its data matters, first set the reclaim policy of its volume to Retain; once the claim has gone, create it again, with volumeName to keep that volume")
	case claimLost:
		w.Brief, w.Message = "its claim "+r.Key+" has lost its volume", "the PersistentVolume that the claim "+r.Key+" is bound to no longer exists"
		w.Remedies = advise("create that PersistentVolume again, under the same name and for the same disk, or restore the data from a backup into a new claim")
	case claimForeign:
		w.Brief, w.Message = "its claim "+r.Key+" belongs to something else", "the pod's ephemeral volume needs a claim named "+r.Key+", and one of that name exists that was not made for this pod"
		w.Remedies = []kubectl.Step{c.Pod.Target.Edit("rename the ephemeral volume, unless that claim is an earlier pod's and about to go")}
	case claimNotMade:
		w.Brief, w.Message = "its claim "+r.Key+" has not been created", "the claim "+r.Key+", for the pod's ephemeral volume, has not been created"
		said := objects.Newest(c.eventsOf(c.Pod), "FailedBinding")
		w.Message += said.Quote()
		w.Remedies = advise("check the namespace's storage quota, and that kube-controller-manager is running")
	}
	return w
}

// usersOf returns the other pods that have one of the pod's claims.
func (c *Cycle) usersOf(claim string) (users []*objects.Tenant) {
	for _, node := range c.Candidates {
		users = append(users, matching(node.Pods, c.uses(claim))...)
	}
	return users
}

func (c *Cycle) uses(claim string) func(*objects.Tenant) bool {
	return func(t *objects.Tenant) bool {
		return t.Traits.Namespace == c.Pod.Namespace && slices.Contains(t.Traits.Claims, claim)
	}
}
