//go:build e2e && linux

package agent

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

func TestRealDockerEngine(t *testing.T) {
	engine := lab.New(t).Dockerd(t)
	version := strings.TrimSpace(engine.Run(t, "version", "--format", "{{.Server.Version}}"))
	for _, c := range []struct {
		editions string
		want     health.Status
		exit     int
	}{{"moby,community", health.Pass, 0}, {"enterprise", health.Fail, 1}} {
		result := lab.Nodevet(t, "check", "--only", "docker", "--docker-host", engine.Host, "--docker-editions", c.editions, "-o", "json")
		var report health.Report
		result.JSON(t, &report)
		runtime, edition := report.Checks[0], report.Checks[1]
		// Debian's build has no platform name and no licence.
		if runtime.Status != health.Pass || edition.Status != c.want || edition.Facts.Edition != "moby" ||
			edition.Facts.Version != version || result.Exit != c.exit {
			t.Errorf("with --docker-editions %s: %s", c.editions, result)
		}
	}
}

func TestRealPodman(t *testing.T) {
	const socket = "unix:///run/podman.sock"
	node := lab.Start(t).AddNode(t, "w1")
	version := strings.TrimSpace(strings.TrimPrefix(node.Sh(t, "podman --version"), "podman version"))
	lab.Background(t, node.Command("podman", "--storage-driver=vfs", "system", "service", "--time=0", socket))
	binary := node.Install(t)
	lab.Eventually(t, lab.Timeout, func() error {
		var report health.Report
		node.Exec(t, binary, "check", "--only", "docker.edition", "--docker-host", socket, "-o", "json").JSON(t, &report)
		if got := report.Checks[0]; got.Facts.Edition != "podman" || got.Facts.Version != version {
			return fmt.Errorf("podman %s gives %+v", version, got)
		}
		return nil
	})
}
