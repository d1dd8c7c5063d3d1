//go:build e2e && vm && linux

package preflight_test

import (
	"regexp"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

// TestOnAVM has one VM for all its parts, since a boot under emulation takes minutes.
func TestOnAVM(t *testing.T) {
	cluster := lab.Start(t)
	node := cluster.AddVM(t, "v1")
	node.Sh(t, "ln -s "+node.Install(t)+" /usr/local/bin/nodevet")

	t.Run("healthy", func(t *testing.T) {
		runPod(t, cluster)
		want(t, wantNoAlarm(t, node.Nodevet(t, "check", "-o", "json")), "cgroup.driver", health.Pass, "systemd")
		want(t, wantNoAlarm(t, node.Nodevet(t, "preflight", "-o", "json")), "join.state", health.Warn, "already joined")
		cluster.Kubectl(t, "delete", "pod", "proof")
	})
	t.Run("units", func(t *testing.T) { testUnits(t, node) })
	t.Run("service", func(t *testing.T) { testService(t, cluster, node) })
	t.Run("microk8s", func(t *testing.T) { testMicroK8s(t, node) })
	t.Run("faults", func(t *testing.T) { testFaults(t, node) })
}

var quotedCommand = regexp.MustCompile("`([^`]+)`")

// printedCommands returns the commands in a remedy as a script that agrees to any question.
func printedCommands(t *testing.T, remedy string) string {
	t.Helper()
	var script strings.Builder
	for _, match := range quotedCommand.FindAllStringSubmatch(remedy, -1) {
		script.WriteString("{ " + match[1] + "; } <<<y >&2\n")
	}
	if script.Len() == 0 {
		t.Fatalf("the remedy has no command: %s", remedy)
	}
	return script.String()
}
