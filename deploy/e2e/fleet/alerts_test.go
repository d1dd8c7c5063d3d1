//go:build e2e && linux

package fleet

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

func TestRulesPassTheirPromtoolCases(t *testing.T) {
	lab.Run(t, exec.Command("promtool", "test", "rules", lab.RepoPath("deploy/prometheus/rules_test.yaml"))).OK(t)
}

// inhibitionLeavesOnePagePerFault raises whole cascades of alerts, each on a made-up node of its own.
func inhibitionLeavesOnePagePerFault(t *testing.T, cluster *lab.Lab, received *pager) {
	t.Helper()
	// An alert is written NAME or NAME/SIGNAL.
	cases := map[string]struct{ paged, hidden []string }{
		"memory-cascade": {[]string{"NodevetHostMemoryProblem"}, []string{
			"NodevetHostRuntimeProblem", "NodevetHostKubeletProblem", "NodevetSystemTainted", "NodevetAgentBlind",
			"NodevetLowHeadroom/allocatableMemory.available", "NodevetEvictionForecast/memory.available", "KubeNodeNotReady",
		}},
		"pid-cascade":     {[]string{"NodevetHostPIDProblem"}, []string{"NodevetHostKubeletProblem", "NodevetLowHeadroom/pid.available"}},
		"runtime-cascade": {[]string{"NodevetHostRuntimeProblem"}, []string{"NodevetHostKubeletProblem", "NodevetFaultTaintStays"}},
		"expired":         {[]string{"NodevetHostKubeletProblem"}, []string{"NodevetKubeletCertificateExpiring", "NodevetAgentCannotPublish"}},
		"leak":            {[]string{"NodevetEvictionForecast/nodefs.available"}, []string{"NodevetLowHeadroom/nodefs.available"}},
		"old-taint":       {[]string{"NodevetFaultTaintStays"}, []string{"NodevetSystemTainted"}},
		"two-faults":      {[]string{"NodevetHostDiskProblem", "NodevetLowHeadroom/memory.available"}, []string{"NodevetLowHeadroom/imagefs.inodesFree"}},
		"bystander":       {[]string{"NodevetAgentDown"}, nil},
	}
	for node, c := range cases {
		raise(t, cluster, node, append(c.paged, c.hidden...))
	}
	for node, c := range cases {
		for _, name := range c.paged {
			name, _, _ = strings.Cut(name, "/")
			received.await(t, node, "firing "+name)
		}
	}
	// Once an alert raised later has arrived, so has everything that was going to.
	raise(t, cluster, "last", []string{"Marker"})
	received.await(t, "last", "firing Marker")
	for node, c := range cases {
		if got := received.about(node); len(got) != len(c.paged) {
			t.Errorf("%s paged %q, want only %q", node, got, c.paged)
		}
	}
}

func raise(t *testing.T, cluster *lab.Lab, node string, names []string) {
	t.Helper()
	var alerts []map[string]map[string]string
	for _, name := range names {
		name, signal, _ := strings.Cut(name, "/")
		alerts = append(alerts, map[string]map[string]string{"labels": {"alertname": name, "node": node, "signal": signal}})
	}
	body, err := json.Marshal(alerts)
	if err != nil {
		t.Fatal(err)
	}
	response, err := cluster.Client().Post("http://"+alertmanagerAddress+"/api/v2/alerts", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("Alertmanager answered %s", response.Status)
	}
}
