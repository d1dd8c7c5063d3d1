//go:build e2e && linux

package fleet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
)

func TestUpgradeFromTheLastReleaseAndBack(t *testing.T) {
	t.Parallel()
	const ownCheck = `
  checks: [{id: site.filler, condition: SiteProblem, remedy: delete it, interval: 2s, file: {path: /var/lib/filler, absent: true}}]
  overrides: [{name: linux, selector: kubernetes.io/os=linux, settings: {forecastHorizon: 2h}}]`
	upgradeAndRollBack(t, lab.Released(t, lab.LastRelease), ownCheck, "NodevetHostDiskProblem", "NodevetCustomCondition")
}

// upgradeAndRollBack changes versions twice while a disk is full. The release adds config to that of its manual, and raises alerts.
func upgradeAndRollBack(t *testing.T, release lab.Release, config string, alerts ...string) {
	t.Helper()
	cluster := lab.Start(t)
	node := cluster.AddNode(t, "w1")
	cluster.LoadImage(t)
	cluster.LoadRelease(t, release)
	cluster.Kubectl(t, "create", "namespace", "nodevet")
	// The long hold keeps a daemon that a busy machine has delayed from changing a condition.
	helm(t, cluster, "install", "nodevet", filepath.Join(release.Dir, "deploy/chart"), "--wait", "--set-string", "image.tag="+release.Commit,
		"--values", write(t, cluster, "documented.json", `{"config": `+documentedConfig(t, release.Dir)+"}"),
		"--values", write(t, cluster, "values.yaml", "config:\n  skip: [imagefs.inodesFree]\n  holds: {daemon: 1m}"+config))
	received := startAlertmanager(t, cluster)
	startPrometheus(t, cluster)
	startScraper(t, cluster)
	repair := node.FillDisk(t)
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue, "/var/lib/filler")
	for _, name := range alerts {
		received.await(t, "w1", "firing "+name)
	}
	stored, released, events := memory(t, node), transitions(node.Object(t)), warningCount(t, cluster)
	t.Logf("the release stored:\n%s", strings.Join(stored, "\n"))

	undisturbed := func() error {
		if now := memory(t, node); slices.ContainsFunc(stored, func(line string) bool { return !slices.Contains(now, line) }) {
			return fmt.Errorf("the Node went from %q to %q", stored, now)
		}
		if pages, now := slices.DeleteFunc(received.about("w1"), comesFromLoad), warningCount(t, cluster); len(pages) != len(alerts) || now != events {
			return fmt.Errorf("the Warnings went from %d to %d, and the pages are %q", events, now, pages)
		}
		return nil
	}
	// runs waits for a version's agent, and has the other version's binary read what it writes.
	runs := func(version, reader string) {
		lab.Eventually(t, lab.Timeout, func() error {
			lab.Must(t, undisturbed())
			return writesWithTheConfig(node, version)
		})
		lab.Eventually(t, lab.Timeout, func() error {
			explained := lab.Run(t, exec.Command(reader, "explain", "node", "w1", "--kubeconfig", cluster.Kubeconfig))
			if !strings.Contains(explained.Stdout, "/var/lib/filler") {
				return fmt.Errorf("the annotation of %s was not understood: %s", version, explained)
			}
			return nil
		})
	}
	runs(release.Commit, lab.Binary(t))

	stale := lab.Run(t, exec.Command("helm", "upgrade", "nodevet", chart, "--reuse-values", "--kubeconfig", cluster.Kubeconfig, "--namespace", "nodevet"))
	if stale.Exit == 0 || !strings.Contains(stale.Stderr, "--namespace nodevet --reset-then-reuse-values") {
		t.Fatalf("the release's defaults were not refused: %s", stale)
	}
	render(t, "--values", filepath.Join(release.Dir, "deploy/chart/values.yaml")).OK(t)
	// No release has the check reboot.fstab, so its agent would refuse this config if the rollback left it.
	helm(t, cluster, "upgrade", "nodevet", chart, "--reset-then-reuse-values", "--set-string", "image.tag="+lab.Version(t),
		"--set", "config.skip={imagefs.inodesFree,reboot.fstab}")
	runs(lab.Version(t), release.Binary)
	lab.Eventually(t, lab.Timeout, func() error {
		if got := transitions(node.Object(t)); len(got) != len(conditions.Types()) {
			return fmt.Errorf("after the upgrade the conditions are %q", got)
		}
		return nil
	})
	lab.Consistently(t, 15*time.Second, undisturbed)

	if release.Commit == lab.FirstRelease { // Its agent dates each failure from its own start.
		stored = slices.DeleteFunc(stored, func(line string) bool { return strings.Contains(line, " fails since ") })
	}
	helm(t, cluster, "rollback", "nodevet")
	runs(release.Commit, lab.Binary(t))
	lab.Consistently(t, 15*time.Second, undisturbed)

	// This is the manual's way to remove the conditions that the release does not know.
	cluster.Nodevet(t, "cleanup", "w1").OK(t)
	lab.Eventually(t, lab.Timeout, func() error {
		if got := transitions(node.Object(t)); !slices.Equal(got, released) {
			return fmt.Errorf("the conditions are %q, and were %q", got, released)
		}
		return undisturbed()
	})
	repair()
	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionFalse)
}

