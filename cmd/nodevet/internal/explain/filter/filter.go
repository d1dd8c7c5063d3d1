// Package filter holds the rules by which a pod is admitted and scheduled, one to a file.
//
// A filter returns typed reasons, or says what it could not judge. Each type of reason can also put itself into
// words, but that is called only once the verdict stands, and nothing reads the words back.
package filter

import (
	"slices"

	"nodevet/cmd/nodevet/internal/explain/objects"
)

// filter prepares one rule for one pod. It records in the cycle what concerns no node, and returns the
// check for each node, or nil if there is none.
type filter struct {
	prepare func(*Cycle) check
	// kubelet is true if the rule holds even for a pod that names its node, and so passes the scheduler by.
	kubelet bool
}

// check judges one node as if it held the given pods, which differ from its own when some are to be evicted.
type check func(node *Candidate, pods []*objects.Tenant, result *Result)

func filters() []filter {
	return []filter{
		{prepare: inputCoverage, kubelet: true},
		{prepare: admission, kubelet: true},
		{prepare: quotas, kubelet: true},
		{prepare: failedCreate, kubelet: true},
		{prepare: schedulingQueue},
		{prepare: taintToleration, kubelet: true},
		{prepare: nodeAffinity, kubelet: true},
		{prepare: declaredFeatures, kubelet: true},
		{prepare: nodeResources, kubelet: true},
		{prepare: hostPorts, kubelet: true},
		{prepare: volumeBinding, kubelet: true},
		{prepare: volumeZone},
		{prepare: volumeRestrictions},
		{prepare: volumeLimits},
		{prepare: topologySpread},
		{prepare: podAffinity},
		{prepare: podAntiAffinity},
		{prepare: existingAntiAffinity},
		{prepare: resourceClaims},
	}
}

// Result is what the filters found, for one node or for none.
type Result struct {
	Reasons []Reason
	Gaps    []Gap
}

func (r *Result) add(reason Reason) { r.Reasons = append(r.Reasons, reason) }

func (r *Result) skip(gap Gap) {
	if i := slices.IndexFunc(r.Gaps, func(g Gap) bool { return g.Rule == gap.Rule }); i < 0 {
		r.Gaps = append(r.Gaps, gap)
	} else if len(gap.Kinds) > 0 && !slices.Contains(r.Gaps[i].Kinds, gap.Kinds[0]) {
		r.Gaps[i].Kinds = slices.Concat(r.Gaps[i].Kinds, gap.Kinds)
	}
}

// Passes reports whether nothing was found against the pod.
func (r *Result) Passes() bool { return len(r.Reasons) == 0 }

// Cycle is one pod, judged against every node.
type Cycle struct {
	*Cluster
	Pod *Pod
	// Result is what belongs to no node, such as an unbound claim.
	Result
	Candidates []*Candidate
	// Warnings are what may go wrong once the pod has a node.
	Warnings []Reason

	checks []check
	claims []*volumeClaim
	// selectsAny is true if some node meets the pod's selector and affinity, which are then taken as meant.
	selectsAny bool
	// podsKnown is false if other pods may be missing, so that it proves nothing when none matches a rule.
	podsKnown bool
	// nested is true if this is the cycle of a DaemonSet that another pod depends on.
	nested bool
}

// Candidate is a node, judged for the pod.
type Candidate struct {
	*Node
	Result
	// Pods are those that the pod would share the node with.
	Pods []*objects.Tenant
	// Selected is true if the pod's selector and affinity allow the node, and RunsOS if it has the pod's operating system.
	Selected, RunsOS bool

	nominated []*objects.Tenant
	// hasReplica is true if the DaemonSet that was asked about has a pod here already.
	hasReplica bool
}

// Prepare returns a cycle in which no node has been judged yet.
func (cluster *Cluster) Prepare(workload *objects.Workload) *Cycle {
	c := &Cycle{Cluster: cluster}
	c.Pod = c.newPod(workload)
	return c
}

// Run judges a workload's pod against every node.
func (cluster *Cluster) Run(workload *objects.Workload) *Cycle {
	c := cluster.Prepare(workload)
	if workload.Detail == objects.StatusOnly {
		failedCreate(c)
		return c
	}
	for _, node := range cluster.Nodes {
		c.Candidates = append(c.Candidates, c.newCandidate(node))
	}
	c.selectsAny = slices.ContainsFunc(c.Candidates, func(n *Candidate) bool { return n.Selected })
	c.podsKnown = !c.PodsUnread && (c.Pod.Exists() || !c.LacksPods())
	c.settleOS()
	if c.PodsUnread {
		c.skip(Gap{Rule: "the requests, ports and rules of the pods that could not be read"})
	}
	for _, f := range filters() {
		if c.Pod.PinnedTo() != "" && !f.kubelet {
			continue
		}
		if check := f.prepare(c); check != nil {
			c.checks = append(c.checks, check)
		}
	}
	for _, node := range c.Candidates {
		node.Result = c.judge(node, node.Pods)
	}
	return c
}

func (c *Cycle) newCandidate(node *Node) *Candidate {
	candidate := &Candidate{Node: node, Selected: c.Pod.selects(node.Node), Pods: make([]*objects.Tenant, 0, len(node.tenants))}
	for i := range node.tenants {
		switch tenant := &node.tenants[i]; {
		case c.Pod.replaces(tenant):
			candidate.hasReplica = c.Pod.Workload.Kind == objects.DaemonSet && c.Pod.Workload.Applied
		case !tenant.Nominated:
			candidate.Pods = append(candidate.Pods, tenant)
		case tenant.Priority >= c.Pod.Usage.Priority:
			candidate.nominated = append(candidate.nominated, tenant)
		}
	}
	return candidate
}

// judge asks twice, as the scheduler does: a pod that is only nominated takes room, but cannot meet an affinity.
func (c *Cycle) judge(node *Candidate, pods []*objects.Tenant) (result Result) {
	if len(node.nominated) > 0 {
		with := slices.Concat(pods, node.nominated)
		for _, check := range c.checks {
			check(node, with, &result)
		}
		if !result.Passes() {
			return result
		}
	}
	for _, check := range c.checks {
		check(node, pods, &result)
	}
	return result
}

// Where returns the candidates that meet a condition.
func (c *Cycle) Where(keep func(*Candidate) bool) (kept []*Candidate) {
	for _, node := range c.Candidates {
		if keep(node) {
			kept = append(kept, node)
		}
	}
	return kept
}

// LacksPods reports whether the files were collected without the other pods, so that every node looks empty.
func (c *Cycle) LacksPods() bool {
	return !c.Live && !c.Whole() && !slices.ContainsFunc(c.Candidates, func(n *Candidate) bool { return len(n.Pods) > 0 || n.hasReplica })
}

// Names returns the candidates' names.
func Names(candidates []*Candidate) []string {
	list := make([]string, len(candidates))
	for i, node := range candidates {
		list[i] = node.Name
	}
	return list
}

// For returns the same findings, as those of an identical pod.
func (c *Cycle) For(twin *objects.Workload) *Cycle {
	copied := *c
	copied.Pod = c.newPod(twin)
	return &copied
}
