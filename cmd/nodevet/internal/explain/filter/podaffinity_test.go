package filter_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestAPodGoesOnlyNearThoseThatItNeeds(t *testing.T) {
	checkPlacements(t, map[string]placement{
		"same host":             {fixture.App(rule("podAffinity", "web", byHost, "")) + web("a1", ""), "a2:podAffinity b1:podAffinity"},
		"same zone":             {fixture.App(rule("podAffinity", "web", byZone, "")) + web("a1", ""), "b1:podAffinity"},
		"the first of its kind": {labelled(fixture.App(rule("podAffinity", "db", byZone, "")), "app: db") + web("a1", ""), ""},
		"another namespace":     {fixture.App(rule("podAffinity", "web", byZone, "namespaces: [shop]")) + web("a1", ""), "a1:podAffinity a2:podAffinity b1:podAffinity"},
		"no such topology":      {fixture.App(rule("podAffinity", "web", "rack", "")) + web("a1", ""), "a1:podAffinity a2:podAffinity b1:podAffinity"},
	})
}
