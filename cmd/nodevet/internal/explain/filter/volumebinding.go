package filter

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// The kinds of reason for which a node cannot have a claim's volume.
const (
	KindVolumeAffinity  Kind = "volumeNodeAffinity"
	KindVolumeBinding   Kind = "volumeBinding"
	KindStorageCapacity Kind = "storageCapacity"
	// KindProvisioning belongs to no node: the scheduler has chosen one, and waits for the volume.
	KindProvisioning Kind = "volumeProvisioning"
)

const selectedNodeAnnotation = "volume.kubernetes.io/selected-node"

func volumeBinding(c *Cycle) check {
	if c.claims = c.resolveClaims(); len(c.claims) == 0 {
		return nil
	}
	var bound []placedVolume
	var waiting []*waitingClaim
	for _, claim := range c.claims {
		if claim.volume != nil {
			bound = append(bound, place(claim.volume, claim))
		} else if w := c.newWaitingClaim(claim); w != nil {
			waiting = append(waiting, w)
		}
	}
	// Small claims choose first, so that they leave the large volumes.
	slices.SortStableFunc(waiting, func(a, b *waitingClaim) int { return a.size().Cmp(*b.size()) })
	return func(node *Candidate, _ []*objects.Tenant, result *Result) {
		for _, volume := range bound {
			if !volume.reaches(node) {
				result.add(newVolumeElsewhere(KindVolumeAffinity, volume.claim, volume.Spec.NodeAffinity.Required))
			}
		}
		var chosen []*corev1.PersistentVolume
		for _, claim := range waiting {
			if volume := claim.choose(node, chosen); volume != nil {
				chosen = append(chosen, volume)
			} else {
				claim.provision(node, result)
			}
		}
	}
}

// placedVolume is a volume with its node affinity parsed.
type placedVolume struct {
	*corev1.PersistentVolume
	claim    *volumeClaim
	selector *nodeaffinity.LazyErrorNodeSelector
}

func place(volume *corev1.PersistentVolume, claim *volumeClaim) placedVolume {
	placed := placedVolume{PersistentVolume: volume, claim: claim}
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		placed.selector = nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
	}
	return placed
}

// reaches goes by the node's labels alone, as the scheduler does.
func (v placedVolume) reaches(node *Candidate) bool {
	return v.selector == nil || matches(v.selector, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}})
}

// hostsOf returns the hosts that a local volume is tied to, or nil for any other volume.
func hostsOf(volume *corev1.PersistentVolume) (hosts []string) {
	if volume.Spec.NodeAffinity == nil || volume.Spec.NodeAffinity.Required == nil {
		return nil
	}
	for _, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
		i := slices.IndexFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == corev1.LabelHostname && r.Operator == corev1.NodeSelectorOpIn
		})
		if i < 0 {
			return nil
		}
		hosts = append(hosts, term.MatchExpressions[i].Values...)
	}
	return hosts
}

// waitingClaim is a claim that gets its volume once the pod has a node.
type waitingClaim struct {
	*volumeClaim
	// free has the local volumes that suit it under their hosts, and the others under "".
	free      map[string][]placedVolume
	freeKnown bool
	near      *nearVolume
	// capacities is nil unless the driver publishes how much room it has.
	capacities []storageCapacity
	// selected is the node that the scheduler has already chosen.
	selected string
}

type storageCapacity struct {
	nodes   labels.Selector
	largest *resource.Quantity
}

func (claim *volumeClaim) size() *resource.Quantity { return claim.Spec.Resources.Requests.Storage() }

