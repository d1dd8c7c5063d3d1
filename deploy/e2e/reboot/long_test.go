//go:build e2e && long && linux

package reboot_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

// These need `lab.sh install-kubelets` and `lab.sh install-runtimes`.

func stoppedNode(t *testing.T) *lab.Node {
	t.Helper()
	node := lab.Start(t).AddNode(t, "w1")
	node.Install(t)
	node.Sh(t, "svc stop kubelet")
	return node
}

func TestLongEveryKubeletAgrees(t *testing.T) {
	node, cases := stoppedNode(t), readCases(t, kubeletCases)
	t.Run("1.34", func(t *testing.T) { kubeletOracle(t, node, "k8s", 34).agrees(t, node, cases) })
	for i, minor := range []uint{33, 32, 31, 30, 29, 25, 24, 23, 22, 21, 20, 18} {
		t.Run(fmt.Sprintf("1.%d", minor), func(t *testing.T) {
			o := kubeletOracle(t, node, fmt.Sprintf("kubelet-1.%d", minor), minor)
			knowsNames(t, node, o, minor)
			o.agrees(t, node, every(14, i, cases))
		})
	}
}

// TestLongEveryKeyIsMutated gives each key a senseless value of its own type, whether or not nodevet has a rule for it.
func TestLongEveryKeyIsMutated(t *testing.T) {
	values := map[string]string{"int": "-2", "float": "-2", "duration": "-1s", "text": "nonsense", "list": "[nonsense]", "map": "{nonsense: nonsense}"}
	var cases []startCase
	for line := range strings.Lines(lab.ReadFile(t, "probes/kubelet/schema/keys.txt")) {
		// Without its resolvConf the kubelet starts, but no pod does.
		if fields := strings.Fields(line); len(fields) > 2 && fields[0] != "resolvConf" && values[fields[1]] != "" && !strings.ContainsAny(fields[0], "#.") {
			config := fields[0] + ": " + values[fields[1]]
			cases = append(cases, startCase{Name: config, Config: config})
		}
	}
	node := stoppedNode(t)
	missed := kubeletOracle(t, node, "k8s", 34).compare(t, node, cases)
	t.Log("missed:\n" + strings.Join(missed, "\n"))
	if len(missed) > len(cases)/10 {
		t.Errorf("%d of %d were missed", len(missed), len(cases))
	}
}

func TestLongEveryRuntimeAgrees(t *testing.T) {
	node := stoppedNode(t)
	t.Run("docker", func(t *testing.T) { testDocker(t, node, readCases(t, dockerCases)) })
	node.Sh(t, "svc stop containerd")
	for _, root := range []string{"/", filepath.Join(lab.Tools(), "containerd-trixie"), filepath.Join(lab.Tools(), "containerd-sid")} {
		t.Run(filepath.Base(root), func(t *testing.T) {
			containerdOracle(filepath.Join(root, "usr/bin/containerd")).agrees(t, node, readCases(t, containerdCases))
		})
	}
}
