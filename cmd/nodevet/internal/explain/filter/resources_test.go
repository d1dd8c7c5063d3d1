package filter_test

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestResourcesAndPortsAreCountedAsTheSchedulerDoes(t *testing.T) {
	const port80 = "containers: [{name: c, ports: [{containerPort: 80, hostPort: 80, hostIP: 10.0.0.1}]}]"
	running := func(spec string) string { return fixture.Pod("other", "nodeName: w1, "+spec, "phase: Running") }
	for name, c := range map[string]struct {
		objects, allocatable, want string
	}{
		"exact fit":      {fixture.App(fixture.Requesting("cpu: 1")) + running(fixture.Requesting("cpu: 1")), "", ""},
		"one over":       {fixture.App(fixture.Requesting("cpu: 1001m")) + running(fixture.Requesting("cpu: 1")), "", "cpu"},
		"finished":       {fixture.App(fixture.Requesting("cpu: 2")) + fixture.Pod("other", "nodeName: w1, "+fixture.Requesting("cpu: 1"), "phase: Failed"), "", ""},
		"nominated":      {fixture.App(fixture.Requesting("cpu: 2")) + fixture.Pod("other", fixture.Requesting("cpu: 1"), "phase: Pending, nominatedNodeName: w1"), "", "cpu"},
		"init container": {fixture.App("initContainers: [{name: i, resources: {requests: {memory: 5Gi}}}]"), "", "memory"},
		"overhead":       {fixture.App(fixture.Requesting("cpu: 2") + ", overhead: {cpu: 1m}"), "", "cpu"},
		"absurd":         {fixture.App(fixture.Requesting("cpu: '1e30'")), "", "cpu"},
		"limit only":     {fixture.Template("Job", "containers: [{name: c, resources: {limits: {cpu: 3}}}]"), "", "cpu"},
		"slots":          {fixture.App("") + running(""), "pods: 1", "pods"},
		"host network":   {fixture.Template("Deployment", "hostNetwork: true, containers: [{name: c, ports: [{containerPort: 80}]}]") + running(port80), "", "80/TCP"},
		"other address":  {fixture.App(strings.Replace(port80, "10.0.0.1", "10.0.0.2", 1)) + running(port80), "", ""},
	} {
		var keys []string
		for _, blocker := range fixture.Ask(t, c.objects, fixture.Node{Name: "w1", Allocatable: c.allocatable}).Nodes[0].Blockers {
			keys = append(keys, blocker.Key)
		}
		if got := strings.Join(keys, " "); got != c.want {
			t.Errorf("%s: blocked by %q, want %q", name, got, c.want)
		}
	}
}
