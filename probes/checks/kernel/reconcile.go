package kernel

import (
	"maps"
	"slices"
	"time"

	"nodevet/probes/host"
)

// gaugesMaxAge bounds the cost of looking through every PCI device and interface. A new fault in the log cuts it short.
const gaugesMaxAge = 5 * time.Minute

// reconciler holds each counter against the records that account for it, so that one fault counts once.
type reconciler struct {
	gauges []gauge
	found  time.Time
	// accounted is how much of each counter has been reported, by the name that account gives.
	accounted map[string]int64
	// settled holds the counters that have been read before, and doubts the differences that the last reading found.
	settled map[string]bool
	doubts  map[string]int64
	// trusting takes the first readings as accounted for, when an earlier agent could not save them all.
	trusting bool
}

// account names the counter that a kind's record adds to.
func account(k *kind, key string) (name string, counted bool) {
	at := slices.IndexFunc(counters, func(c counter) bool { return c.kind == k })
	if at < 0 || counters[at].summed || key == "" {
		return string(k.reason), at >= 0
	}
	return string(k.reason) + "/" + key, true
}

// credit notes a record that accounts for a counter's rise.
func (r *reconciler) credit(s *observation) {
	const mostAccounts = 4096
	if name, counted := account(s.kind, s.Key); counted && (len(r.accounted) < mostAccounts || r.settled[name]) {
		r.accounted[name] += int64(s.credit)
	}
}

// reconcile returns what the counters show and the log did not. A record and its counter do not change at one instant,
// so a difference is believed only when the next reading has it too, unless there will be none.
func (r *reconciler) reconcile(h *host.Host, now time.Time, last bool) (unlogged []*observation) {
	if now.Sub(r.found) > gaugesMaxAge {
		r.gauges, r.found = findGauges(h), now
	}
	doubts, read := map[string]int64{}, map[string]bool{}
	for _, g := range r.gauges {
		name, _ := account(g.kind, g.device)
		value, found := g.value(h)
		if !found {
			continue
		}
		first := !r.settled[name]
		if read[name] = true; first && (g.noisy || r.trusting) {
			r.accounted[name] = value
		}
		difference, earlier := value-r.accounted[name], r.doubts[name]
		switch {
		case last, first && g.present:
		case difference > 0 && earlier > 0:
			difference = min(difference, earlier)
		case difference < 0 && earlier < 0:
			difference = max(difference, earlier)
		case difference != 0:
			doubts[name], r.settled[name] = difference, !first || g.noisy
			continue
		}
		r.accounted[name], r.settled[name] = r.accounted[name]+difference, true
		if difference > 0 && (g.confirm == nil || g.confirm(h)) {
			unlogged = append(unlogged, &observation{
				kind: g.kind, role: echo, at: now, count: int(difference), Key: g.device, Text: g.says(value),
				FromCounter: true, undated: first && !g.present && g.kind != conntrackFull,
			})
		}
	}
	// One that could not be read this time keeps its account, or all of it would be news the next time.
	maps.DeleteFunc(r.accounted, func(name string, value int64) bool { return !read[name] && !r.settled[name] || value == 0 })
	r.doubts, r.trusting = doubts, false
	return unlogged
}
