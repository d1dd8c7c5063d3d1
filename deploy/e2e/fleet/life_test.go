//go:build e2e && linux

// Package fleet tests the chart, the alerts and the dashboard with real Helm, Prometheus and Alertmanager.
package fleet

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
)

// TestFromInstallToUninstall fills the disk of w1. On w2 the disk leaks and the kubelet dies for good.
func TestFromInstallToUninstall(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t)
	w1, w2 := cluster.AddNode(t, "w1"), cluster.AddNode(t, "w2")
	step := func(name string, run func(*testing.T)) {
		if !t.Run(name, run) {
			t.FailNow()
		}
	}
	cluster.Kubectl(t, "annotate", "nodes", "--all", "example.com/owner=sre")
	install(t, cluster, w1, w2)
	received := startAlertmanager(t, cluster)
	startPrometheus(t, cluster)
	startScraper(t, cluster)

	repair := w1.FillDisk(t)
	w2.Sh(t, "svc stop kubelet")
	// The size follows the clock, so that the leak is steady enough to forecast even on a busy machine.
	lab.Background(t, w2.Command("bash", "-c", "while sleep 1; ((SECONDS < 230)); do fallocate -l $((SECONDS * 3))M /var/lib/leak; done"))
	const page = "firing NodevetHostDiskProblem: Node w1 has a disk problem: nodefs.available is BelowEvictionThreshold"
	step("a full disk pages with node and cause", func(t *testing.T) { received.await(t, "w1", page) })
	t.Run("the account holds nothing else", func(t *testing.T) { accountHoldsNothingElse(t, cluster, w1) })
	t.Run("the policy confines the agent", func(t *testing.T) { policyConfinesTheAgent(t, cluster, w1) })
	t.Run("the process is confined", func(t *testing.T) { processIsConfined(t, w1) })
	step("a NotReady node is still scraped", func(t *testing.T) {
		awaitSeries(t, cluster, `nodevet_taint{node="w2",key="node.kubernetes.io/unreachable"}`)
		received.await(t, "w2", "firing NodevetHostKubeletProblem: Node w2 has a kubelet problem: kubelet.health is KubeletNotRunning")
	})
	step("an upgrade passes a dead node and flaps nothing", func(t *testing.T) { upgrade(t, cluster, w1) })
	awaitSeries(t, cluster, `ALERTS{node="w1",alertname="NodevetLowHeadroom",alertstate="firing"}`)

	repair()
	t.Run("inhibition leaves one page per fault", func(t *testing.T) { inhibitionLeavesOnePagePerFault(t, cluster, received) })
	t.Run("every dashboard query has a result", func(t *testing.T) { dashboardHasData(t, cluster) })
	step("the one page resolves", func(t *testing.T) {
		received.await(t, "w1", "resolved NodevetHostDiskProblem")
		if got := received.about("w1"); len(got) != 2 {
			t.Errorf("want one page and its resolution, got %q", got)
		}
	})
	step("uninstalling leaves the Nodes clean", func(t *testing.T) { uninstall(t, cluster, w1, w2) })
}

func helm(t *testing.T, cluster *lab.Lab, args ...string) {
	t.Helper()
	lab.Run(t, exec.Command("helm", append(args, "--kubeconfig", cluster.Kubeconfig, "--namespace", "nodevet")...)).OK(t)
}

func install(t *testing.T, cluster *lab.Lab, nodes ...*lab.Node) {
	t.Helper()
	cluster.LoadImage(t)
	cluster.Kubectl(t, "create", "namespace", "nodevet")
	cluster.Kubectl(t, "label", "namespace", "nodevet", "pod-security.kubernetes.io/enforce=privileged")
	helm(t, cluster, "install", "nodevet", chart, "--wait", "--set", "config.forecastHorizon=5m")
	for _, node := range nodes {
		for _, kind := range conditions.Types() {
			node.AwaitCondition(t, kind, corev1.ConditionFalse)
		}
	}
}

func upgrade(t *testing.T, cluster *lab.Lab, node *lab.Node) {
	t.Helper()
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue)
	// The full disk has evicted the witness, which changes one more condition a little later.
	node.AwaitCondition(t, conditions.PodNetwork, corev1.ConditionUnknown)
	before, old := transitions(node.Object(t)), node.AwaitAgent(t).UID
	helm(t, cluster, "upgrade", "nodevet", chart, "--reuse-values", "--set", "config.intervals.slow=4m")
	if limit := cluster.Kubectl(t, "get", "-n", "nodevet", "daemonset/nodevet", "-o", "jsonpath={.spec..maxUnavailable}"); limit != "2" {
		t.Errorf("maxUnavailable is %s, want one for the live node and one for the dead", limit)
	}
	lab.Eventually(t, lab.Timeout, func() error {
		if node.AwaitAgent(t).UID == old {
			return fmt.Errorf("a config change has not replaced pod %s", old)
		}
		return nil
	})
	lab.Consistently(t, 10*time.Second, func() error {
		if after := transitions(node.Object(t)); !slices.Equal(after, before) {
			return fmt.Errorf("the conditions went from %q to %q", before, after)
		}
		return nil
	})
}

// transitions lists our conditions, each with its status and the time at which it took it.
func transitions(node *corev1.Node) []string {
	var lines []string
	for _, kind := range conditions.Types() {
		if condition := findings.Condition(node, kind); condition != nil {
			lines = append(lines, fmt.Sprint(kind, "=", condition.Status, " since ", condition.LastTransitionTime))
		}
	}
	return lines
}

func dashboardHasData(t *testing.T, cluster *lab.Lab) {
	t.Helper()
	dashboard := decode[struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}](t, lab.ReadFile(t, "deploy/grafana/dashboard.json"))
	queries := 0
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			awaitSeries(t, cluster, strings.NewReplacer("$node", "w2", "$pool", ".*").Replace(target.Expr))
			queries++
		}
	}
	if queries == 0 {
		t.Error("the dashboard has no queries")
	}
}

// uninstall includes a node whose agent lives on, because its kubelet is not there to stop it.
func uninstall(t *testing.T, cluster *lab.Lab, nodes ...*lab.Node) {
	t.Helper()
	helm(t, cluster, "uninstall", "nodevet")
	lab.Consistently(t, 10*time.Second, func() error {
		for _, node := range nodes {
			object := node.Object(t)
			if _, annotated := object.Annotations[findings.Annotation]; annotated || len(transitions(object)) > 0 {
				return fmt.Errorf("%s keeps %q and the annotations %v", node.Name, transitions(object), object.Annotations)
			}
			if object.Annotations["example.com/owner"] != "sre" || findings.Condition(object, corev1.NodeReady) == nil {
				return fmt.Errorf("%s lost something of another writer's: %v", node.Name, object)
			}
		}
		return nil
	})
	if left := cluster.Kubectl(t, "get", "clusterroles,clusterrolebindings,serviceaccounts,jobs,priorityclasses", "--all-namespaces", "--selector", "app.kubernetes.io/name=nodevet", "-o", "name"); left != "" {
		t.Errorf("the release leaves behind:\n%s", left)
	}
}
