//go:build e2e && linux

package fleet

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
)

func TestABadUpgradeStopsEarly(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t)
	w1, w2 := cluster.AddNode(t, "w1"), cluster.AddNode(t, "w2")
	install(t, cluster, w1, w2)
	cluster.Kubectl(t, "taint", "nodes", "--all", "example.com/reserved:NoSchedule")
	agents := func() string {
		return cluster.Kubectl(t, "get", "pods", "-n", "nodevet", "-l", "app.kubernetes.io/component=agent", "-o", "jsonpath={..metadata.name}")
	}
	first := strings.Fields(agents())
	survivors := func() (count int) {
		now := agents()
		for _, name := range first {
			count += strings.Count(now, name)
		}
		return count
	}

	for setting, says := range map[string]string{
		"config.forecastHorizn=2h":                      "forecastHorizn",
		"extraArgs={--profile=kubadm}":                  "did you mean",
		"image.tag=typo,upgradeCheck.deadlineSeconds=3": "nodevet-upgrade-check",
	} {
		upgrade := lab.Run(t, exec.Command("helm", "upgrade", "nodevet", chart, "--set", setting, "--kubeconfig", cluster.Kubeconfig, "--namespace", "nodevet"))
		if upgrade.Exit == 0 || !strings.Contains(upgrade.Stderr, says) || survivors() != 2 {
			t.Fatalf("with %s, %d agents are left of 2: %s", setting, survivors(), upgrade)
		}
	}

	helm(t, cluster, "upgrade", "nodevet", chart, "--no-hooks", "--set", "image.tag=typo")
	await := func(want int) func() error {
		return func() error {
			if survivors() != want {
				return errors.New("the agents are " + agents() + ", and were " + strings.Join(first, " "))
			}
			return nil
		}
	}
	lab.Eventually(t, lab.Timeout, await(1))
	lab.Consistently(t, 5*time.Second, await(1))

	helm(t, cluster, "upgrade", "nodevet", chart, "--set", "config.forecastHorizon=2h")
	lab.Eventually(t, lab.Timeout, await(0))
	w1.AwaitAgent(t)
	w2.AwaitAgent(t)
}
