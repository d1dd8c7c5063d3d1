package placement

import (
	"fmt"
	"slices"
	"strings"

	"nodevet/agent/inventory"
)

// sibling reports whether a pod on a node belongs to the subject's Deployment.
func (s *subject) sibling(t inventory.Tenant) bool {
	hash, named := strings.CutPrefix(t.ReplicaSet, s.target.Name+"-")
	return s.target.Kind == inventory.Deployment && named && !strings.Contains(hash, "-") && strings.HasPrefix(t.ID, s.pod.Namespace+"/")
}

// addRollout notices a Deployment that stands in its own way: the pod would fit if a sibling left.
func (q *inquiry) addRollout(r *Report, ranked []*candidate) {
	for _, c := range ranked {
		tenants := q.neighbours(c.Node)
		i := slices.IndexFunc(tenants, func(t inventory.Tenant) bool { return q.sibling(t) && t.ReplicaSet != q.claims.ReplicaSet })
		if i < 0 || slices.ContainsFunc(c.obstacles, func(o obstacle) bool { return o.Kind != Resources && o.Kind != HostPort }) {
			continue
		}
		old := tenants[i].ID
		if tenants = slices.Delete(tenants, i, i+1); len(q.resourceObstacles(c.Node, tenants))+len(q.portObstacles(c.Node, tenants)) > 0 {
			continue
		}
		const letGo = "set maxUnavailable: 1 or the strategy Recreate, if it can bear the gap"
		if q.Kind == inventory.Deployment {
			r.Notes = append(r.Notes, fmt.Sprintf("this is about one more pod: the Deployment already runs %s on %s, and a new pod fits in its place; for a rollout, %s", old, c.Name, letGo))
			return
		}
		r.Summary += fmt.Sprintf("; the rollout is in its own way, as the pod fits %s in place of %s, from another revision", c.Name, old)
		step := Step{Text: fmt.Sprintf("let the old pod go first: in Deployment %s, %s", q.target.Name, letGo)}
		r.Fixes = slices.Insert(r.Fixes, 0, Fix{Node: c.Name, Steps: []Step{step}})
		return
	}
}
