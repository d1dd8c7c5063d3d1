package usage

import (
	"cmp"
	"slices"
	"time"

	"nodevet/probes/health"
)

const (
	// named is how many consumers a message names, and listed how many the facts hold.
	named, listed = 3, 8
	// keptFor outlasts the five minutes for which a pressure taint lingers by default.
	keptFor = 15 * time.Minute
	// incumbency is the lead by which a consumer must pass the one above it, so that near ties do not swap at each scan.
	incumbency = 0.15
)

// evidence is what the scans of one problem have found.
type evidence struct {
	// usage is replaced and never changed, since results share it.
	usage *health.Usage
	// lost is when each consumer that is marked Earlier was first missed.
	lost map[owner]time.Time
}

func ownerOf(c health.Consumer) owner { return owner{c.Kind, c.Name} }

func indexOf(consumers []health.Consumer, who owner) int {
	return slices.IndexFunc(consumers, func(c health.Consumer) bool { return ownerOf(c) == who })
}

// update takes a new scan. A named consumer that has gone, or has lost half of its amount, stays as it was,
// unless another has taken up what it freed.
func (e *evidence) update(found *health.Usage, now time.Time) {
	var before []health.Consumer
	if e.usage != nil {
		before = e.usage.Consumers[:min(named, len(e.usage.Consumers))]
	}
	next, lost := *found, map[owner]time.Time{}
	next.Consumers = slices.Clone(found.Consumers)
	for _, old := range before {
		who := ownerOf(old)
		i, since := indexOf(next.Consumers, who), cmp.Or(e.lost[who], now)
		if i >= 0 && next.Consumers[i].Amount > old.Amount/2 || now.Sub(since) > keptFor || e.largestGain(found) > old.Amount/2 {
			continue
		}
		if i >= 0 {
			next.Others += next.Consumers[i].Amount
			next.Consumers = slices.Delete(next.Consumers, i, i+1)
		}
		old.Earlier, lost[who] = old.Earlier || found.Incomplete != unfinished, since
		next.Consumers = append(next.Consumers, old)
	}
	standing := func(c health.Consumer) float64 {
		if place := indexOf(before, ownerOf(c)); place >= 0 {
			return float64(c.Amount) * (1 + incumbency*float64(named-place))
		}
		return float64(c.Amount)
	}
	slices.SortStableFunc(next.Consumers, func(a, b health.Consumer) int { return cmp.Compare(standing(b), standing(a)) })
	e.usage, e.lost = &next, lost
}

// largestGain is the most that any consumer is known to have grown since the last scan.
func (e *evidence) largestGain(found *health.Usage) (gain int64) {
	if e.usage.Incomplete == unfinished {
		return 0
	}
	known := e.usage.Consumers
	var unlisted int64
	if len(known) >= listed {
		unlisted = known[len(known)-1].Amount
	}
	for _, c := range found.Consumers {
		before := unlisted
		if i := indexOf(known, ownerOf(c)); i >= 0 {
			before = known[i].Amount
		}
		gain = max(gain, c.Amount-before)
	}
	return gain
}

// isNews reports whether a scan in progress has found a large consumer that would take the lead.
func (e *evidence) isNews(partial *health.Usage) bool {
	if len(partial.Consumers) == 0 || !significant(partial.Consumers[0].Amount, partial) {
		return false
	}
	if e.usage == nil || len(e.usage.Consumers) == 0 {
		return true
	}
	leader, known := partial.Consumers[0], e.usage.Consumers[0]
	return ownerOf(leader) != ownerOf(known) && leader.Amount > known.Amount
}
