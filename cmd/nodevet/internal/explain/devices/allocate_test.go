package devices_test

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestAShortageSaysWhichCountFallsShort(t *testing.T) {
	const gpus = "{name: a, attributes: {numa: {int: 0}}}, {name: b, attributes: {numa: {int: 1}}}"
	cluster := func(devices, requests string) string {
		return fixture.Wide + fixture.App("resourceClaims: [{name: c, resourceClaimName: c}]") + fixture.Object("DeviceClass", "gpu", "spec: {}") +
			fixture.Object("ResourceSlice", "s", "spec: {driver: d.io, nodeName: w1, pool: {name: p, resourceSliceCount: 1}, devices: ["+devices+"]}") +
			fixture.Object("ResourceClaim", "c", "spec: {devices: {"+requests+"}}")
	}
	wants := func(more string) string {
		return "requests: [{name: r, exactly: {deviceClassName: gpu, " + more + "}}]"
	}
	selects := func(expression string) string {
		return wants(fmt.Sprintf("selectors: [{cel: {expression: 'device.attributes[\"d.io\"].%s'}}]", expression))
	}
	held := fixture.Object("ResourceClaim", "other", "status: {allocation: {devices: {results: [{driver: d.io, pool: p, device: a}]}}}")
	beta := cluster("{name: a, basic: {attributes: {numa: {int: 0}}}}", "requests: [{name: r, deviceClassName: gpu, count: 2}]")
	fixture.Check(t, map[string]fixture.Case{
		"arithmetic":   {cluster(gpus, selects("numa + 1 == 2")), plan.Fits, nil},
		"none match":   {cluster(gpus, selects("numa > 1")), plan.Blocked, []string{"2 devices of the DeviceClass gpu, of which 0 meet"}},
		"an error":     {cluster(gpus, selects("absent == 1")), plan.Undecided, []string{"no such key: absent"}},
		"held":         {cluster(gpus, wants("count: 2")) + held, plan.Blocked, []string{"1 of its 2 devices", "other has the rest"}},
		"a constraint": {cluster(gpus, wants("count: 2")+", constraints: [{matchAttribute: d.io/numa}]"), plan.Blocked, []string{"no set that serves them all"}},
		"tainted":      {cluster("{name: a, taints: [{key: hot, effect: NoSchedule}]}", wants("")), plan.Blocked, []string{"not tainted"}},
		"v1beta1":      {strings.ReplaceAll(beta, "{kind: Resource", "{apiVersion: resource.k8s.io/v1beta1, kind: Resource"), plan.Blocked, []string{"has 1 device", "asks for 2"}},
	}, fixture.Node{Name: "w1"})
}
