package agent

import (
	"time"

	"nodevet/agent/assess"
	"nodevet/agent/config"
	"nodevet/agent/kube"
	"nodevet/agent/suite"
	"nodevet/probes/health"
)

// plan is the checks for the overrides that apply, and how they are run and judged.
type plan struct {
	suite    *suite.Suite
	schedule *schedule
	rules    assess.Rules
}

func newPlan(checks *suite.Suite, c *config.Config, epoch time.Time) *plan {
	p := &plan{suite: checks, schedule: newSchedule(checks.Checks, c, checks.Host.Edits), rules: rulesFor(checks.Checks, c)}
	p.schedule.epoch, p.rules.Overrides = epoch, checks.Header.Overrides
	return p
}

func rulesFor(all []health.Check, c *config.Config) assess.Rules {
	const missedRuns = 3
	rules := assess.Rules{
		WarnHold: c.Holds.Warn.Duration, RecoverHold: c.Holds.Recover.Duration, DescribeEvery: describeEvery(c.Intervals),
		Heartbeat: c.Intervals.Heartbeat.Duration, Taints: c.Taints, Sources: health.SourcesOf(all), Unfit: assess.Unfit(c.Unfit),
	}
	if rules.RunsAs = "service"; kube.InPod() {
		rules.RunsAs = "pod"
	}
	for i := range all {
		p := &all[i]
		check := assess.Check{ID: p.ID, Area: p.Area, Problems: p.Problems, FailHold: failHold(p, c.Holds), MaxAge: missedRuns * (interval(p, c.Intervals) + p.Deadline())}
		if p.Custom != nil && !p.Foreign() { // A user's condition is not put on the nodes of the other operating system.
			check.Custom = *p.Custom
		}
		rules.Checks = append(rules.Checks, check)
	}
	return rules
}

// failHold gives a daemon the time to restart. A setting gets less, so that it is known before the kubelet it stops.
func failHold(p *health.Check, holds config.Holds) time.Duration {
	switch {
	case p.Custom != nil && p.Custom.FailHold != nil:
		return *p.Custom.FailHold
	case p.Area == health.Kubelet, p.Area == health.Runtime, p.Custom != nil && p.Custom.Mirrors != "":
		return holds.Daemon.Duration
	default:
		return holds.Fail.Duration
	}
}
