// Package kernel finds kernel and hardware faults in the kernel's log and counters, and names what they hit.
//
// A observation is a record that fits one of the patterns, any other that its level, words and device show to be an error,
// or a counter's rise that no record accounts for. The observations of one kind and key are a fault, which is reported as
// an occurrence and may fail a check by its kind's rule.
package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// monitor is the feed's reader, and the state that the checks judge.
type monitor struct {
	*node.Env
	Feed   *kernlog.Feed
	layout atomic.Pointer[layout]

	// The feed's goroutine alone uses these.
	matcher    matcher
	reconciler reconciler
	scanner    taskScanner
	// observed is set by a fault in the log until the next flush, and ruled by one that has a rule until the checks are woken.
	observed, ruled bool
	// hurried is set from Hurry until the flush that follows, and uncounted from a fault in the log until the counters are read.
	hurried, uncounted bool
	reconciled         time.Time

	mu     sync.Mutex
	faults faultTable
}

func newMonitor(env *node.Env) *monitor {
	return &monitor{
		Env:        env,
		matcher:    matcher{host: env.Host, compiled: map[*pattern]*regexp.Regexp{}},
		reconciler: reconciler{accounted: map[string]int64{}, settled: map[string]bool{}},
		faults:     faultTable{byKind: map[*kind]map[string]*fault{}, bursts: map[burstKey]*burst{}},
	}
}

// Start implements kernlog.Reader.
func (m *monitor) Start(access kernlog.Access, booted time.Time, state json.RawMessage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.matcher.live = access.Live
	if m.restore(state) || access.Shared {
		return
	}
	if ending, unclean := lastBootEnding(m.Host, booted); unclean {
		m.faults.add(&observation{kind: uncleanReboot, at: booted, count: 1, Detail: ending})
	}
}

// Read implements kernlog.Reader.
func (m *monitor) Read(record kernlog.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.matcher.match(record, m.faults.open, m.take)
}

func (m *monitor) take(s *observation) {
	if m.observed, m.ruled = true, m.ruled || s.kind.rule != nil; s.role != recovery {
		m.reconciler.credit(s)
	}
	m.faults.add(s)
}

// Hurry implements kernlog.Hurrier.
func (m *monitor) Hurry() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hurried = m.observed && !m.matcher.awaitsSequel() && !m.faults.awaitsPrimary()
	return m.hurried
}

// Flush implements kernlog.Reader.
func (m *monitor) Flush(ctx context.Context, access kernlog.Access, last bool) (flushed kernlog.Flushed) {
	now := time.Now()
	var unlogged []*observation
	hurried := m.hurried
	if !hurried {
		m.mu.Lock()
		m.matcher.errors.release(time.Time{}, m.take)
		m.mu.Unlock()
	}
	// Reading the counters and running the checks would hold up a hurried fault's Event.
	if m.uncounted = m.uncounted || m.observed; !m.hurried {
		unlogged = m.readCounters(access, now, last)
		flushed.Recheck, flushed.Again = m.ruled || len(unlogged) > 0, len(m.reconciler.doubts) > 0
		m.uncounted, m.ruled = false, false
	}
	if m.observed || len(unlogged) > 0 {
		m.Host.RefreshMounts() // A volume often fails moments after it was mounted.
	}
	m.observed, m.hurried = false, false

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range unlogged {
		m.faults.add(s)
	}
	l := m.newLookup(ctx, access.Live)
	for _, k := range kinds {
		faults, turned := m.review(l, k, access.Shared, now)
		flushed.Occurrences, flushed.Recheck = append(flushed.Occurrences, report(l, faults)...), flushed.Recheck || turned && !hurried
	}
	m.faults.forget(now)
	return flushed
}

// readCounters spares a node whose log never rests: it reads them when they are due, in doubt or backed by a record.
func (m *monitor) readCounters(access kernlog.Access, now time.Time, last bool) []*observation {
	const soonest, usual, rediscovery = time.Second / 2, 30 * time.Second, 10 * time.Second
	age := now.Sub(m.reconciled)
	if access.Shared || age < usual && (age < soonest || !m.uncounted && len(m.reconciler.doubts) == 0) || starved(m.Host) {
		return nil
	}
	if m.uncounted && now.Sub(m.reconciler.found) > rediscovery {
		m.reconciler.found = time.Time{}
	}
	m.reconciled = now
	return append(m.reconciler.reconcile(m.Host, now, last), m.scanner.scan(m.Host, now)...)
}

// review describes and judges a kind's faults, and returns them worst first. turned says that one began or ceased to fail.
func (m *monitor) review(l *lookup, k *kind, shared bool, now time.Time) (faults []*fault, turned bool) {
	faults = m.faults.ofKind(k)
	for _, f := range faults {
		if f.unreported > 0 && (shared && !l.onThisNode(f.Seen) || !l.inUse(f.Seen)) {
			f.unreported = 0
			f.end()
		}
		if f.message == "" && (f.unreported > 0 || f.Applies) {
			f.describe(l)
		}
		failed := f.status == health.Fail
		f.judge(l, now)
		turned = turned || failed != (f.status == health.Fail)
	}
	slices.SortStableFunc(faults, func(a, b *fault) int { return cmp.Or(bySeverity(a, b), b.Last.Compare(a.Last)) })
	return faults, turned
}

// report returns the occurrences that are new. One with a count of zero has a better message for one that was hurried.
func report(l *lookup, faults []*fault) (occurrences []health.Occurrence) {
	// mostSubjects keeps a flood of one kind from pushing the others out of a bounded list.
	const mostSubjects = 12
	for _, f := range faults {
		if f.message != "" && f.described != f.Seen.Detail {
			f.describe(l)
		} else if f.unreported == 0 {
			continue
		}
		o := health.Occurrence{Reason: f.kind.reason, Subject: f.subject, Message: f.message, Count: f.unreported, First: f.since, Last: f.Last}.Printable()
		if f.unreported = 0; f.status == health.Fail {
			o.Check, o.Failing = f.kind.rule.check, true
		}
		if !slices.ContainsFunc(occurrences, o.SameKind) && len(occurrences) >= mostSubjects {
			o.Subject = others
		}
		if i := slices.IndexFunc(occurrences, o.SameKind); i < 0 {
			occurrences = append(occurrences, o)
		} else if occurrences[i].Count += o.Count; o.First.Before(occurrences[i].First) {
			occurrences[i].First = o.First
		}
	}
	return occurrences
}

func (f *fault) describe(l *lookup) {
	const maxMessage = 512
	seen := *f.Seen // A description may drop the quote.
	f.subject, f.message = f.kind.describe(l, &seen)
	f.message, f.described = words.Line(f.message+seen.evidence(), maxMessage), seen.Detail
}

// onThisNode picks from a kernel that is shared the faults that hit this node's pods and filesystems.
func (l *lookup) onThisNode(s *observation) bool {
	switch s.kind.family {
	case diskFamily, filesystemFamily:
		return l.useOf(s.Key).user > nobody
	default:
		return (s.kind == oomKill || s.kind == pidLimit) && l.ownerOf(s.Key).onNode
	}
}
