//go:build e2e && runtimes && linux

package agent

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// TestRuntimes repeats the faults that concern the runtime on newer builds of containerd, with kube-proxy running.
func TestRuntimes(t *testing.T) {
	l := lab.Start(t)
	nodes := map[string]*lab.Node{
		"containerd://1.7": l.AddNode(t, "trixie", "CONTAINERD=trixie"),
		"containerd://2.":  l.AddNode(t, "sid", "CONTAINERD=sid"),
	}
	l.Kubectl(t, "create", "clusterrolebinding", "proxy", "--clusterrole=system:node-proxier", "--group=system:nodes")
	l.DeployAgent(t)
	subtests := map[string]func(*testing.T){}
	for want, node := range nodes {
		subtests[node.Name] = func(t *testing.T) {
			if got := node.Object(t).Status.NodeInfo.ContainerRuntimeVersion; !strings.HasPrefix(got, want) {
				t.Fatalf("the node runs %s", got)
			}
			startKubeProxy(t, node)
			awaitHealthy(t, node)
			t.Log(node.Nodevet(t, "check").Stdout)
			t.Run("figures agree with the kubelet", func(t *testing.T) { testFiguresAgree(t, l, node) })
			for _, lane := range faults {
				for _, f := range lane {
					if f.condition == rig.RuntimeProblem || f.condition == rig.DiskProblem {
						t.Run(f.name, func(t *testing.T) { f.test(t, l, node) })
					}
				}
			}
		}
	}
	rig.SideBySide(t, subtests)
}

func startKubeProxy(t *testing.T, node *lab.Node) {
	t.Helper()
	// The conntrack settings belong to the whole machine, so a lab node leaves them alone.
	lab.Background(t, node.Command("kube-proxy", "--kubeconfig=/lab/kubelet.kubeconfig", "--conntrack-max-per-core=0",
		"--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0"))
	lab.Eventually(t, lab.Timeout, func() error {
		if rules := node.Exec(t, "iptables-save"); !strings.Contains(rules.Stdout, "default/kubernetes") {
			return fmt.Errorf("kube-proxy has written no rule for the API server: %s", rules)
		}
		return nil
	})
}
