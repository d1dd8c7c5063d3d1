//go:build e2e && linux

// Package packages installs nodevet in each way that needs no cluster, and runs the result.
package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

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

// checkout copies the working tree, to be built for only some platforms. Each one compiles every dependency again.
func checkout(t *testing.T, platforms ...string) string {
	t.Helper()
	dir := t.TempDir()
	sh(t, lab.RepoPath("."), "git ls-files -z --cached --others --exclude-standard | tar --null --ignore-failed-read -T - -c | tar -x -C "+dir)
	config := regexp.MustCompile(`targets: \[.*\]`).ReplaceAllStringFunc(lab.ReadFile(t, ".goreleaser.yaml"), func(targets string) string {
		kept := slices.DeleteFunc(slices.Clone(platforms), func(platform string) bool { return !strings.Contains(targets, platform) })
		return "targets: [" + strings.Join(kept, ", ") + "]"
	})
	lab.Must(t, os.WriteFile(filepath.Join(dir, ".goreleaser.yaml"), []byte(config), 0o600))
	return dir
}

func dist(t *testing.T, platforms ...string) string {
	t.Helper()
	dir := checkout(t, platforms...)
	sh(t, dir, "make dist VERSION="+version)
	return filepath.Join(dir, "dist")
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
	lab.Eventually(t, lab.Timeout, func() (err error) {
		if _, err = node.GetLocal(t, "/readyz"); err == nil {
			metrics, err = node.GetLocal(t, "/metrics")
		}
		return err
	})
	contains(t, metrics, `version="`+version+`"`, `nodevet_check_status{check="kubelet.health",status="pass"} 1`)
}

func TestDist(t *testing.T) {
	out := dist(t, "linux_amd64", "windows_amd64", "darwin_arm64")
	contains(t, sh(t, out, "sha256sum --check SHA256SUMS"), "nodevet_9.8.7_amd64.deb: OK", "nodevet-9.8.7-1.x86_64.rpm: OK",
		"nodevet_9.8.7_linux_amd64.tar.gz: OK", "nodevet_9.8.7_darwin_arm64.tar.gz: OK", "nodevet_9.8.7_windows_amd64.zip: OK")

	t.Run("the archives hold the stamped binaries", func(t *testing.T) {
		contains(t, sh(t, t.TempDir(), "tar -xf "+out+"/*linux*.tar.gz; ./nodevet version"), "nodevet "+version)
		contains(t, sh(t, t.TempDir(), "tar -xf "+out+"/*linux*.tar.gz; ./nodevet-agent version -o json"), `"version": "`+version)
		contains(t, sh(t, t.TempDir(), "tar -xf "+out+"/*linux*.tar.gz nodevet-agent; ./nodevet-agent check 2>&1 || echo status $?"),
			"has only the command agent", "status 2")
		// With -trimpath a binary does not record the linker's flags, so the stamp itself is looked for.
		const describe = "; go version -m nodevet*; grep -aFq " + version + " nodevet*"
		contains(t, sh(t, t.TempDir(), "unzip -q "+out+"/*.zip"+describe), "GOOS=windows")
		contains(t, sh(t, t.TempDir(), "tar -xf "+out+"/*darwin*.tar.gz"+describe), "GOOS=darwin")
	})
	t.Run("only Linux gets the agent and its unit", func(t *testing.T) {
		const top = " | cut -d/ -f1 | LC_ALL=C sort -u | xargs"
		for list, want := range map[string]string{
			"tar -tf *linux*.tar.gz":  "completions docs nodevet nodevet-agent nodevet.service\n",
			"tar -tf *darwin*.tar.gz": "completions docs nodevet\n",
			"unzip -Z1 *.zip":         "completions docs nodevet.exe\n",
		} {
			if got := sh(t, out, list+top); got != want {
				t.Errorf("%s gives %q, want %q", list, got, want)
			}
		}
	})
	t.Run("the krew manifest describes the archives", func(t *testing.T) {
		krewManifestFits(t, out, "krew/nodevet.yaml", version, "https://example.com/nodevet/"+version)
	})
	t.Run("the rpm holds the program, the unit and completions", func(t *testing.T) {
		contains(t, sh(t, out, "rpm --query --info --list --package *.rpm"), version,
			"/usr/bin/nodevet", "/usr/lib/systemd/system/nodevet.service", "/usr/share/zsh/site-functions/_nodevet")
	})
	t.Run("the deb installs, runs and goes away", func(t *testing.T) {
		node := lab.Start(t).AddNode(t, "w1")
		installDeb(t, node, out)
		contains(t, node.Sh(t, "kubectl nodevet version"), "nodevet "+version)
		contains(t, node.Sh(t, "kubectl __complete nodevet sta"), "status")
		node.Sh(t, "source /usr/share/bash-completion/completions/nodevet; complete -p nodevet")
		agent := lab.Background(t, node.Command("bash", "-c", `eval "$(sed -n 's/^ExecStart=//p' /usr/lib/systemd/system/nodevet.service)"`))
		awaitMetrics(t, node)
		agent.Stop()
		node.Sh(t, "dpkg --remove nodevet; test ! -e /usr/bin/nodevet -a ! -L /usr/bin/kubectl-nodevet -a ! -L /usr/bin/kubectl_complete-nodevet")
	})
}

// krewManifestFits makes the checks that krew does when it installs: the archive's checksum, and the program in it.
func krewManifestFits(t *testing.T, dist, file, wantVersion, url string) {
	t.Helper()
	var plugin struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
				URI, SHA256, Bin string
			}
		}
	}
	lab.Must(t, yaml.Unmarshal([]byte(sh(t, dist, "cat "+file)), &plugin))
	if plugin.Spec.Version != "v"+wantVersion || len(plugin.Spec.Platforms) != 3 {
		t.Fatalf("the manifest is %+v", plugin)
	}
	for _, p := range plugin.Spec.Platforms {
		archive := filepath.Base(p.URI)
		contains(t, p.URI, url+"/"+archive)
		contains(t, archive, p.Selector.MatchLabels.OS+"_"+p.Selector.MatchLabels.Arch)
		contains(t, sh(t, dist, "sha256sum "+archive), p.SHA256+" ")
		sh(t, dist, "(tar -tf "+archive+" || unzip -Z1 "+archive+") | grep -x "+p.Bin)
	}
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
