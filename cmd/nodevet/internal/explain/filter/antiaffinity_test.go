package filter_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestAntiAffinityWorksInBothDirections(t *testing.T) {
	checkPlacements(t, map[string]placement{
		"its own, by host": {fixture.App(rule("podAntiAffinity", "web", byHost, "")) + web("a1", ""), "a1:podAntiAffinity"},
		"its own, by zone": {fixture.App(rule("podAntiAffinity", "web", byZone, "")) + web("a1", ""), "a1:podAntiAffinity a2:podAntiAffinity"},
		"no such topology": {fixture.App(rule("podAntiAffinity", "web", "rack", "")) + web("a1", ""), ""},
		"another pod's":    {labelled(fixture.App(""), "app: db") + web("b1", rule("podAntiAffinity", "db", byZone, "")), "b1:existingAntiAffinity"},
		"about others":     {labelled(fixture.App(""), "app: api") + web("b1", rule("podAntiAffinity", "db", byZone, "")), ""},
	})
}
