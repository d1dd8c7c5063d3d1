package kernel

import (
	"cmp"
	"slices"
	"time"

	"nodevet/probes/health"
)

// mostKeys bounds the faults of one kind. Those past it share the key others, so that a flood costs no more memory.
const (
	mostKeys = 256
	others   = "others"
)

// fault is all the observations of one kind and key. The fields with tags are saved across a restart.
type fault struct {
	Reason health.Reason `json:"reason"`
	// Seen is the latest observation that was counted.
	Seen  *observation `json:"seen"`
	First time.Time    `json:"first"`
	Last  time.Time    `json:"last"`
	// Hits are the times of the last few, until there have been enough for the rule to apply.
	Hits    []time.Time `json:"hits,omitempty"`
	Applies bool        `json:"applies,omitempty"`
	// Switches is a hung task's count of context switches, once it has been read.
	Switches int64 `json:"switches,omitempty"`
	// Still holds the counters of a device that is being watched, by name.
	Still map[string]standstill `json:"still,omitempty"`

	kind *kind
	// unreported is how many have been counted since the last flush, and since is when the first of them was.
	unreported int
	since      time.Time
	// subject and message are empty until it has been described.
	subject, message string
	// described is the Detail that the message was made from, and outcome what the device was seen not to do.
	described, outcome string
	status             health.Status
	// pod is whose a hung task is.
	pod string
}

// faultTable holds the faults that are yet to be reported, or that a rule or an episode still needs.
type faultTable struct {
	byKind map[*kind]map[string]*fault
	bursts map[burstKey]*burst
}

type burstKey struct {
	family *family
	key    string
}

// burst is the latest records about one thing, which tell whether an echo has a primary record beside it.
type burst struct {
	primary, echoed time.Time
	// echoes is how many were counted into the fault for want of a primary record.
	echoes int
	fault  *fault
}

func (t *faultTable) open(k *kind) bool { return len(t.byKind[k]) > 0 }

func (t *faultTable) put(f *fault, key string) {
	if t.byKind[f.kind] == nil {
		t.byKind[f.kind] = map[string]*fault{}
	}
	t.byKind[f.kind][key] = f
}

// add counts an observation in.
func (t *faultTable) add(s *observation) {
	if s.role == recovery {
		t.recover(s)
		return
	}
	b := t.burstOf(s)
	if s.count == 0 || s.role == echo && s.at.Sub(b.primary) < nearby {
		return
	}
	if s.role == primary {
		if b.primary = s.at; s.at.Sub(b.echoed) < nearby {
			b.retract()
		}
	}
	f := t.faultOf(s)
	counted := f.count(s)
	if s.role == echo {
		if b.fault != f || s.at.Sub(b.echoed) >= nearby {
			b.fault, b.echoes = f, 0
		}
		b.echoed, b.echoes = s.at, b.echoes+counted
	}
	if rule := s.kind.rule; rule != nil && !f.Applies && (!s.undated || rule.quiet == 0) {
		f.Applies = rule.needs == once || t.repeated(f, s)
	}
}

// recover ends the faults that a record says are over, or all of its kind if it names none.
func (t *faultTable) recover(s *observation) {
	for key, f := range t.byKind[s.kind] {
		if s.Key == "" || s.Key == key {
			f.end()
		}
	}
}

// end makes the next observation a new fault.
func (f *fault) end() {
	f.Applies, f.Hits, f.Switches, f.Still, f.First, f.status = false, nil, 0, nil, time.Time{}, ""
}

func (t *faultTable) burstOf(s *observation) *burst {
	if s.kind.family == nil {
		return &burst{}
	}
	key := burstKey{s.kind.family, s.kind.family.of(s.Key)}
	if t.bursts[key] == nil {
		if len(t.bursts) >= mostKeys {
			clear(t.bursts)
		}
		t.bursts[key] = &burst{}
	}
	return t.bursts[key]
}

