//go:build e2e && linux

// Package packages installs nodevet in each way that needs no cluster, and runs the result.
package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

const version = "9.8.7"

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir = dir
	return lab.Run(t, cmd).OK(t)
}

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

// dist leaves out arm64 and -trimpath, each of which would compile every dependency again.
func dist(t *testing.T, platforms string) string {
	t.Helper()
	out := t.TempDir()
	sh(t, lab.RepoPath("."), "make dist BUILDFLAGS= VERSION="+version+" DIST="+out+" PLATFORMS='"+platforms+"'")
	return out
}

func installDeb(t *testing.T, node *lab.Node, dist string) {
	t.Helper()
	deb, err := os.ReadFile(filepath.Join(dist, "nodevet_"+version+"_amd64.deb"))
	if err != nil {
		t.Fatal(err)
	}
	node.WriteFile(t, "/lab/nodevet.deb", string(deb))
	// A boxed node has an empty /var/lib.
	node.Sh(t, "mkdir -p /var/lib/dpkg; dpkg --install /lab/nodevet.deb")
}

func awaitMetrics(t *testing.T, node *lab.Node) {
	t.Helper()
	var metrics string
	lab.Eventually(t, lab.Patience, func() (err error) {
		if _, err = node.GetLocal(t, "/readyz"); err == nil {
			metrics, err = node.GetLocal(t, "/metrics")
		}
		return err
	})
	contains(t, metrics, `version="`+version+`"`, `nodevet_check_status{check="kubelet.health",status="pass"} 1`)
}

func TestDist(t *testing.T) {
	out := dist(t, "linux/amd64 windows/amd64")
	contains(t, sh(t, out, "sha256sum --check SHA256SUMS"), ".deb: OK", ".rpm: OK", ".tar.gz: OK", ".zip: OK")

	t.Run("the archives hold the stamped binaries", func(t *testing.T) {
		contains(t, sh(t, t.TempDir(), "tar -xf "+out+"/*.tar.gz; ./nodevet version"), "nodevet "+version)
		contains(t, sh(t, t.TempDir(), "unzip -q "+out+"/*.zip; go version -m nodevet.exe"), "GOOS=windows", "main.version="+version)
	})
	t.Run("the rpm holds the program, the unit and completions", func(t *testing.T) {
		contains(t, sh(t, out, "rpm --query --info --list --package *.rpm"), version,
			"/usr/bin/nodevet", "/usr/lib/systemd/system/nodevet.service", "/usr/share/zsh/site-functions/_nodevet")
	})
	t.Run("the deb installs, runs and goes away", func(t *testing.T) {
		node := lab.Start(t).AddNode(t, "w1")
		installDeb(t, node, out)
		contains(t, node.Sh(t, "kubectl nodevet version"), "nodevet "+version)
		node.Sh(t, "source /usr/share/bash-completion/completions/nodevet; complete -p nodevet")
		agent := lab.Background(t, node.Command("bash", "-c", `eval "$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/nodevet.service)"`))
		awaitMetrics(t, node)
		agent.Stop()
		node.Sh(t, "dpkg --remove nodevet; test ! -e /usr/bin/nodevet -a ! -L /usr/bin/kubectl-nodevet")
	})
}

func TestMakeInstallFromAFreshClone(t *testing.T) {
	clone, node := t.TempDir(), lab.Start(t).AddNode(t, "w1")
	sh(t, clone, "git clone -q "+lab.RepoPath(".")+" .; make install VERSION="+version+" DESTDIR="+node.Dir+" PREFIX=/prefix")
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	contains(t, node.Sh(t, "PATH=/lab/prefix/bin:$PATH kubectl nodevet version"), "nodevet "+version)
	lab.Background(t, node.Command("/lab/prefix/bin/nodevet", "agent"))
	awaitMetrics(t, node)
}
