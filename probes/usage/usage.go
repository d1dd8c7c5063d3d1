// Package usage names who holds a resource when its check warns or fails, and fits the remedy to them.
package usage

import (
	"context"
	"time"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
)

// The budget of one scan.
const (
	scanTime    = 5 * time.Second
	scanEntries = 2_000_000
	// scanTimeout allows for a last system call, or a last answer of the runtime, after the budget's end.
	scanTimeout = scanTime + 2*time.Second
)

// Finder scans one host for consumers.
type Finder struct {
	Host    *host.Host
	Kubelet *kubelet.Finder
	Runtime *cri.Client

	waits    bool
	searches map[health.ID]search
	scanners scanners
}

// NewFinder returns one for a host. If it waits, which suits a single pass, a check returns once its scan has finished.
// Otherwise it returns at once, with the latest evidence that there is.
func NewFinder(h *host.Host, finder *kubelet.Finder, runtime *cri.Client, waits bool) *Finder {
	return &Finder{Host: h, Kubelet: finder, Runtime: runtime, waits: waits, searches: searches()}
}

// search finds the consumers of one resource.
type search struct {
	unit health.Unit
	run  func(*scan)
	// resource is the same for searches that find the same, such as those of nodefs and imagefs on one disk.
	resource     string
	onlyFailures bool
}

// Naming returns a check of a resource that also names who holds it, when it is short.
func (f *Finder) Naming(check health.Check) health.Check {
	search, found := f.searches[check.ID]
	if !found {
		return check
	}
	check.Run = (&attributed{check: check, search: search, scan: f.scanWithinHeadroom, waits: f.waits, scanners: &f.scanners}).run
	if f.waits {
		check.Timeout = check.Deadline() + scanTimeout
	}
	return check
}

// attributed is one check with its search.
type attributed struct {
	check    health.Check
	search   search
	scan     func(search, health.Facts, host.Budget, func(*health.Usage)) *health.Usage
	waits    bool
	scanners *scanners
	// scanner is nil on a healthy node.
	scanner *scanner
}

func (a *attributed) run(ctx context.Context) health.Result {
	result := a.check.Run(ctx)
	now, short := a.search.shortage(a.check.ID, result)
	if !short {
		if a.scanner != nil && result.Status == health.Pass && a.scanner.recovered(a.check.ID, now) {
			a.scanner = nil
		}
		return result
	}
	a.scanner = a.scanners.of(target{a.search.resource, a.search.unit, result.Facts.Device})
	done := a.scanner.request(a.check.ID, now, func(interim func(*health.Usage)) *health.Usage {
		return a.scan(a.search, result.Facts, host.Budget{Entries: scanEntries, Deadline: time.Now().Add(scanTime)}, interim)
	})
	if a.waits {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(scanTimeout):
		}
	}
	return describe(result, a.check.Area, a.scanner.latest())
}