// retract takes back the echoes that came just before their primary record. Those that have been reported stay counted.
func (b *burst) retract() {
	if f := b.fault; f != nil && b.echoes > 0 {
		if f.unreported -= min(f.unreported, b.echoes); b.echoed.Sub(f.First) < nearby {
			f.end()
		}
	}
	b.fault, b.echoes = nil, 0
}

// awaitsPrimary reports whether there is an echo that its primary record could still take back. A filesystem's error
// does not wait: it is true in itself, and the record of a failure comes only after the disk has been written to.
func (t *faultTable) awaitsPrimary() bool {
	for _, b := range t.bursts {
		if b.echoes > 0 && b.fault.unreported > 0 && b.fault.kind != filesystemError {
			return true
		}
	}
	return false
}

func (t *faultTable) faultOf(s *observation) *fault {
	key := s.Key
	if t.byKind[s.kind][key] == nil && len(t.byKind[s.kind]) >= mostKeys {
		key = others
	}
	f := t.byKind[s.kind][key]
	if f == nil {
		f = &fault{Reason: s.kind.reason, kind: s.kind}
		t.put(f, key)
	}
	return f
}

// count returns how many new faults an observation is.
func (f *fault) count(s *observation) int {
	if rule := f.kind.rule; rule != nil && rule.quiet > 0 && s.at.Sub(f.Last) > rule.quiet {
		f.end()
	}
	count := s.count
	if f.kind.episode > 0 {
		if count = 1; !f.First.IsZero() && s.at.Sub(f.Last) <= f.kind.episode {
			count = 0
		}
	}
	if f.First.IsZero() {
		f.First = s.at
	}
	if f.unreported == 0 {
		f.since = s.at
	}
	// A record says more than a counter does.
	if count > 0 && (!s.FromCounter || f.unreported == 0) {
		f.Seen, f.message = s, ""
	}
	f.Last, f.unreported, f.Switches = s.at, f.unreported+count, 0
	return count
}

// repeated notes a hit, and reports whether there have now been enough.
func (t *faultTable) repeated(f *fault, s *observation) bool {
	related := []*fault{f}
	if s.kind.rule.needs == repeatedlyAnywhere {
		related = t.ofKind(s.kind)
	}
	var recent int
	for _, other := range related {
		for _, hit := range other.Hits {
			// One stall is logged for each CPU or command that it held up.
			if s.at.Sub(hit) < time.Second && (other != f || s.kind.episode > 0) {
				return false
			}
			if s.at.Sub(hit) < repeatWindow {
				recent++
			}
		}
	}
	for range min(s.count, repeats) {
		f.Hits, recent = append(f.Hits[max(0, len(f.Hits)-repeats+1):], s.at), recent+1
	}
	return recent >= repeats
}

// ofKind lists a kind's faults, oldest first.
func (t *faultTable) ofKind(k *kind) []*fault {
	faults := make([]*fault, 0, len(t.byKind[k]))
	for _, f := range t.byKind[k] {
		faults = append(faults, f)
	}
	slices.SortFunc(faults, func(a, b *fault) int { return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Seen.Key, b.Seen.Key)) })
	return faults
}

// judge brings a fault's status up to date with the host.
func (f *fault) judge(l *lookup, now time.Time) {
	rule := f.kind.rule
	switch {
	case !f.Applies:
		f.status = health.Pass
	case l.starved():
	case rule.quiet > 0 && now.Sub(f.Last) > rule.quiet, rule.over != nil && rule.over(l, f):
		f.end()
	case rule.blame == nil:
		f.status = health.Fail
	default:
		f.status = rule.blame(l, f)
	}
}

// forget drops the faults that nothing needs any more.
func (t *faultTable) forget(now time.Time) {
	for k, faults := range t.byKind {
		for key, f := range faults {
			needed := k.episode
			if len(f.Hits) > 0 {
				needed = repeatWindow
			}
			if f.unreported == 0 && !f.Applies && (f.First.IsZero() || now.Sub(f.Last) >= needed) {
				delete(faults, key)
			}
		}
	}
}
