package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/explain/filter"
)

// Action is a kind of way out.
type Action int

// The actions.
const (
	Clear          Action = iota // apply the remedy of each of a node's reasons
	Untaint                      // remove a taint that may be left over
	OpenToPods                   // remove a control plane's taints
	GiveWorkerRole               // the same, where the installer would put them back
	JoinWorker
	LetOldPodGo
)

// Option is one way out.
type Option struct {
	Action Action
	Node   *filter.Candidate
	// Reasons are to be cleared by their own remedies, and Taints removed from the node.
	Reasons []filter.Reason
	Taints  []*filter.Taint
}

func (p *Plan) options(ranked []*filter.Candidate) []Option {
	best := ranked[0]
	options := []Option{clearing(best)}
	if p.Workerless() && !options[0].Final() {
		return p.withoutWorkers(options[0])
	}
	if taint, is := best.Reasons[0].(*filter.Taint); is && len(best.Reasons) == 1 && taint.MayBeLeftOver() {
		options = append(options, Option{Action: Untaint, Node: best, Taints: []*filter.Taint{taint}})
	}
	// A second way out is worth reading only if it is different, and needs no reserved node either.
	i := slices.IndexFunc(ranked, func(n *filter.Candidate) bool { return !Alike(n, best) })
	if i > 0 && p.effort(best) > filter.EffortIntended && p.effort(ranked[i]) < filter.EffortReserved && !ranked[i].Passes() {
		options = append(options, clearing(ranked[i]))
	}
	if p.Rollout != nil && p.Pod.Exists() {
		options = slices.Insert(options, 0, Option{Action: LetOldPodGo, Node: p.Rollout.Node})
	}
	return options
}

// clearing takes on all of a node's reasons, or only the one that says that it will never take the pod.
func clearing(node *filter.Candidate) Option {
	if i := slices.IndexFunc(node.Reasons, func(r filter.Reason) bool { return r.Why().Final }); i >= 0 {
		return Option{Action: Clear, Node: node, Reasons: node.Reasons[i : i+1]}
	}
	return Option{Action: Clear, Node: node, Reasons: node.Reasons}
}

// Final reports whether the option's node will never take the pod, so that the remedy lies elsewhere.
func (o Option) Final() bool { return len(o.Reasons) == 1 && o.Reasons[0].Why().Final }

// Alike reports whether two nodes are blocked by the same things.
func Alike(a, b *filter.Candidate) bool { return slices.EqualFunc(a.Reasons, b.Reasons, Same) }

// Same reports whether two reasons are of one kind and about one thing.
func Same(a, b filter.Reason) bool { return a.Why().Kind == b.Why().Kind && a.Why().Key == b.Why().Key }

// Has reports whether a node has a reason like the given one.
func Has(node *filter.Candidate, wanted filter.Reason) bool {
	return slices.ContainsFunc(node.Reasons, func(r filter.Reason) bool { return Same(r, wanted) })
}

// Tolerable returns a reason as a taint that is safe to tolerate, or nil.
func Tolerable(r filter.Reason) *filter.Taint {
	if taint, is := r.(*filter.Taint); is && taint.Toleration != nil {
		return taint
	}
	return nil
}

func roles(node *filter.Candidate) (roles []*filter.Taint, others []filter.Reason) {
	for _, r := range node.Reasons {
		if taint, is := r.(*filter.Taint); is && taint.Info.Class == taints.Role {
			roles = append(roles, taint)
		} else {
			others = append(others, r)
		}
	}
	return roles, others
}

// Workerless reports whether the best node is blocked by its role, in a cluster that has no other kind of node.
func (p *Plan) Workerless() bool {
	held, _ := roles(p.Best)
	return len(held) > 0 && p.Best.Selected && !slices.ContainsFunc(p.Nodes, (*filter.Node).IsWorker)
}

// MeantForRole reports whether the pod shows that it wants a node of the best one's role.
func (p *Plan) MeantForRole() bool {
	held, _ := roles(p.Best)
	return all(held, func(t *filter.Taint) bool { return t.Effort <= filter.EffortIntended })
}

// withoutWorkers adds the ways out that change the cluster rather than the pod.
func (p *Plan) withoutWorkers(tolerate Option) []Option {
	held, others := roles(p.Best)
	open, join := Option{Action: OpenToPods, Node: p.Best, Reasons: others, Taints: held}, Option{Action: JoinWorker}
	if slices.ContainsFunc(held, func(t *filter.Taint) bool { return t.Info.Returns }) {
		open.Action = GiveWorkerRole
	}
	switch meant, single := p.MeantForRole(), len(p.Nodes) == 1; {
	case meant && single:
		return []Option{tolerate, open}
	case meant:
		return []Option{tolerate}
	case slices.ContainsFunc(others, func(r filter.Reason) bool { return r.Why().Kind == filter.KindTaint && Tolerable(r) == nil }):
		return []Option{open, tolerate} // What ails these nodes, such as a missing network plugin, may ail a new one.
	case single:
		return []Option{open, join, tolerate}
	}
	return []Option{join, open, tolerate}
}

// WouldReachOtherOS reports whether more tolerations would let the pod onto a node of another operating system.
func (p *Plan) WouldReachOtherOS(added []corev1.Toleration) bool {
	return slices.ContainsFunc(p.Candidates, func(n *filter.Candidate) bool {
		return !n.RunsOS && all(n.Reasons, func(r filter.Reason) bool {
			taint, is := r.(*filter.Taint)
			return is && filter.Tolerates(added, taint.Taint)
		})
	})
}

// ReasonsByImportance orders a node's reasons for telling: the pod's own choice of nodes, a node that is unwell or not
// set up, and then the hardest.
func ReasonsByImportance(node *filter.Candidate) []filter.Reason {
	rank := func(r filter.Reason) int {
		if kind := r.Why().Kind; kind == filter.KindNodeSelector || kind == filter.KindNodeAffinity || kind == filter.KindNodeName {
			return 0
		}
		if taint, is := r.(*filter.Taint); is && (taint.Info.Class == taints.Fault || taint.Info.Class == taints.Startup) {
			return 1
		}
		return 2
	}
	return slices.SortedStableFunc(slices.Values(node.Reasons), func(a, b filter.Reason) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Why().Effort, a.Why().Effort))
	})
}

// Lead is the reason that the verdict is told by, or nil if there is none.
func (p *Plan) Lead() filter.Reason {
	switch {
	case !p.Passes():
		return p.Reasons[0]
	case p.Outcome == NoNode, p.Outcome == IfAdmitted:
		return ReasonsByImportance(p.Best)[0]
	}
	return nil
}
