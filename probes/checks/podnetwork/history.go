package podnetwork

import (
	"maps"
	"slices"
	"time"

	"nodevet/probes/witness"
)

const (
	// A failure is believed after so many rounds and so long.
	confirmRounds, confirmAfter = 3, 15 * time.Second
	// settleAfter is how long other nodes are given to speak. It is longer than Kubernetes takes to notice a dead one.
	settleAfter = time.Minute
)

// round is one run of the witness's tests.
type round struct {
	witness.Report
	began, ended time.Time
	peers        []witness.Peer
	// listed is when the API server last vouched for their addresses.
	listed time.Time
	// key is this node's witness's.
	key string
}

// lostNodes lists the peers with which a test failed.
func (r *round) lostNodes() (nodes []string) {
	for _, p := range r.Probes {
		if p.Node != "" && p.Failed() && !slices.Contains(nodes, p.Node) {
			nodes = append(nodes, p.Node)
		}
	}
	slices.Sort(nodes)
	return nodes
}

// few is how many peers can be lost through faults of their own.
func (r *round) few() int { return max(2, len(r.peers)/4) }

// elsewhere is how a test that fails here goes on other nodes.
type elsewhere int

const (
	unheard elsewhere = iota
	works
	failsToo
)

// target is a path with one peer, or with an empty node the path as a whole.
type target struct {
	witness.Path
	node string
}

// streak is an unbroken run of rounds in which a target failed.
type streak struct {
	since  time.Time
	rounds int
	others elsewhere
	// mutual marks a loss that another node has complained of too.
	mutual bool
	// excuse is what a tenant or a policy was last seen doing, and excused when.
	excuse  cause
	excused time.Time
}

// history is what the rounds so far have shown.
type history struct {
	streaks     map[target]*streak
	dnsAnswered bool
	// blamedBefore marks an agent whose predecessor had found this node at fault. That stands until a test passes.
	blamedBefore bool
	// seen is the complaint as last read, and fresh one that has appeared since the failure began.
	seen, fresh *witness.Complaint
}

func (h *history) missesPeers() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(h.streaks)), func(t target) bool { return t.Test.BetweenPeers() })
}

// hear takes the latest complaint. The first that is read may be about an earlier fault.
func (h *history) hear(complaint witness.Complaint, err error) {
	if err != nil {
		return
	}
	if h.seen != nil && complaint.By != "" && !complaint.Time.Equal(h.seen.Time) {
		h.fresh = &complaint
	}
	if h.seen == nil || complaint.By != "" {
		h.seen = &complaint
	}
}

func (h *history) add(r *round) {
	failed := map[target]bool{}
	for _, p := range r.Probes {
		whole := target{Path: p.Path}
		allSoFar, begun := failed[whole]
		failed[whole], failed[target{p.Path, p.Node}] = p.Failed() && (allSoFar || !begun), p.Failed()
	}
	before := h.streaks
	h.streaks, h.dnsAnswered = map[target]*streak{}, h.dnsAnswered || r.DNSAnswered
	for t := range failed {
		if !failed[t] {
			continue
		}
		s := before[t]
		if s == nil {
			s = &streak{since: r.ended}
			if h.blamedBefore {
				s.others, s.mutual = works, true
			}
		}
		s.rounds++
		s.listen(t, r, h.fresh)
		h.streaks[t] = s
	}
	h.fresh, h.blamedBefore = nil, false
	if !h.missesPeers() {
		h.seen = nil
	}
}

// listen weighs what other nodes have said. Their success counts only if it came between two failures here, since a
// fault of the whole cluster reaches each node at its own moment, and leaves it so too.
func (s *streak) listen(t target, r *round, complaint *witness.Complaint) {
	if t.node != "" {
		if complaint != nil && complaint.By == t.node && s.rounds > 1 {
			s.others = works
			if complaint.OwnFault || complaint.Fails.Has(t.Path) {
				s.others = failsToo
			}
		}
		return
	}
	balance := 0
	count := func(passes, fails witness.Set, timely bool) {
		if fails.Has(t.Path) {
			balance--
		} else if passes.Has(t.Path) && timely {
			balance++
		}
	}
	for _, heard := range r.Heard {
		if at := r.ended.Add(-heard.Age); heard.Age < settleAfter {
			count(heard.Passes, heard.Fails, at.After(s.since) && at.Before(r.began))
		}
	}
	if complaint != nil {
		count(complaint.Passes, complaint.Fails, s.rounds > 1)
		s.mutual = s.mutual || complaint.Passes.Has(t.Path)
	}
	if balance > 0 {
		s.others = works
	} else if balance < 0 {
		s.others = failsToo
	}
}

// dormant reports whether a target is a DNS that has never answered anyone, as in a cluster that has none.
func (h *history) dormant(t target, s *streak) bool {
	return t.Test.IsDNS() && !h.dnsAnswered && s.others != works
}

// isNew reports whether some failure still waits for its verdict. Among many lost peers, another one is no news.
func (h *history) isNew(r *round) bool {
	for t, s := range h.streaks {
		if !h.dormant(t, s) && r.ended.Sub(s.since) < settleAfter && (t.node == "" || s.rounds == 1 || len(r.lostNodes()) <= r.few()) {
			return true
		}
	}
	return false
}

func (h *history) longestTo(node string) (longest streak) {
	for t, s := range h.streaks {
		if t.node == node && s.rounds > longest.rounds {
			longest = *s
		}
	}
	return longest
}

// failure is a target that failed in the last round, with one of its probes.
type failure struct {
	*streak
	probe witness.Probe
	// whole marks a path on which every probe failed.
	whole bool
	cause cause
}

// failures lists the paths that failed as a whole, from the most basic, and then a few single peers.
func (h *history) failures(r *round) (all []failure) {
	for _, path := range witness.Paths() {
		if t := (target{Path: path}); h.streaks[t] != nil && !h.dormant(t, h.streaks[t]) {
			probe := r.Probes[slices.IndexFunc(r.Probes, func(p witness.Probe) bool { return p.Path == path })]
			all = append(all, failure{streak: h.streaks[t], probe: probe, whole: true})
		}
	}
	limit := len(all) + 2*r.few()
	for _, p := range r.Probes {
		if p.Node != "" && p.Failed() && len(all) < limit {
			all = append(all, failure{streak: h.streaks[target{p.Path, p.Node}], probe: p})
		}
	}
	return all
}

// explain records a cause. An excuse lasts, so that a tenant gains nothing by coming and going.
func (f *failure) explain(found cause, now time.Time) {
	if found.excuses() {
		f.excuse, f.excused = found, now
	} else if f.excuse.weight == excuse && now.Sub(f.excused) < confirmAfter || f.excuse.weight == doubt && found.weight != proof && now.Sub(f.excused) < settleAfter {
		found = f.excuse
	}
	f.cause = found
}

func (f *failure) confirmed(now time.Time) bool {
	return f.rounds >= confirmRounds && now.Sub(f.since) >= confirmAfter
}

func (f *failure) settled(now time.Time) bool {
	return f.confirmed(now) && now.Sub(f.since) >= settleAfter
}
