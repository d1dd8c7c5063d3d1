package usage

import (
	"context"

	"nodevet/probes"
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
	Sources
	totals
	ctx      context.Context
	unit     probes.Unit
	facts    probes.Facts
	settings kubelet.Settings
	budget   *host.Budget
	interim  func(*probes.Usage)

	// overlap is how much of the total is counted under two owners.
	overlap   int64
	gap       string
	oomKilled []string
}

// scanWithinHeadroom is scan with a limit on the kernel's memory.
func (s Sources) scanWithinHeadroom(search search, facts probes.Facts, budget host.Budget, interim func(*probes.Usage)) *probes.Usage {
	budget.CacheLimit = s.cacheLimit(s.Kubelet.Look(context.Background()).Settings)
	return s.scan(search, facts, budget, interim)
}

func (s Sources) scan(search search, facts probes.Facts, budget host.Budget, interim func(*probes.Usage)) *probes.Usage {
	ctx, cancel := context.WithTimeout(context.Background(), scanPatience)
	defer cancel()
	run := &scan{
		Sources: s, totals: totals{accounts: map[owner]*probes.Consumer{}},
		ctx: ctx, unit: search.unit, facts: facts, settings: s.Kubelet.Look(ctx).Settings, budget: &budget, interim: interim,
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

func (s *scan) findings(incomplete string) *probes.Usage {
	usage := &probes.Usage{Unit: s.unit, Consumers: s.largest(), Others: s.total, Incomplete: incomplete, OOMKilled: s.oomKilled}
	for _, consumer := range usage.Consumers {
		usage.Others -= consumer.Amount
	}
	if signal := s.facts.Signal; signal != nil {
		usage.Unaccounted = max(0, signal.Capacity-signal.Available-s.total+s.overlap)
	}
	return usage
}