// documentedConfig is the example in a tree's manual, which has every key, as JSON.
func documentedConfig(t *testing.T, tree string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(tree, "docs/configuration.md"))
	lab.Must(t, err)
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	documented, _, _ := strings.Cut(rest, "```")
	config, err := yaml.YAMLToJSON([]byte(documented))
	lab.Must(t, err)
	return string(config)
}

// memory lists what an agent can only know from the one before it: when each condition, taint and failure of the disk began.
func memory(t *testing.T, node *lab.Node) []string {
	t.Helper()
	object := node.Object(t)
	stored, err := findings.FromNode(object)
	lab.Must(t, err)
	if stored == nil {
		return nil
	}
	lines := transitions(object)
	for _, kind := range stored.CustomConditions {
		if condition := findings.Condition(object, kind); condition != nil {
			lines = append(lines, fmt.Sprint(kind, "=", condition.Status, " since ", condition.LastTransitionTime))
		}
	}
	for _, finding := range stored.Checks {
		if finding.ID == "nodefs.available" || finding.ID == "site.filler" {
			lines = append(lines, fmt.Sprint(finding.ID, " fails since ", finding.Since.Unix()))
		}
	}
	for _, change := range stored.History {
		lines = append(lines, fmt.Sprint(change.Key, " changed at ", change.Time.Unix()))
	}
	return lines
}

// comesFromLoad picks the pages that a busy machine can cause here, where each minute of a rule's wait is 3 seconds.
func comesFromLoad(page string) bool {
	return strings.Contains(page, " NodevetAgentDown:") || strings.Contains(page, " NodevetHostStarvationProblem:")
}

func writesWithTheConfig(node *lab.Node, version string) error {
	page, err := node.Get("/metrics")
	if !strings.Contains(page, `version="`+version+`"`) || !strings.Contains(page, "\nnodevet_publish_writes_total") || strings.Contains(page, "_writes_total 0") {
		return fmt.Errorf("%s has not written yet (%w)", version, err)
	}
	if !strings.Contains(page, `check="nodefs.inodesFree"`) || strings.Contains(page, `check="imagefs.inodesFree"`) {
		return fmt.Errorf("%s does not skip just the checks that the config names:\n%s", version, page)
	}
	return nil
}

func warningCount(t *testing.T, cluster *lab.Lab) int {
	t.Helper()
	var events corev1.EventList
	cluster.Get(t, "/api/v1/namespaces/default/events?fieldSelector=source=nodevet,type=Warning,reason=BelowEvictionThreshold", &events)
	return len(events.Items)
}
