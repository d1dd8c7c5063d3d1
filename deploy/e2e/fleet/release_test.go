//go:build e2e && linux

package fleet

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
)

// TestUpgradeFromTheReleaseAndBack changes versions twice while a disk is full.
func TestUpgradeFromTheReleaseAndBack(t *testing.T) {
	t.Parallel()
	release, cluster := lab.Released(t), lab.Start(t)
	node := cluster.AddNode(t, "w1")
	cluster.LoadImage(t)
	cluster.LoadRelease(t, release)
	cluster.Kubectl(t, "create", "namespace", "nodevet")
	helm(t, cluster, "install", "nodevet", filepath.Join(release.Dir, "deploy/chart"), "--wait", "--set-string", "image.tag="+lab.ReleasedCommit)
	received := startAlertmanager(t, cluster)
	startPrometheus(t, cluster)
	startScraper(t, cluster)
	repair := node.FillDisk(t)
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue, "/var/lib/filler")
	received.await(t, "w1", "firing NodevetHostDiskProblem")
	released, events := transitions(node.Object(t)), warningCount(t, cluster)

	undisturbed := func() error {
		if now := transitions(node.Object(t)); slices.ContainsFunc(released, func(line string) bool { return !slices.Contains(now, line) }) {
			return fmt.Errorf("the conditions went from %q to %q", released, now)
		}
		if pages, now := received.about("w1"), warningCount(t, cluster); len(pages) != 1 || now != events {
			return fmt.Errorf("the Warnings went from %d to %d, and the pages are %q", events, now, pages)
		}
		return nil
	}
	// change has the other version's binary read what the new agent writes.
	change := func(version, reader string, command ...string) {
		helm(t, cluster, command...)
		lab.Eventually(t, lab.Timeout, func() error {
			lab.Must(t, undisturbed())
			page, err := node.Get("/metrics")
			if !strings.Contains(page, `version="`+version+`"`) || !strings.Contains(page, "\nnodevet_publish_writes_total") || strings.Contains(page, "_writes_total 0") {
				return fmt.Errorf("%s has not written yet (%w)", version, err)
			}
			return nil
		})
		lab.Consistently(t, 15*time.Second, undisturbed)
		explained := lab.Run(t, exec.Command(reader, "explain", "node", "w1", "--kubeconfig", cluster.Kubeconfig))
		if !strings.Contains(explained.Stdout, "/var/lib/filler") {
			t.Errorf("the annotation of %s was not understood: %s", version, explained)
		}
	}
	stale := lab.Run(t, exec.Command("helm", "upgrade", "nodevet", chart, "--reuse-values", "--kubeconfig", cluster.Kubeconfig, "--namespace", "nodevet"))
	if stale.Exit == 0 || !strings.Contains(stale.Stderr, "--namespace nodevet --reset-then-reuse-values") {
		t.Fatalf("the release's defaults were not refused: %s", stale)
	}
	render(t, "--values", filepath.Join(release.Dir, "deploy/chart/values.yaml")).OK(t)
	change(lab.Version(t), release.Binary, "upgrade", "nodevet", chart, "--reset-then-reuse-values", "--set-string", "image.tag="+lab.Version(t))
	if got := transitions(node.Object(t)); len(got) != len(conditions.Types()) {
		t.Errorf("after the upgrade the conditions are %q", got)
	}
	change(lab.ReleasedCommit, lab.Binary(t), "rollback", "nodevet")

	// This is the manual's way to remove the conditions that the release does not know.
	cluster.Nodevet(t, "cleanup", "w1").OK(t)
	lab.Eventually(t, lab.Timeout, func() error {
		if got := transitions(node.Object(t)); !slices.Equal(got, released) {
			return fmt.Errorf("the conditions are %q, and were %q", got, released)
		}
		return nil
	})
	repair()
	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionFalse)
}

func warningCount(t *testing.T, cluster *lab.Lab) int {
	t.Helper()
	var events corev1.EventList
	cluster.Get(t, "/api/v1/namespaces/default/events?fieldSelector=source=nodevet,type=Warning,reason=BelowEvictionThreshold", &events)
	return len(events.Items)
}