// newWaitingClaim returns nil if no node can help the claim.
func (c *Cycle) newWaitingClaim(claim *volumeClaim) *waitingClaim {
	w := &waitingClaim{volumeClaim: claim, free: map[string][]placedVolume{}, selected: claim.Annotations[selectedNodeAnnotation]}
	if c.Pod.PinnedTo() != "" && claim.class.WaitsForPod() {
		c.add(&bypassedClaim{Cause{Kind: KindVolumeClaim, Key: claim.Name}})
		return nil
	}
	// A provisioner that fails may clear the scheduler's choice, and the two then go round.
	if c.Pod.Exists() && w.selected != "" && c.hosts[w.selected] || c.Pod.Refusal != nil && w.selected == "" && c.provisioningFailure(claim) != nil {
		c.add(&provisioning{Cause{Kind: KindProvisioning, Key: claim.Name}, w})
	}
	var free []*corev1.PersistentVolume
	free, w.freeKnown = c.freeVolumes(claim)
	for _, volume := range free {
		hosts := hostsOf(volume)
		if hosts == nil {
			hosts = []string{""}
		}
		for _, host := range hosts {
			w.free[host] = append(w.free[host], place(volume, claim))
		}
	}
	if claim.class.Provisions() {
		w.capacities = c.capacitiesOf(claim.class)
	} else {
		w.near = c.nearestVolume(claim)
	}
	return w
}

func (c *Cycle) capacitiesOf(class *objects.StorageClass) []storageCapacity {
	const rule = "storage capacity"
	driver, presence := objects.Get[storagev1.CSIDriver](c.Store, "", class.Provisioner)
	if presence == objects.Unknown {
		c.skip(unread[storagev1.CSIDriver](rule))
	}
	if driver == nil || !ptr.Deref(driver.Spec.StorageCapacity, false) {
		return nil
	}
	published, known := objects.List[storagev1.CSIStorageCapacity](c.Store, "")
	if !known {
		c.skip(unread[storagev1.CSIStorageCapacity](rule))
		return nil
	}
	capacities := []storageCapacity{}
	for _, capacity := range published {
		if largest := cmp.Or(capacity.MaximumVolumeSize, capacity.Capacity); capacity.StorageClassName == class.Name && largest != nil {
			capacities = append(capacities, storageCapacity{objects.Selector(capacity.NodeTopology), largest})
		}
	}
	return capacities
}

// choose returns the smallest volume that the node can reach and no other claim has chosen, or nil.
func (w *waitingClaim) choose(node *Candidate, chosen []*corev1.PersistentVolume) (best *corev1.PersistentVolume) {
	if w.selected != "" {
		return nil
	}
	for _, list := range [][]placedVolume{w.free[node.Labels[corev1.LabelHostname]], w.free[""]} {
		i := slices.IndexFunc(list, func(v placedVolume) bool { return !slices.Contains(chosen, v.PersistentVolume) && v.reaches(node) })
		if i >= 0 && (best == nil || bySize(list[i].PersistentVolume, best) < 0) {
			best = list[i].PersistentVolume
		}
	}
	return best
}

func (w *waitingClaim) provision(node *Candidate, result *Result) {
	cause := Cause{Kind: KindVolumeBinding, Key: w.Name, Effort: EffortCustom}
	var reason Reason
	switch room := w.roomOn(node); {
	case cmp.Or(w.selected, node.Name) != node.Name:
		result.add(&selectedElsewhere{cause, w})
	case !w.class.Provisions():
		reason = &noVolume{cause, w}
	case !w.allows(node):
		cause.Effort = EffortRelabel
		reason = &outsideTopology{cause, w}
	case w.capacities != nil && room.Cmp(*w.size()) < 0:
		cause.Kind, cause.Effort = KindStorageCapacity, EffortGrow+Effort(1-room.AsApproximateFloat64()/w.size().AsApproximateFloat64())
		reason = &noCapacity{cause, w, room}
	}
	if reason != nil && !w.freeKnown {
		result.skip(unread[corev1.PersistentVolume](volumes))
	} else if reason != nil {
		result.add(reason)
	}
}

func (w *waitingClaim) roomOn(node *Candidate) (room resource.Quantity) {
	for _, capacity := range w.capacities {
		if capacity.largest.Cmp(room) > 0 && capacity.nodes.Matches(labels.Set(node.Labels)) {
			room = *capacity.largest
		}
	}
	return room
}

func (w *waitingClaim) topology() *corev1.NodeSelector {
	selector := &corev1.NodeSelector{}
	for _, allowed := range w.class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, rule := range allowed.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, requirement(rule.Key, rule.Values...))
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return selector
}

func (w *waitingClaim) allows(node *Candidate) bool {
	return len(w.class.AllowedTopologies) == 0 || matches(nodeaffinity.NewLazyErrorNodeSelector(w.topology()), node.Node.Node)
}
