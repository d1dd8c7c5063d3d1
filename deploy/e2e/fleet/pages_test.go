//go:build e2e && linux

package fleet

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// TestPagesNeverStaySilent has an eviction loop on w1, which is then cut off, and two faults in turn on w2.
func TestPagesNeverStaySilent(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t)
	w1, w2 := cluster.AddNode(t, "w1"), cluster.AddNode(t, "w2")
	cluster.Kubectl(t, "label", "nodes", "--all", "karpenter.sh/nodepool=web")
	cluster.LoadImage(t)
	cluster.Apply(t, render(t, "--set", "config.holds.recover=1s").OK(t))
	w1.AwaitAgent(t)
	w2.AwaitAgent(t)
	received := startAlertmanager(t, cluster)
	startPrometheus(t, cluster)
	startScraper(t, cluster)
	awaitSeries(t, cluster, `nodevet_condition{node="w1",pool="web"}`)
	rig.SideBySide(t, map[string]func(*testing.T){
		"an eviction loop pages, and so does a lost node": func(t *testing.T) {
			cluster.Apply(t, rig.DiskHog("w1"))
			received.await(t, "w1", "firing NodevetRecurringProblem: Node w1 keeps failing: HostDiskProblem")
			w1.Sh(t, "ip link set eth0 down")
			received.await(t, "w1", "firing NodevetNodeDown")
			t.Log(strings.Join(received.about("w1"), "\n"))
		},
		"a silenced disk hides no dead kubelet": func(t *testing.T) {
			w2.FillDisk(t)
			received.await(t, "w2", "firing NodevetHostDiskProblem")
			silence(t, cluster, "w2", "NodevetHostDiskProblem")
			raise(t, cluster, "w2", []string{"KubeNodeNotReady"})
			received.await(t, "w2", "firing KubeNodeNotReady")
			w2.Stop(t, lab.Kubelet)
			received.await(t, "w2", "firing NodevetHostKubeletProblem")
			t.Log(strings.Join(received.about("w2"), "\n"))
		},
	})
	received.mu.Lock()
	defer received.mu.Unlock()
	if i := slices.IndexFunc(received.alerts, func(a alert) bool {
		return a.Labels["severity"] == "none" || a.Labels["severity"] == "critical" && a.Labels["pool"] != "web"
	}); i >= 0 {
		t.Errorf("this should not have notified, or lacks its pool: %v", received.alerts[i])
	}
}

func silence(t *testing.T, cluster *lab.Lab, node, name string) {
	t.Helper()
	body := fmt.Sprintf(`{"createdBy": "test", "comment": "known", "startsAt": %q, "endsAt": %q, "matchers": [
		{"name": "node", "value": %q, "isRegex": false}, {"name": "alertname", "value": %q, "isRegex": false}]}`,
		time.Now().Format(time.RFC3339), time.Now().Add(time.Hour).Format(time.RFC3339), node, name)
	response, err := cluster.Client().Post("http://"+alertmanagerAddress+"/api/v2/silences", "application/json", strings.NewReader(body))
	lab.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("Alertmanager answered %s", response.Status)
	}
}

func TestTheChartChangesAlerts(t *testing.T) {
	type rule struct {
		Alert, For          string
		Labels, Annotations map[string]string
	}
	manifest := render(t, "--set", everything+",podMonitor.poolLabel=example.com/pool", "--set-json", `prometheusRule={"enabled": true,
		"alertLabels": {"team": "sre"}, "runbookURL": "https://example.com/runbooks", "alerts": {"NodevetCordonForgotten": {"enabled": false},
		"NodevetHostDiskProblem": {"severity": "warning", "for": "10m", "labels": {"team": "storage"}}}}`).OK(t)
	rules := map[string]string{}
	for _, group := range object[struct {
		Spec struct{ Groups []struct{ Rules []rule } }
	}](t, manifest, "PrometheusRule", "nodevet").Spec.Groups {
		for _, r := range group.Rules {
			rules[r.Alert] = fmt.Sprint(r.For, " ", r.Labels, " ", r.Annotations["runbook_url"])
		}
	}
	for name, want := range map[string]string{
		"NodevetHostDiskProblem": "10m map[severity:warning team:storage] https://example.com/runbooks#nodevethostdiskproblem",
		"NodevetHostPIDProblem":  "2m map[severity:critical team:sre] https://example.com/runbooks#nodevethostpidproblem",
		"NodevetCordonForgotten": "",
	} {
		if rules[name] != want {
			t.Errorf("%s is %q, want %q", name, rules[name], want)
		}
	}
	if !strings.Contains(manifest, "__meta_kubernetes_node_label_example_com_pool") {
		t.Error("the PodMonitor does not copy the pool's label")
	}
	if result := render(t, "--set", everything+",prometheusRule.alerts.NodevetDisk.enabled=false"); !strings.Contains(result.Stderr, "there is no alert NodevetDisk") {
		t.Errorf("an unknown alert was not refused: %s", result)
	}
}
