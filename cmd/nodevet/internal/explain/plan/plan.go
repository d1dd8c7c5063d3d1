// Package plan turns what the filters found into a verdict and a choice of fixes. It holds no wording.
package plan

import (
	"cmp"
	"slices"

	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/stuck"
)

// Verdict is the answer in one word.
type Verdict string

// The verdicts.
const (
	Fits      Verdict = "fits"      // every rule that applies was judged, and a node passes them all
	Running   Verdict = "running"   // it is bound, and its containers run or have completed
	Starting  Verdict = "starting"  // it is bound, and nothing shows that it will not run soon
	Stopping  Verdict = "stopping"  // it was deleted, and is within its grace period
	Stuck     Verdict = "stuck"     // it is bound, but does not run or does not end
	Blocked   Verdict = "blocked"   // no node takes it, or it cannot be created or tried
	Undecided Verdict = "undecided" // something that could block it was not judged, or the scheduler disagrees
)

// Outcome is how the pod fares on the nodes, leaving aside what belongs to no node.
type Outcome int

// The outcomes.
const (
	Bound       Outcome = iota // it has a node, or is being deleted
	NodesUnread                // the caller may not list nodes
	Partial                    // the files hold too little to judge the nodes by, so only the scheduler's word counts
	NoNodes
	NoOS     // no node has the pod's operating system
	PerNode  // a DaemonSet, for which the question is which nodes it misses
	SomeNode // the best node passes
	NoNode
	// IfAdmitted is a pod that passes on the best node if an admission plugin gives it a toleration.
	IfAdmitted
)

// Plan is the verdict on a pod, and the ways out.
type Plan struct {
	*filter.Cycle
	Verdict Verdict
	Outcome Outcome
	// Passing are the nodes that take the pod, some perhaps only once their Victims are preempted.
	Passing []*filter.Candidate
	Victims map[*filter.Candidate][]*objects.Tenant
	// Best is the node that needs least. It is nil if no node has the pod's operating system.
	Best *filter.Candidate
	// Unjudged is what could not be judged, for the pod or for the nodes that matter.
	Unjudged []filter.Gap
	// Disputed is true if the scheduler refused the pod, and nothing shows that its answer is out of date.
	Disputed bool
	// Options are the ways out, best first.
	Options []Option
	// Rollout is nil unless an older pod of the same Deployment is all that stands in the way.
	Rollout *Rollout
}

// Make decides.
func Make(cycle *filter.Cycle) *Plan {
	p := &Plan{Cycle: cycle, Passing: cycle.Where((*filter.Candidate).Passes)}
	if p.Pod.BoundTo() != "" || p.Pod.Exists() && p.Pod.DeletionTimestamp != nil {
		cycle.Result = filter.Result{Reasons: stuck.Causes(cycle)}
		p.Verdict = p.boundVerdict()
		return p
	}
	if slices.ContainsFunc(p.Reasons, func(r filter.Reason) bool { return r.Why().Kind == filter.KindAdmission }) {
		cycle.Reasons = append(cycle.Reasons, stuck.MissingReferences(cycle)...) // They would stop it next.
	}
	p.preempt()
	ranked := p.rank()
	if len(ranked) > 0 {
		p.Best = ranked[0]
	}
	p.Outcome = p.outcome()
	p.gatherGaps()
	p.Disputed = p.Pod.Refusal != nil && len(p.Passing) > 0 && !p.refusalIsStale()
	if p.lacksTooMuch() {
		p.Outcome, p.Passing, p.Disputed = Partial, nil, false
		if p.Passes() {
			cycle.Reasons = p.CountedReasons()
		}
	}
	p.Verdict = p.verdict()
	if p.Outcome == NoNode || p.Outcome == IfAdmitted {
		p.Rollout = p.findRollout(ranked)
		p.Options = p.options(ranked)
	}
	return p
}

// preempt finds the nodes that the pod's priority can clear. They count as passing unless the scheduler
// has already refused the pod, which then still waits.
func (p *Plan) preempt() {
	if !p.Pod.MayPreempt() || len(p.Passing) > 0 && p.Pod.Workload.Kind != objects.DaemonSet {
		return
	}
	p.Victims = map[*filter.Candidate][]*objects.Tenant{}
	for _, node := range p.Candidates {
		if victims := p.Cycle.Victims(node, p.Pod.Outranks); victims != nil {
			p.Victims[node] = victims
		}
	}
	p.Passing = p.Where(p.Takes)
}

// Takes reports whether the node is one of those that pass.
func (p *Plan) Takes(node *filter.Candidate) bool {
	return node.Passes() || p.Victims[node] != nil && p.Pod.Refusal == nil
}

