package usage

import (
	"context"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
)

// Why amounts may be lower bounds.
const (
	outOfBudget  = "the scan reached its limit"
	outOfMemory  = "a longer scan would take memory that the node cannot spare"
	accessDenied = "access to some files was denied"
	unfinished   = "the scan has not finished"
)

// scan is one run of a search.
type scan struct {
	*Finder
	totals
	ctx      context.Context
	unit     health.Unit
	facts    health.Facts
	settings kubelet.Settings
	budget   *host.Budget
	interim  func(*health.Usage)

	// overlap is how much of the total is counted under two owners.
	overlap   int64
	gap       string
	oomKilled []string
}

// scanWithinHeadroom is scan with a limit on the kernel's memory.
func (f *Finder) scanWithinHeadroom(search search, facts health.Facts, budget host.Budget, interim func(*health.Usage)) *health.Usage {
	budget.CacheLimit = f.cacheLimit(f.Kubelet.Look(context.Background()).Settings)
	return f.scan(search, facts, budget, interim)
}

func (f *Finder) scan(search search, facts health.Facts, budget host.Budget, interim func(*health.Usage)) *health.Usage {
	ctx, cancel := context.WithTimeout(context.Background(), scanTimeout)
	defer cancel()
	run := &scan{
		Finder: f, totals: totals{accounts: map[owner]*health.Consumer{}},
		ctx: ctx, unit: search.unit, facts: facts, settings: f.Kubelet.Look(ctx).Settings, budget: &budget, interim: interim,
	}
	search.run(run)
	switch {
	case budget.Denied:
		return run.findings(accessDenied)
	case budget.OutOfCache:
		return run.findings(outOfMemory)
	case budget.Exceeded:
		return run.findings(outOfBudget)
	default:
		return run.findings(run.gap)
	}
}

func (s *scan) findings(incomplete string) *health.Usage {
	usage := &health.Usage{Unit: s.unit, Consumers: s.largest(), Others: s.total, Incomplete: incomplete, OOMKilled: s.oomKilled}
	for _, consumer := range usage.Consumers {
		usage.Others -= consumer.Amount
	}
	if signal := s.facts.Signal; signal != nil {
		usage.Unaccounted = max(0, signal.Capacity-signal.Available-s.total+s.overlap)
	}
	return usage
}
