// Package kernelfault finds kernel and hardware faults in the kernel's log and counters, and names what they hit.
//
// A record that fits one of the patterns, or a counter's rise that no record accounts for, is a sighting. The
// sightings of one kind and key are a fault, which is reported as an occurrence and may fail a check by its kind's rule.
package kernelfault

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/internal/kernlog"
	"nodevet/probes/words"
)

// Sources is where the checks get their facts.
type Sources struct {
	Host *host.Host
	Feed *kernlog.Feed
	// KubeletDirs returns the kubelet's root directory and that of the pods' logs.
	KubeletDirs func(context.Context) (root, podLogs string)
	// ImageDir returns the directory of the runtime's images, or "" when there is none.
	ImageDir func(context.Context) string
}

// monitor is the feed's reader, and the state that the checks judge.
type monitor struct {
	Sources
	layout atomic.Pointer[layout]

	// The feed's goroutine alone uses these.
	matcher    matcher
	reconciler reconciler
	scanner    taskScanner
	// sighted is set by a fault in the log until the next flush, and ruled by one that has a rule until the checks are woken.
	sighted, ruled bool
	// hurried is set from Hurry until the flush that follows, and uncounted from a fault in the log until the counters are read.
	hurried, uncounted bool
	reconciled         time.Time

	mu     sync.Mutex
	faults faultTable
}

func newMonitor(s Sources) *monitor {
	return &monitor{
		Sources:    s,
		matcher:    matcher{host: s.Host, compiled: map[*pattern]*regexp.Regexp{}},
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
		m.faults.add(&sighting{kind: uncleanReboot, at: booted, count: 1, Detail: ending})
	}
}

// Read implements kernlog.Reader.
func (m *monitor) Read(record kernlog.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.matcher.match(record, m.faults.open, func(s *sighting) {
		if m.sighted, m.ruled = true, m.ruled || s.kind.rule != nil; s.role != recovery {
			m.reconciler.credit(s)
		}
		m.faults.add(s)
	})
}

// Hurry implements kernlog.Hurrier.
func (m *monitor) Hurry() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hurried = m.sighted && !m.matcher.awaitsSequel() && !m.faults.awaitsPrimary()
	return m.hurried
}

// Flush implements kernlog.Reader.
func (m *monitor) Flush(ctx context.Context, access kernlog.Access, last bool) (flushed kernlog.Flushed) {
	now := time.Now()
	var unlogged []*sighting
	// Reading the counters and running the checks would hold up a hurried fault's Event.
	if m.uncounted = m.uncounted || m.sighted; !m.hurried {
		unlogged = m.readCounters(access, now, last)
		flushed.Recheck, flushed.Again = m.ruled || len(unlogged) > 0, len(m.reconciler.doubts) > 0
		m.uncounted, m.ruled = false, false
	}
	if m.sighted || len(unlogged) > 0 {
		m.Host.RefreshMounts() // A volume often fails moments after it was mounted.
	}
	m.sighted, m.hurried = false, false

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range unlogged {
		m.faults.add(s)
	}
	l := m.newLookup(ctx, access.Live)
	for _, k := range kinds {
		flushed.Occurrences = append(flushed.Occurrences, m.report(l, k, access.Shared, now)...)
	}
	m.faults.forget(now)
	return flushed
}

// readCounters spares a node whose log never rests: it reads them when they are due, in doubt or backed by a record.
func (m *monitor) readCounters(access kernlog.Access, now time.Time, last bool) []*sighting {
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

// report judges a kind's faults, and returns the occurrences that are new.
func (m *monitor) report(l *lookup, k *kind, shared bool, now time.Time) (occurrences []probes.Occurrence) {
	// mostSubjects keeps a flood of one kind from pushing the others out of a bounded list.
	const mostSubjects = 12
	faults := m.faults.ofKind(k)
	for _, f := range faults {
		if shared && f.unreported > 0 && !l.onThisNode(f.Seen) {
			f.unreported = 0
			f.end()
		}
		if f.message == "" && (f.unreported > 0 || f.Applies) {
			f.describe(l)
		}
		f.judge(l, now)
	}
	slices.SortStableFunc(faults, func(a, b *fault) int {
		return cmp.Or(cmp.Compare(b.status.Severity(), a.status.Severity()), b.Last.Compare(a.Last))
	})
	for _, f := range faults {
		if f.unreported == 0 {
			continue
		}
		o := probes.Occurrence{Reason: k.reason, Subject: f.subject, Message: f.message, Count: f.unreported, First: f.since, Last: f.Last}.Printable()
		if f.unreported = 0; f.status == probes.Fail {
			o.Check, o.Failing = k.rule.check, true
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
	f.message = words.Line(f.message+seen.evidence(), maxMessage)
}

// onThisNode picks from a kernel that is shared the faults that hit this node's pods and filesystems.
func (l *lookup) onThisNode(s *sighting) bool {
	switch s.kind.family {
	case diskFamily, filesystemFamily:
		return l.useOf(s.Key).user > nobody
	default:
		return (s.kind == oomKill || s.kind == pidLimit) && l.ownerOf(s.Key).onNode
	}
}