func (p *Plan) effort(node *filter.Candidate) (sum filter.Effort) {
	if !p.Takes(node) {
		for _, r := range node.Reasons {
			sum += r.Why().Effort
		}
	}
	return sum
}

// rank returns the nodes that a fix may aim at, easiest first. The pod's own choice of nodes
// is overruled only when it leaves none.
func (p *Plan) rank() []*filter.Candidate {
	list := p.Where(func(n *filter.Candidate) bool { return n.RunsOS && n.Selected })
	if len(list) == 0 {
		list = p.Where(func(n *filter.Candidate) bool { return n.RunsOS })
	}
	slices.SortStableFunc(list, func(a, b *filter.Candidate) int {
		return cmp.Or(cmp.Compare(p.effort(a), p.effort(b)), cmp.Compare(len(a.Gaps), len(b.Gaps)))
	})
	return list
}

func (p *Plan) outcome() Outcome {
	admissible := func(r filter.Reason) bool {
		taint, is := r.(*filter.Taint)
		return is && taint.MayBeAdded
	}
	switch {
	case len(p.Candidates) == 0 && len(p.Unread) > 0:
		return NodesUnread
	case len(p.Candidates) == 0:
		return NoNodes
	case p.Best == nil:
		return NoOS
	case p.Pod.Workload.Kind == objects.DaemonSet && p.Best.Selected:
		return PerNode
	case p.Takes(p.Best):
		return SomeNode
	case all(p.Best.Reasons, admissible):
		return IfAdmitted
	}
	return NoNode
}

// gatherGaps leaves out the nodes that were not judged in full, if others pass that were.
func (p *Plan) gatherGaps() {
	p.Unjudged = slices.Clone(p.Gaps)
	judged := slices.DeleteFunc(slices.Clone(p.Passing), func(n *filter.Candidate) bool { return len(n.Gaps) > 0 })
	if len(judged) > 0 && p.Outcome != PerNode {
		p.Passing = judged
		return
	}
	for _, node := range p.Candidates {
		for _, gap := range node.Gaps {
			if (node == p.Best || p.Takes(node)) && !slices.ContainsFunc(p.Unjudged, func(g filter.Gap) bool { return g.Rule == gap.Rule }) {
				p.Unjudged = append(p.Unjudged, gap)
			}
		}
	}
}

// refusalIsStale needs evidence: the scheduler has since nominated a node that passes, or such a node has joined since it counted them.
func (p *Plan) refusalIsStale() bool {
	counted, known := p.CountedNodes()
	return slices.ContainsFunc(p.Passing, func(n *filter.Candidate) bool {
		joinedSince := known && counted < len(p.Candidates) && !p.Pod.Refusal.Since.IsZero() && n.CreationTimestamp.After(p.Pod.Refusal.Since)
		return joinedSince || n.Name == p.Pod.Status.NominatedNodeName
	})
}

// CountedNodes is how many nodes the scheduler had when it refused the pod.
func (p *Plan) CountedNodes() (count int, known bool) {
	if p.Pod.Refusal == nil {
		return 0, false
	}
	return p.Pod.Refusal.Nodes, p.Pod.Refusal.Nodes >= 0
}

// lacksTooMuch reports whether files are known to lack what the scheduler went by.
func (p *Plan) lacksTooMuch() bool {
	switch refusal := p.Pod.Refusal; {
	case p.Live:
		return false
	case len(p.Candidates) == 0:
		return true
	case refusal == nil || !p.Passes() || !refusal.Understood():
		return false
	}
	return p.Pod.Refusal.Nodes > len(p.Candidates) && !p.Whole() || p.Disputed && (len(p.Unjudged) > 0 || p.LacksPods())
}

func (p *Plan) boundVerdict() Verdict {
	switch {
	case p.Passes():
		return Running
	case p.Lead().Why().Uncertain:
		return Undecided
	case !p.Lead().Why().Transient:
		return Stuck
	case p.Pod.DeletionTimestamp != nil:
		return Stopping
	}
	return Starting
}

func (p *Plan) verdict() Verdict {
	switch {
	case !p.Passes():
		return Blocked
	case p.Outcome == NodesUnread, p.Outcome == Partial, p.Outcome == IfAdmitted:
		return Undecided
	case len(p.Passing) == 0:
		return Blocked
	case len(p.Unjudged) > 0, p.Disputed:
		return Undecided
	}
	return Fits
}

// Missed returns the nodes that a DaemonSet is meant for, and gets no pod on.
func (p *Plan) Missed() []*filter.Candidate {
	return p.Where(func(n *filter.Candidate) bool { return n.Selected && n.RunsOS && !p.Takes(n) })
}

func all[T any](list []T, is func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !is(item) })
}
