package filter_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestANodeMustMeetTheSelectorAndOneTerm(t *testing.T) {
	terms := func(list string) string {
		return fixture.App("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + list + "]}}}")
	}
	const inB, second = "{key: " + byZone + ", operator: In, values: [b]}", "{key: rank, operator: Gt, values: ['1']}"
	checkPlacements(t, map[string]placement{
		"selector":               {fixture.App("nodeSelector: {" + byZone + ": a}"), "b1:nodeSelector"},
		"terms are alternatives": {terms("{matchExpressions: [" + inB + "]}, {matchExpressions: [" + second + "]}"), "a1:nodeAffinity"},
		"expressions add up":     {terms("{matchExpressions: [" + inB + ", " + second + "]}"), "a1:nodeAffinity a2:nodeAffinity b1:nodeAffinity"},
		"NotIn a missing label":  {terms("{matchExpressions: [{key: disk, operator: NotIn, values: [hdd]}]}"), ""},
		"by name":                {terms("{matchFields: [{key: metadata.name, operator: In, values: [a2]}]}"), "a1:nodeAffinity b1:nodeAffinity"},
		"an empty term":          {terms("{}"), "a1:nodeAffinity a2:nodeAffinity b1:nodeAffinity"},
		"nodeName":               {fixture.Template("Job", "nodeName: a1"), "a2:nodeName b1:nodeName"},
	})
}
