//go:build e2e && linux

package preflight_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

func readTable[T any](t *testing.T, path string) []T {
	t.Helper()
	var cases []T
	table, err := os.ReadFile(lab.RepoPath(path))
	lab.Must(t, cmp.Or(err, yaml.UnmarshalStrict(table, &cases)))
	return cases
}

// configCase is an entry of the table that the kubelet package's unit tests use.
type configCase struct {
	Name, Config, DropIn, RawDropIn, Flags, Mistake, Hard string
	File                                                  *string
}

// startCase starts a kubelet, and prints whether it exited or got past its start-up checks.
const startCase = `set -f; kubelet --kubeconfig=/lab/kubelet.kubeconfig --config=/lab/case.yaml --config-dir=/lab/case.d $(cat /lab/flags) >/lab/case.log 2>&1 </dev/null &
echo $! >/run/kubelet.pid
while [ -n "$(jobs -r)" ]; do
  if grep -q 'Starting kubelet main sync loop' /lab/case.log; then echo started; exit; fi
  sleep 0.05
done
echo "exited: $(grep -m1 -E 'command failed|Failed|^Error' /lab/case.log)"`

func TestARealKubeletAgreesOnItsConfig(t *testing.T) {
	const header = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	cluster := lab.Start(t)
	node := cluster.AddNode(t, "w1")
	write := func(name, content string) {
		lab.Must(t, os.WriteFile(filepath.Join(node.Dir, name), []byte(content), 0o600))
	}

	t.Run("a file that is newer than the kubelet is unproven", func(t *testing.T) {
		memory := func() health.Report {
			return reportOf(t, node.Nodevet(t, "check", "--only", "memory.available", "-o", "json"))
		}
		if got := want(t, memory(), health.MemoryAvailable, health.Pass, "200 MiB"); strings.Contains(got.Message, "unproven") {
			t.Error(got.Message)
		}
		node.Sh(t, "sleep 2; sed -i s/200Mi/9Gi/ /lab/kubelet.yaml")
		want(t, memory(), health.MemoryAvailable, health.Fail, "9 GiB", "unproven, since /lab/kubelet.yaml changed after the kubelet started")
	})

	working := node.Sh(t, "svc stop kubelet; mkdir /lab/case.d; grep -v evictionHard /lab/kubelet.yaml")
	for _, c := range readTable[configCase](t, "probes/kubelet/testdata/configs.yaml") {
		t.Run(c.Name, func(t *testing.T) {
			write("case.yaml", *cmp.Or(c.File, new(working+c.Config)))
			write("case.d/10.conf", cmp.Or(c.RawDropIn, header+c.DropIn))
			write("flags", c.Flags)
			outcome := strings.TrimSpace(node.Sh(t, startCase))
			t.Logf("%.250s", outcome)
			if outcome == "started" {
				defer node.Sh(t, "svc stop kubelet")
			}
			if stops := c.Mistake != ""; stops == (outcome == "started") {
				t.Fatalf("the kubelet %s", outcome)
			} else if !stops {
				wantThresholds(t, cluster, c.Hard)
			}
		})
	}
}

func wantThresholds(t *testing.T, cluster *lab.Lab, want string) {
	t.Helper()
	var configz struct {
		Config struct {
			Hard map[string]string `json:"evictionHard"`
		} `json:"kubeletconfig"`
	}
	lab.Eventually(t, lab.Timeout, func() error {
		result := cluster.TryKubectl(t, "", "get", "--raw", "/api/v1/nodes/w1/proxy/configz")
		return cmp.Or(result.Err(), yaml.Unmarshal([]byte(result.Stdout), &configz))
	})
	var got []string
	for _, signal := range slices.Sorted(maps.Keys(configz.Config.Hard)) {
		got = append(got, fmt.Sprintf("%s<%s", signal, configz.Config.Hard[signal]))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the kubelet's thresholds are %q, want %q", got, want)
	}
}
