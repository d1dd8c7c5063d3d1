package assess

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/agent/incident"
	"nodevet/agent/taints"
	"nodevet/probes/health"
)

// Rules is what the agent's config and checks fix, until the Node's labels select other overrides.
type Rules struct {
	// Checks are named by their index everywhere else.
	Checks []Check
	// WarnHold and RecoverHold are how long those changes must last before they are believed.
	WarnHold, RecoverHold    time.Duration
	Heartbeat, DescribeEvery time.Duration
	Taints                   taints.Catalogue
	Sources                  []*health.Source
	Unfit                    Unfit
	RunsAs                   string
	// Overrides names those that these rules follow from.
	Overrides []string

	// fed lists the conditions that checks feed: the table's, then the user's.
	fed []fedCondition
}

// Check is what assessing needs to know of a check.
type Check struct {
	ID       health.ID
	Area     health.Area
	Problems health.Problems
	// FailHold is how long the check must fail before it is believed.
	FailHold time.Duration
	// MaxAge is how long a result stays good.
	MaxAge time.Duration
	// Custom is zero for a check of nodevet's own.
	Custom health.Custom
}

func (c *Check) isCustom() bool { return c.Custom.Reason != "" }

type fedCondition struct {
	conditions.Entry
	// custom is zero for a condition of the table.
	custom health.Condition
}

func fedBy(checks []Check) []fedCondition {
	var fed []fedCondition
	for _, condition := range conditions.Table() {
		fed = append(fed, fedCondition{Entry: condition})
	}
	for _, check := range checks {
		custom := check.Custom.Condition
		if custom.Type != "" && !slices.ContainsFunc(fed, func(c fedCondition) bool { return c.Area == custom.Area() }) {
			fed = append(fed, fedCondition{conditions.Entry{Type: corev1.NodeConditionType(custom.Type), Area: custom.Area()}, custom})
		}
	}
	return fed
}

// follow takes new rules. A check that stays keeps what is believed of it, so that no condition flaps.
func (s *Snapshot) follow(rules Rules, now time.Time) {
	rules.fed = fedBy(rules.Checks)
	for _, held := range s.held {
		s.Events = append(s.Events, occurred(held.Occurrence, true))
	}
	before, found := s.checks, &s.Findings
	s.rules, s.checks, s.held = &rules, nil, nil
	for i := range rules.Checks {
		var d debouncer
		if j := slices.IndexFunc(before, func(d *debouncer) bool { return d.ID == rules.Checks[i].ID && d.Area == rules.Checks[i].Area }); j >= 0 {
			d, before = *before[j], slices.Delete(slices.Clone(before), j, j+1)
		}
		d.Check = &rules.Checks[i]
		s.checks = append(s.checks, &d)
	}
	for _, gone := range before {
		if !s.Recalled && !s.resumed { // It ran only because the Node's labels were not known yet.
			found.Incidents = slices.DeleteFunc(slices.Clone(found.Incidents), func(i health.Incident) bool { return i.Check == gone.ID })
		} else if gone.failing() {
			found.Incidents = incident.Ended(found.Incidents, health.Render(gone.settled.Result), now)
		}
	}
	s.Conditions = slices.DeleteFunc(slices.Clone(s.Conditions), func(c Condition) bool {
		return slices.Contains(found.CustomConditions, c.Type) && !s.feeds(c.Type)
	})
	found.Checkpoints = maps.Clone(found.Checkpoints)
	maps.DeleteFunc(found.Checkpoints, func(name, _ string) bool {
		return !slices.ContainsFunc(rules.Sources, func(source *health.Source) bool { return source.Name == name })
	})
	found.HeartbeatSeconds, found.RunsAs, found.Overrides = int(rules.Heartbeat.Seconds()), rules.RunsAs, rules.Overrides
}

func (s *Snapshot) feeds(kind corev1.NodeConditionType) bool {
	return slices.ContainsFunc(s.rules.fed, func(c fedCondition) bool { return c.Type == kind })
}

// listCustomConditions names the user's conditions in the annotation for as long as they are on the Node, so that one
// whose check is gone can be removed by this agent, the next, or `cleanup`.
func (s *Snapshot) listCustomConditions() {
	s.Retired = slices.DeleteFunc(slices.Clone(s.Findings.CustomConditions), func(kind corev1.NodeConditionType) bool {
		return s.feeds(kind) || s.Node == nil || findings.Condition(s.Node, kind) == nil
	})
	s.Findings.CustomConditions = slices.Clone(s.Retired)
	for _, condition := range s.rules.fed {
		if condition.custom.Type != "" {
			s.Findings.CustomConditions = append(s.Findings.CustomConditions, condition.Type)
		}
	}
}
