// Package usage names who holds a resource when its check warns or fails, and fits the remedy to them.
package usage

import (
	"context"
	"time"

	"nodevet/probes"
	"nodevet/probes/cri"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
)

// The budget of one scan.
const (
	scanTime    = 5 * time.Second
	scanEntries = 2_000_000
	// scanPatience allows for a last system call, or a last answer of the runtime, after the budget's end.
	scanPatience = scanTime + 2*time.Second
)

// Sources is where the scans look.
type Sources struct {
	Host    *host.Host
	Kubelet *kubelet.Finder
	Runtime *cri.Client
}

// Mode says how a check and its scan keep in step.
type Mode int

// The modes.
const (
	// Wait suits a single pass: the check returns once its scan has finished.
	Wait Mode = iota
	// Background suits the agent: the check returns at once, with the latest evidence that there is.
	Background
)

// search finds the consumers of one resource.
type search struct {
	unit probes.Unit
	run  func(*scan)
	// resource is the same for searches that find the same, such as those of nodefs and imagefs on one disk.
	resource     string
	onlyFailures bool
}

// Attach returns the probes, with consumers added to the problems of those that measure a resource.
func Attach(all []probes.Probe, sources Sources, mode Mode) []probes.Probe {
	return attach(all, searches(), sources, mode)
}

func attach(all []probes.Probe, searches map[probes.ID]search, sources Sources, mode Mode) []probes.Probe {
	shared := &scanners{}
	attached := make([]probes.Probe, len(all))
	for i, probe := range all {
		if search, found := searches[probe.ID]; found {
			check := &attributed{probe: probe, search: search, scan: sources.scanWithinHeadroom, mode: mode, scanners: shared}
			probe.Run = check.run
			if mode == Wait {
				probe.Timeout = probe.Deadline() + scanPatience
			}
		}
		attached[i] = probe
	}
	return attached
}

// attributed is one check with its search.
type attributed struct {
	probe    probes.Probe
	search   search
	scan     func(search, probes.Facts, host.Budget, func(*probes.Usage)) *probes.Usage
	mode     Mode
	scanners *scanners
	// scanner is nil on a healthy node.
	scanner *scanner
}

func (a *attributed) run(ctx context.Context) probes.Result {
	result := a.probe.Run(ctx)
	now, short := a.search.shortage(a.probe.ID, result)
	if !short {
		if a.scanner != nil && result.Status == probes.Pass && a.scanner.recovered(a.probe.ID, now) {
			a.scanner = nil
		}
		return result
	}
	a.scanner = a.scanners.of(target{a.search.resource, a.search.unit, result.Facts.Device})
	done := a.scanner.request(a.probe.ID, now, func(interim func(*probes.Usage)) *probes.Usage {
		return a.scan(a.search, result.Facts, host.Budget{Entries: scanEntries, Deadline: time.Now().Add(scanTime)}, interim)
	})
	if a.mode == Wait {
		select {
		case <-done:
		case <-ctx.Done():
		case <-time.After(scanPatience):
		}
	}
	return describe(result, a.probe.Area, a.scanner.latest())
}
