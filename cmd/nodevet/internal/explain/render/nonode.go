package render

import (
	"fmt"
	"slices"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/plan"
	"nodevet/probes/words"
)

func (r renderer) fitsNoNodeClause() string {
	switch {
	case len(r.Passing) > 0:
		return fmt.Sprintf("fits only nodes that do not run %s (%s)", r.os(), words.Few(filter.Names(r.Passing)))
	case len(r.Candidates) == 1:
		return "does not fit the only node"
	case len(r.Candidates) == 2:
		return "fits neither node"
	}
	return fmt.Sprintf("fits none of the %d nodes", len(r.Candidates))
}

func (r renderer) concludeNoNode() {
	reasons := plan.ReasonsByImportance(r.Best)
	first := reasons[0].Explain(r.Cycle, r.Best)
	switch {
	case r.Rollout != nil && r.Pod.Exists():
		r.headline("%s, because its own rollout blocks it", r.fitsNoNodeClause())
		r.detail("the pod fits %s in place of %s, from another revision, which the Deployment keeps until a new pod is ready", r.Rollout.Node.Name, r.Rollout.Old.ID)
	case len(r.Passing) > 0:
		r.headline("%s", r.fitsNoNodeClause())
	default:
		r.headline("%s, because of %s", r.fitsNoNodeClause(), first.Brief)
	}
	text := r.lead(reasons[0], first) + r.introduce() + " " + first.Predicate
	var others []string
	for _, reason := range reasons[1:] {
		if !reason.Why().Shared {
			others = append(others, r.brief(reason, r.Best))
		}
	}
	if len(others) > 0 {
		text += "; the pod is also stopped there by " + words.Few(slices.Compact(others))
	}
	r.detail("%s", text)
	r.tellRunnerUp(reasons[0])
	r.report.Fixes = r.fixes()
}

// tellRunnerUp gives the cause on the node that the second way out is aimed at.
func (r renderer) tellRunnerUp(first filter.Reason) {
	const longestHeadline = 120
	i := slices.IndexFunc(r.Options, func(o plan.Option) bool { return o.Action == plan.Clear && o.Node != r.Best })
	if i < 0 {
		return
	}
	node := r.Options[i].Node
	reason := plan.ReasonsByImportance(node)[0]
	w := reason.Explain(r.Cycle, node)
	r.detail("node %s %s", node.Name, w.Predicate)
	if r.Rollout == nil && len(r.Passing) == 0 && reason.Why().Key != first.Why().Key && len(r.report.Headline)+len(w.Brief) < longestHeadline {
		r.report.Headline += " and " + w.Brief
	}
}

// lead says what holds for all the nodes, before the best one is told of.
func (r renderer) lead(first filter.Reason, w filter.Wording) string {
	lacksIt := func(n *filter.Candidate) bool { return n.RunsOS && n.Selected && !plan.Has(n, first) }
	switch {
	case !r.Best.Selected:
		return "no node matches " + w.Brief + "; "
	case len(r.Candidates) == 1:
	case r.Workerless() && !r.MeantForRole():
		return "the cluster has no worker; "
	case first.Why().Kind == filter.KindResources && first.Why().Evictable && !slices.ContainsFunc(r.Candidates, lacksIt):
		return "no node that it may use has enough to spare; "
	}
	return ""
}

// introduce names the best node and says why it is the one that matters.
func (r renderer) introduce() string {
	best := r.Best
	sole := func(is func(*filter.Candidate) bool) bool { return is(best) && len(r.Where(is)) == 1 }
	alike := len(r.Where(func(n *filter.Candidate) bool { return plan.Alike(n, best) })) - 1
	switch name := "node " + best.Name; {
	case len(r.Candidates) == 1:
		return name
	case sole(func(n *filter.Candidate) bool { return n.RunsOS }):
		return fmt.Sprintf("%s, the only %s node,", name, r.os())
	case sole(func(n *filter.Candidate) bool { return n.Selected }):
		return name + ", the only node that the pod selects,"
	case sole(func(n *filter.Candidate) bool { return n.IsWorker() }):
		return name + ", the only worker,"
	case alike == 0, !best.Selected, best.Reasons[0].Why().Evictable, best.Reasons[0].Why().Kind == filter.KindResources, best.Reasons[0].Why().Final:
		return "the closest, " + best.Name + ","
	case alike == len(r.Candidates)-1:
		return name + ", like every other node,"
	default:
		return fmt.Sprintf("%s, like %s,", name, words.Count(alike, "other node"))
	}
}
