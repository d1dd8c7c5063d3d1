package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

// threeNodes are a1 and a2 in zone a, and b1 in zone b.
func threeNodes() (nodes []fixture.Node) {
	for _, name := range []string{"a1", "a2", "b1"} {
		nodes = append(nodes, fixture.Node{Name: name, Labels: fmt.Sprintf("kubernetes.io/hostname: %s, topology.kubernetes.io/zone: %c, rank: '%c'", name, name[0], name[1])})
	}
	return nodes
}

// placement is some objects, and for each of threeNodes that refuses app, its name and the kind of its first reason.
type placement = struct{ objects, refused string }

func checkPlacements(t *testing.T, cases map[string]placement) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var refused []string
			for _, node := range fixture.Ask(t, fixture.Wide+c.objects, threeNodes()...).Nodes {
				if len(node.Blockers) > 0 {
					refused = append(refused, node.Name+":"+string(node.Blockers[0].Kind))
				}
			}
			if got := strings.Join(refused, " "); got != c.refused {
				t.Errorf("refused by %q, want %q", got, c.refused)
			}
		})
	}
}

func labelled(pod, labels string) string {
	return strings.Replace(pod, "namespace: default", "namespace: default, labels: {"+labels+"}", 1)
}

// web is a running pod with the label app=web.
func web(node, spec string) string {
	return labelled(fixture.Pod("web-"+node, "nodeName: "+node+", "+spec, "phase: Running"), "app: web")
}

// rule is a required podAffinity or podAntiAffinity towards the pods of an app.
func rule(kind, app, topology, more string) string {
	return fmt.Sprintf("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: %s}}, topologyKey: %s, %s}]}}", kind, app, topology, more)
}

const (
	byHost = "kubernetes.io/hostname"
	byZone = "topology.kubernetes.io/zone"
)
