package filter

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// KindVolumeInUse is a claim or disk that another pod has to itself.
const KindVolumeInUse Kind = "volumeInUse"

func volumeRestrictions(c *Cycle) check {
	exclusive := map[string][]placedPod{}
	for _, claim := range c.claims {
		users := c.placed(c.uses(claim.Name))
		switch modes := claim.Spec.AccessModes; {
		case len(users) == 0:
		case slices.Contains(modes, corev1.ReadWriteOncePod):
			exclusive[claim.Name] = users
		case slices.Equal(modes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}) && claim.volume != nil && hostsOf(claim.volume) == nil:
			c.Warnings = append(c.Warnings, &attachedElsewhere{Cause{Kind: KindVolumeInUse, Key: claim.Name}, users[0]})
		}
	}
	return func(node *Candidate, pods []*objects.Tenant, result *Result) {
		for _, claim := range c.claims {
			users, restricted := exclusive[claim.Name]
			if !restricted {
				continue
			}
			cause := Cause{Kind: KindVolumeInUse, Key: claim.Name, Effort: EffortGrow, Evictable: true}
			if here := matching(pods, c.uses(claim.Name)); len(here) > 0 {
				result.add(&claimInUse{cause, here[0]})
			} else if other := elsewhere(users, node); other != nil {
				result.add(&claimInUse{cause, other.Tenant})
			}
		}
		for _, disk := range c.Pod.Usage.Traits.Disks {
			if i := slices.IndexFunc(pods, func(t *objects.Tenant) bool { return slices.ContainsFunc(t.Traits.Disks, disk.Clashes) }); i >= 0 {
				result.add(&diskInUse{Cause{Kind: KindVolumeInUse, Key: disk.Handle, Effort: EffortFree, Evictable: true}, pods[i]})
			}
		}
	}
}

type claimInUse struct {
	Cause
	user *objects.Tenant
}

func (r *claimInUse) Explain(*Cycle, *Candidate) Wording {
	return Wording{
		Brief:     "another pod's use of its claim " + r.Key,
		Predicate: fmt.Sprintf("cannot have the claim %s, which is ReadWriteOncePod and in use by %s", r.Key, r.user.ID),
		Remedies:  advise("give this pod a claim of its own, or wait until %s has ended; only one pod at a time can use the claim %s", r.user.ID, r.Key),
	}
}

type diskInUse struct {
	Cause
	user *objects.Tenant
}

func (r *diskInUse) Explain(*Cycle, *Candidate) Wording {
	return Wording{
		Brief: "another pod's use of its disk " + r.Key, Predicate: fmt.Sprintf("has given the disk %s to %s, and two pods cannot write to it", r.Key, r.user.ID),
		Remedies: advise("give this pod a disk of its own, or wait until %s has ended", r.user.ID),
	}
}

// attachedElsewhere is a warning, since the scheduler does not look at it.
type attachedElsewhere struct {
	Cause
	user placedPod
}

func (r *attachedElsewhere) Explain(*Cycle, *Candidate) Wording {
	return Wording{Message: fmt.Sprintf("the claim %s is ReadWriteOnce and in use by %s on %s, so on another node the pod may wait for its volume", r.Key, r.user.ID, r.user.node.Name)}
}
