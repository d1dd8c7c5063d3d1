package filter_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestSpreadCountsTheMatchingPodsOfEachDomain(t *testing.T) {
	spread := func(constraint, more string) string {
		return labelled(fixture.App("topologySpreadConstraints: [{<<: {maxSkew: 1, topologyKey: "+byZone+", whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}, "+constraint+"}], "+more), "app: web")
	}
	const onlyA = "nodeSelector: {" + byZone + ": a}"
	checkPlacements(t, map[string]placement{
		"uneven":                        {spread("", "") + web("a1", ""), "a1:topologySpread a2:topologySpread"},
		"even":                          {spread("", "") + web("a1", "") + web("b1", ""), ""},
		"within maxSkew":                {spread("maxSkew: 2", "") + web("a1", ""), ""},
		"only a wish":                   {spread("whenUnsatisfiable: ScheduleAnyway", "") + web("a1", ""), ""},
		"too few domains":               {spread("minDomains: 3", "") + web("a1", "") + web("b1", ""), "a1:topologySpread a2:topologySpread b1:topologySpread"},
		"unselected zones do not count": {spread("", onlyA) + web("a1", ""), "b1:nodeSelector"},
		"unless it says so":             {spread("nodeAffinityPolicy: Ignore", onlyA) + web("a1", ""), "a1:topologySpread a2:topologySpread b1:nodeSelector"},
	})
}
