package filter_test

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestTaintAdviceKnowsWhoseTaintItIs(t *testing.T) {
	cilium := strings.Replace(fixture.Template("DaemonSet", ""), "name: app", "name: app-cilium", 1)
	fixture.Reads(t, fixture.AskAbout(t, "app-cilium", cilium, fixture.Node{Name: "w1", Taints: "node.cilium.io/agent-not-ready"}), "key: node.cilium.io/agent-not-ready", "what lifts it")
	for _, taint := range []string{"ignore-taint.cluster-autoscaler.kubernetes.io/gpu-driver", "NodeWithImpairedVolumes"} {
		fixture.Reads(t, fixture.Ask(t, fixture.App("tolerations: [{key: '*', operator: Exists}]"), fixture.Node{Name: "w1", Taints: taint}), fixture.NoToleration, fixture.NoUntainting)
	}
	fixture.Reads(t, fixture.Ask(t, fixture.App("tolerations: [{key: any, operator: Exists}]"), fixture.Node{Name: "w1", Taints: "team=a"}), `"any", which is no wildcard`)
	fixture.Reads(t, fixture.Ask(t, fixture.App(""), fixture.Node{Name: "w1", Taints: "team=a", Labels: "cloud.google.com/gke-nodepool: blue"}), "GKE node pool blue", fixture.NoUntainting)
}
