package assess

import (
	"cmp"
	"slices"
	"time"

	"nodevet/agent/changes"
	"nodevet/agent/findings"
	"nodevet/agent/peers"
	"nodevet/probes/health"
)

// PeerSample is what was last seen of some other nodes.
type PeerSample struct{ Peers []peers.Peer }

// WantsPeers reports whether a failure is believed that only other nodes can show to be this one's own.
func (s *Snapshot) WantsPeers() bool {
	return s.Node != nil && slices.ContainsFunc(s.Findings.Checks, mayBeShared)
}

func mayBeShared(f findings.Finding) bool {
	return f.Status == health.Fail && f.Type.Shared && !f.Silenced
}

// inContext adds to each failure what changed just before it, and what the node's peers show of it.
func (s *Snapshot) inContext(problems []findings.Finding, now time.Time) []findings.Finding {
	if !slices.ContainsFunc(problems, mayBeShared) {
		s.sample = nil
	}
	for i := range problems {
		f := &problems[i]
		if f.AfterChange = ""; f.Status == health.Fail {
			f.AfterChange = changes.Preceding(s.Findings.Changes, f.Since)
		}
		switch {
		case !mayBeShared(*f), peers.Skewed(problems):
			f.Peers = nil
		case s.sample != nil: // Until there is one, an earlier agent's verdict stands.
			f.Peers = new(peers.Judge(s.faultOf(f, now), s.sample.Peers))
		}
	}
	return problems
}

func (s *Snapshot) faultOf(f *findings.Finding, now time.Time) peers.Fault {
	fault := peers.Fault{Check: f.ID, Reason: f.Reason, Since: f.Since}
	d := s.checks[slices.IndexFunc(s.checks, func(d *debouncer) bool { return d.ID == f.ID })]
	if d.latest.Status == health.Fail {
		fault.Latest = cmp.Or(d.latest.Tried[f.Reason], now)
	}
	// The peers' successes move on, past the node's last failure. Those that once blamed it go on doing so.
	if slices.ContainsFunc(s.Findings.Checks, func(was findings.Finding) bool {
		return was.ID == f.ID && was.Reason == f.Reason && was.Since.Equal(f.Since) && was.Peers != nil && was.Peers.Own
	}) {
		fault.Latest = now.Add(time.Hour)
	}
	return fault
}

// worked gathers the checks' proof that this node is free of the problems that nodes can share.
func (s *Snapshot) worked() (times map[health.Reason]time.Time) {
	for _, d := range s.checks {
		if d.latest.Status == health.Fail || d.failing() {
			continue
		}
		for reason, at := range d.latest.Tried {
			if at = at.UTC().Truncate(time.Second); reason != d.latest.Reason && at.After(times[reason]) {
				times = copyOf(times)
				times[reason] = at
			}
		}
	}
	return times
}
