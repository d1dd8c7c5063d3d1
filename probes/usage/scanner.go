package usage

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
)

const (
	// restFactor makes each scan earn a rest this many times its own length, which holds scanning to 5% of the time.
	restFactor = 20
	leastRest  = 5 * time.Second
	// urgentCredit is the rest that may still be owed when a new or worse problem starts a scan.
	urgentCredit = 2 * restFactor * scanTime
	// One consumer can replace another between two readings, so a level that does not move is scanned too:
	// after refreshFactor times the last scan's length, within these bounds.
	refreshFactor                 = 600
	soonestRefresh, latestRefresh = 30 * time.Second, 10 * time.Minute
)

type scanFunc func(interim func(*health.Usage)) *health.Usage

// target identifies what a scanner follows.
type target struct {
	resource string
	unit     health.Unit
	device   string
}

// scanners lets the checks of one target share their scans.
type scanners struct{ byTarget sync.Map }

func (all *scanners) of(s target) *scanner {
	entry, _ := all.byTarget.LoadOrStore(s, &scanner{short: map[health.ID]bool{}})
	t, _ := entry.(*scanner)
	return t
}

// scanner decides when one resource is scanned, and keeps the evidence between scans.
type scanner struct {
	scanning bounded.Single[*health.Usage]

	mu       sync.Mutex
	evidence evidence
	// short holds the checks that are short of the resource now.
	short map[health.ID]bool
	// running is closed when the scan in progress ends. It is nil between scans.
	running chan struct{}
	// scanned is the level at the start of the last scan. Its status is empty once that problem is over.
	scanned           level
	started, restsTil time.Time
	took              time.Duration
	// moved is set once the level has left scanned, even if it has come back since.
	moved bool
}

// request starts a scan if one is due, and returns a channel that is closed when none is running.
func (t *scanner) request(id health.ID, now level, scan scanFunc) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.short[id], t.moved = true, t.moved || now.differs(t.scanned)
	if t.running == nil && t.due(now) {
		t.running, t.scanned, t.started, t.moved = make(chan struct{}), now, time.Now(), false
		go t.run(scan)
	}
	if t.running == nil {
		idle := make(chan struct{})
		close(idle)
		return idle
	}
	return t.running
}

func (t *scanner) due(now level) bool {
	owed := time.Until(t.restsTil)
	if now.status.Severity() > t.scanned.status.Severity() {
		return owed < urgentCredit
	}
	return owed <= 0 && (t.moved || time.Since(t.started) > min(max(soonestRefresh, refreshFactor*t.took), latestRefresh))
}

func (t *scanner) run(scan scanFunc) {
	found, err := t.scanning.Do(context.Background(), func() (*health.Usage, error) { return scan(t.offer), nil })
	if err != nil {
		slog.Error("the search for consumers crashed", "error", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if found != nil {
		t.evidence.update(found, time.Now())
	}
	t.took = min(time.Since(t.started), scanTimeout)
	rest := max(leastRest, restFactor*t.took)
	t.restsTil = time.Now().Add(max(0, time.Until(t.restsTil)) + rest)
	close(t.running)
	t.running = nil
}

// offer takes the findings so far, since the kubelet may evict a pod, and so end the problem, before a long scan ends.
func (t *scanner) offer(partial *health.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.evidence.isNews(partial) {
		t.evidence.update(partial, time.Now())
	}
}

func (t *scanner) latest() *health.Usage {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.evidence.usage
}

// recovered notes a pass, and reports whether the scanner needs to hear of no more.
// Evidence outlives a pass while the level hovers at its limit, and is dropped before it can be blamed for a new problem.
func (t *scanner) recovered(id health.ID, now level) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.short, id)
	t.moved = t.moved || now.differs(t.scanned)
	if len(t.short) > 0 {
		return true
	}
	if t.running != nil || now.known() && !now.differs(t.scanned) && time.Since(t.started) < latestRefresh {
		return false
	}
	t.evidence, t.scanned = evidence{}, level{}
	return true
}
