package assess

import (
	"slices"
	"time"

	"nodevet/agent/changes"
	"nodevet/agent/findings"
	"nodevet/probes/description"
)

// Described is a description of the host that differs from the one before.
type Described struct {
	Settings description.Description
	// Previous is when the host was last read. It is zero for an agent's first reading.
	Previous time.Time
}

// describeHost records what has changed since the description that is held, which may be an earlier agent's.
func (s *Snapshot) describeHost(in *Described, now time.Time) {
	before, _ := s.Findings.Description.Unpack() // A damaged one is no baseline.
	after, window := in.Settings.Carrying(before), changes.Window{Since: in.Previous, Until: now}
	if in.Previous.IsZero() {
		window.Since = s.describedAt
	}
	s.Findings.Changes = changes.Record(s.Findings.Changes, changes.Between(before, after, window))
	s.Findings.Description, s.describedAt = after.Pack(), now
}

// recallChanges takes over an earlier agent's description and history. If the API server was away at the start, this
// agent has described the host already, and compares the two now.
func (s *Snapshot) recallChanges(stored *findings.Findings) {
	found, lastRead := &s.Findings, stored.Time.Add(-s.rules.DescribeEvery)
	history := changes.Printable(stored.Changes)
	if found.Description == "" {
		found.Description, found.Changes, s.describedAt = stored.Description, history, lastRead
		return
	}
	before, _ := stored.Description.Unpack()
	after, _ := found.Description.Unpack()
	meanwhile := slices.DeleteFunc(changes.Between(before, after, changes.Window{Since: lastRead, Until: s.describedAt}), func(c changes.Change) bool {
		return slices.ContainsFunc(found.Changes, func(own changes.Change) bool { return own.Key == c.Key })
	})
	found.Changes = changes.Record(history, append(meanwhile, found.Changes...))
}
