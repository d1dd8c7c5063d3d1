package kernel

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"nodevet/probes/words"
)

// savedState is what a restarted agent needs, since the records of a lasting fault may have left the log long ago.
type savedState struct {
	Faults []*fault `json:"faults,omitempty"`
	// Accounted holds the counters that are above zero, unless there were TooMany.
	Accounted map[string]int64 `json:"accounted,omitempty"`
	TooMany   bool             `json:"tooMany,omitempty"`
}

// State implements kernlog.Reader. Short of room, it keeps a failure of each kind before a second of any.
func (m *monitor) State(limit int) json.RawMessage {
	m.mu.Lock()
	defer m.mu.Unlock()
	saved := savedState{Accounted: m.reconciler.accounted}
	if encoded, _ := json.Marshal(saved); len(encoded) > limit/4 {
		saved = savedState{TooMany: true}
	}
	var faults []*fault
	place := map[*fault]int{}
	for _, k := range kinds {
		of := m.faults.ofKind(k)
		slices.SortStableFunc(of, bySeverity)
		for i, f := range of {
			faults, place[f] = append(faults, f), i
		}
	}
	slices.SortStableFunc(faults, func(a, b *fault) int { return cmp.Or(bySeverity(a, b), cmp.Compare(place[a], place[b])) })
	encoded, _ := json.Marshal(saved) // No value here can fail to encode.
	for _, f := range faults {
		saved.Faults = append(saved.Faults, f.condensed())
		longer, _ := json.Marshal(saved)
		if len(longer) > limit {
			break
		}
		encoded = longer
	}
	return encoded
}

func bySeverity(a, b *fault) int { return cmp.Compare(b.status.Severity(), a.status.Severity()) }

// condensed returns a copy that takes little room.
func (f *fault) condensed() *fault {
	const maxText = 96
	short, seen := *f, *f.Seen
	seen.Text, seen.Detail = words.Line(seen.Text, maxText), words.Line(seen.Detail, maxText)
	if short.Seen, short.Hits = &seen, nil; !f.Applies {
		seen = observation{Key: seen.Key} // It will be described again only if it is seen again.
		for _, hit := range f.Hits {
			short.Hits = append(short.Hits, hit.UTC().Truncate(time.Second))
		}
	}
	short.First, short.Last = f.First.UTC().Truncate(time.Second), f.Last.UTC().Truncate(time.Second)
	return &short
}

// restore reports whether there was a state to go on from.
func (m *monitor) restore(state json.RawMessage) bool {
	var saved savedState
	if json.Unmarshal(state, &saved) != nil {
		return false
	}
	maps.Copy(m.reconciler.accounted, saved.Accounted)
	m.reconciler.trusting = saved.TooMany
	for _, f := range saved.Faults {
		at := slices.IndexFunc(kinds, func(k *kind) bool { return f != nil && k.reason == f.Reason })
		if at >= 0 && f.Seen != nil {
			f.kind, f.Seen.kind, f.Applies = kinds[at], kinds[at], f.Applies && kinds[at].rule != nil
			m.faults.put(f, f.Seen.Key)
		}
	}
	return true
}
