package peers

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

const (
	// SampleSize is how many Nodes one request asks for.
	SampleSize = 16
	// Enough is how many free peers it takes to blame a node. One could be the last that still works.
	Enough = 2
	// clockMargin is the error up to which clock.skew passes.
	clockMargin           = 10 * time.Second
	clockSkew   health.ID = "clock.skew"
)

// Selectors choose ever wider circles of peers, since a zone or a pool can fail by itself.
func Selectors(node *corev1.Node) []string {
	pool := PoolLabel(node.Labels)
	return slices.Compact([]string{
		Like(node, corev1.LabelOSStable, pool, corev1.LabelTopologyZone),
		Like(node, corev1.LabelOSStable, corev1.LabelTopologyZone),
		Like(node, corev1.LabelOSStable, pool),
		Like(node, corev1.LabelOSStable),
	})
}

// Peer is what is kept of another Node.
type Peer struct {
	Name string
	// sameZone and samePool say what it shares with the node that is judged.
	sameZone, samePool bool
	// heard marks a Ready node whose agent lives, and whose times can be compared with ours.
	heard    bool
	worked   map[health.Reason]time.Time
	troubles []trouble
}

// trouble is a check's problem. until is zero while it lasts.
type trouble struct {
	check  health.ID
	reason health.Reason
	failed bool
	until  time.Time
}

// NewPeer reads another Node as of now.
func NewPeer(own, other *corev1.Node, now time.Time) Peer {
	p := Peer{
		Name:     other.Name,
		sameZone: other.Labels[corev1.LabelTopologyZone] == own.Labels[corev1.LabelTopologyZone],
		samePool: GroupOf(other).Pool == GroupOf(own).Pool,
	}
	stored, _ := findings.FromNode(other) // One that cannot be read is not heard.
	if stored == nil || stored.Stale(now) {
		return p
	}
	for _, f := range slices.Concat(stored.Checks, stored.Recovered) {
		p.troubles = append(p.troubles, trouble{f.ID, f.Reason, f.Status == health.Fail, f.Until})
	}
	for _, past := range stored.Incidents {
		p.troubles = append(p.troubles, trouble{past.Check, past.Reason, true, past.Until})
	}
	ready := findings.Condition(other, corev1.NodeReady)
	p.heard, p.worked = ready != nil && ready.Status == corev1.ConditionTrue && !Skewed(stored.Checks), stored.Worked
	return p
}

// Skewed reports whether a node's clock is too far off for its times to be compared with another's.
func Skewed(problems []findings.Finding) bool {
	return slices.ContainsFunc(problems, func(f findings.Finding) bool { return f.ID == clockSkew })
}

// Fault is a failure that a shared service could cause.
type Fault struct {
	Check  health.ID
	Reason health.Reason
	// Since and Latest are when the job first and last failed on this node.
	Since, Latest time.Time
}

// Judge blames the node only if the job worked on its peers between two failures of its own. A success before the first
// may be from before a shared outage, and one after the last from after it.
func Judge(fault Fault, sample []Peer) findings.Peers {
	var (
		verdict findings.Peers
		free    []Peer
		silent  int
	)
	for _, p := range sample {
		worked := p.worked[fault.Reason]
		switch {
		case p.shares(fault):
			verdict.Sharing++
		case p.heard && worked.Sub(fault.Since) > clockMargin && fault.Latest.Sub(worked) > clockMargin:
			free = append(free, p)
		case p.heard:
			verdict.Unseen++
		default:
			verdict.Unseen, silent = verdict.Unseen+1, silent+1
		}
	}
	// Peers elsewhere say nothing of an outage of this zone or this pool.
	cleared := func(near func(Peer) bool) bool {
		return !slices.ContainsFunc(sample, near) || slices.ContainsFunc(free, near)
	}
	verdict.Free = len(free)
	verdict.Own = verdict.Sharing == 0 && verdict.Free >= max(Enough, silent+1) &&
		cleared(func(p Peer) bool { return p.sameZone }) && cleared(func(p Peer) bool { return p.samePool })
	return verdict
}

// shares counts a warning too, which is how the same fault begins.
func (p Peer) shares(fault Fault) bool {
	return slices.ContainsFunc(p.troubles, func(t trouble) bool {
		return (t.reason == fault.Reason || t.check == fault.Check && t.failed) && (t.until.IsZero() || t.until.After(fault.Since))
	})
}
