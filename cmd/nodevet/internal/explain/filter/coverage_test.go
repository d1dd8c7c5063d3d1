package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestWhatWasNotCollectedIsNotTakenForAbsent(t *testing.T) {
	refused := func(name, cpu, message string) string {
		return fixture.Pod(name, fixture.Requesting("cpu: "+cpu), fmt.Sprintf(fixture.Refused, message))
	}
	other := fixture.Pod("other", "nodeName: w1", "phase: Running")
	manifest := fixture.Template("Deployment", fixture.Requesting("cpu: 1"))
	overQuota := fixture.Object("Deployment", "feed", "status: {conditions: [{type: ReplicaFailure, status: 'True', message: 'exceeded quota: budget, requested: cpu=1'}]}")
	fixture.Check(t, map[string]fixture.Case{
		"other pods fill the node":  {refused("app", "1", "0/1 nodes are available: 1 Insufficient cpu.") + other, plan.Blocked, []string{"a lack of CPU", "other namespaces", "!extender"}},
		"and so for a new workload": {manifest + refused("old", "1", "0/1 nodes are available: 1 Insufficient cpu.") + other, plan.Undecided, []string{"too little for default/old"}},
		"a refusal that adds up":    {manifest + refused("old", "3", "0/1 nodes are available: 1 Insufficient cpu.") + other, plan.Fits, nil},
		"one namespace by -n":       {strings.ReplaceAll(other, "default", "shop") + manifest, plan.Undecided, []string{"other namespaces than shop"}},
		"a quota":                   {manifest + overQuota, plan.Undecided, []string{"ResourceQuota budget", "resourcequotas"}},
	}, fixture.Node{Name: "w1"})
	const fiveNodes = "0/5 nodes are available: 1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }, 4 "
	fixture.Check(t, map[string]fixture.Case{
		"the others are full":   {refused("app", "1", fiveNodes+"Insufficient memory."), plan.Blocked, []string{"lack of memory", "1 of the 5 nodes", fixture.NoUntainting, fixture.NoToleration}},
		"the others are unwell": {refused("app", "1", fiveNodes+"node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }."), plan.Blocked, []string{"do not tolerate", "!Tolerate"}},
	}, fixture.Node{Name: "cp", Taints: "node-role.kubernetes.io/control-plane"})
}
