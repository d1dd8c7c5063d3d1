package plan

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Rollout is a Deployment that stands in its own way: the pod would fit the node if Old left it.
type Rollout struct {
	Node *filter.Candidate
	Old  *objects.Tenant
}

func (p *Plan) findRollout(ranked []*filter.Candidate) *Rollout {
	if p.Pod.Target.Kind != objects.Deployment {
		return nil
	}
	older := func(t *objects.Tenant) bool { return p.Pod.IsSibling(t) && t.ReplicaSet != p.Pod.Usage.ReplicaSet }
	for _, node := range ranked {
		if victims := p.Cycle.Victims(node, older); len(victims) == 1 {
			if p.Pod.Exists() && p.letsPodsGo() {
				return nil
			}
			return &Rollout{node, victims[0]}
		}
	}
	return nil
}

// letsPodsGo reports whether the Deployment is known to stop an old pod before a new one is ready.
func (p *Plan) letsPodsGo() bool {
	deployment := p.Controller(string(objects.Deployment), p.Pod.Namespace, p.Pod.Target.Name)
	if deployment == nil {
		return false
	}
	spec := &deployment.Spec
	allowed := intstr.ValueOrDefault(ptr.Deref(spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}).MaxUnavailable, intstr.FromString("25%"))
	count, _ := intstr.GetScaledValueFromIntOrPercent(allowed, int(ptr.Deref(spec.Replicas, 1)), false) // An invalid value counts as none.
	return spec.Strategy.Type == "Recreate" || count > 0
}
