//go:build e2e && linux

// Package windows_test runs the real nodevet.exe under Wine, against stand-ins for a node's daemons.
package windows_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

const (
	nodevet       = `C:\Program Files\nodevet\nodevet.exe`
	calicoNetwork = `{"Success":true,"Output":[{"Name":"Calico","Type":"Overlay"}]}`
)

// machine is a Wine prefix: a Windows Server 2019 host with the Containers feature.
type machine struct {
	prefix string
	env    []string
}

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{prefix: filepath.Join(t.TempDir(), "prefix")}
	// Only these reach Wine, so that this machine's proxy, Docker host and kubeconfig do not.
	m.env = []string{"WINEPREFIX=" + m.prefix, "WINEDEBUG=-all", "LANG=C.UTF-8", "PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	setUp := lab.Background(t, m.linux(lab.RepoPath("deploy/e2e/wine/wine.sh"), "prefix"))
	t.Cleanup(func() { lab.Run(t, m.linux("sh", "-c", "wineserver -k; wineserver -w")) })
	built := t.TempDir() + "/"
	build := exec.Command("go", "build", "-tags", "e2e", "-ldflags", "-s -w", "-o", built, "./cmd/nodevet", "./deploy/e2e/windows/standin")
	build.Dir, build.Env = lab.RepoPath("."), append(os.Environ(), "CGO_ENABLED=0", "GOOS=windows", "GOARCH=amd64")
	lab.Run(t, build).OK(t)
	lab.Eventually(t, lab.Timeout, func() error {
		if _, err := os.Stat(filepath.Join(m.prefix, "ready")); err != nil {
			return errors.New("the prefix is not ready: " + setUp.Output(t))
		}
		return nil
	})
	lab.Run(t, m.linux(lab.RepoPath("deploy/e2e/wine/wine.sh"), "boot")).OK(t)

	lab.Must(t, os.Link(built+"nodevet.exe", m.prepare(t, nodevet)))
	for _, name := range []string{"dockerd", "containerd", "kubelet", "hns", "hog"} {
		// Wine would call every link to one file by the same name.
		lab.Run(t, exec.Command("cp", built+"standin.exe", m.prepare(t, `C:\bin\`+name+".exe"))).OK(t)
	}
	lab.Run(t, exec.Command("x86_64-w64-mingw32-gcc", "-shared", "-o", m.prepare(t, `C:\windows\system32\vmcompute.dll`),
		"testdata/vmcompute.c", "-lole32")).OK(t)
	m.write(t, `C:\hns.json`, calicoNetwork)
	for _, service := range []string{"hns", "vmcompute", "w32time"} {
		m.run(t, "sc", "create", service, "binpath=", `C:\bin\hns.exe`, "start=", "demand").OK(t)
	}
	m.run(t, "net", "start", "hns").OK(t)
	return m
}

func (m *machine) linux(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = slices.Clone(m.env)
	return cmd
}

// command starts in C:\, as a user's shell would. Leading NAME=value words are its environment.
func (m *machine) command(words ...string) *exec.Cmd {
	program := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	cmd := m.linux("wine", words[program:]...)
	cmd.Dir, cmd.Env = m.path(`C:\`), append(cmd.Env, words[:program]...)
	return cmd
}

func (m *machine) run(t *testing.T, words ...string) lab.Result {
	t.Helper()
	return lab.Run(t, m.command(words...))
}

// daemon runs a stand-in until the test ends.
func (m *machine) daemon(t *testing.T, words ...string) *lab.Process {
	t.Helper()
	process := lab.Background(t, m.command(words...))
	lab.Eventually(t, lab.Timeout, func() error { return contains(process.Output(t), "ready") })
	return process
}

func (m *machine) path(windows string) string {
	return filepath.Join(m.prefix, "drive_c", strings.ReplaceAll(strings.TrimPrefix(windows, "C:"), `\`, "/"))
}

func (m *machine) prepare(t *testing.T, windows string) string {
	t.Helper()
	lab.Must(t, os.MkdirAll(filepath.Dir(m.path(windows)), 0o750))
	return m.path(windows)
}

// write makes a file that lasts until the test ends.
func (m *machine) write(t *testing.T, windows, content string) {
	t.Helper()
	lab.Must(t, os.WriteFile(m.prepare(t, windows), []byte(content), 0o600))
	t.Cleanup(func() { _ = os.Remove(m.path(windows)) })
}

// report is the outcome of one run of check or preflight.
type report struct {
	health.Report
	run lab.Result
}

func (m *machine) report(t *testing.T, args ...string) report {
	t.Helper()
	r := report{run: m.run(t, slices.Concat([]string{nodevet}, args, []string{"-o", "json"})...)}
	r.run.JSON(t, &r.Report)
	return r
}

// expect requires a check to have a status, and phrases in its message or remedy.
func (r report) expect(t *testing.T, id health.ID, status health.Status, phrases ...string) health.Result {
	t.Helper()
	i := slices.IndexFunc(r.Checks, func(c health.Result) bool { return c.ID == id })
	if i < 0 {
		t.Fatalf("no %s in %s", id, r.run)
	}
	got := r.Checks[i]
	if err := contains(got.Message+"\n"+got.Remedy, phrases...); err != nil || got.Status != status {
		t.Errorf("%s is %s, want %s with %q: %s; %s", id, got.Status, status, phrases, got.Message, got.Remedy)
	}
	return got
}

// expectOnly requires that no other check fails or is unknown. Wine shows this machine's own size, which may be small.
func (r report) expectOnly(t *testing.T, failing ...health.ID) {
	t.Helper()
	bySize := []health.ID{"host.cpus", "host.memory", "host.disk", "windows.memory", health.NodeFSAvailable, health.ImageFSAvailable}
	for _, check := range r.Checks {
		allowed := slices.Contains(failing, check.ID) || slices.Contains(bySize, check.ID)
		if check.Status == health.Unknown || check.Status == health.Fail && !allowed {
			t.Errorf("%s is %s: %s", check.ID, check.Status, check.Message)
		}
	}
}

func contains(text string, phrases ...string) error {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return errors.New("no " + phrase + " in: " + text)
		}
	}
	return nil
}

// TestUnderWine shares one prefix, since making one takes half a minute.
func TestUnderWine(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	t.Run("RancherRefusesCommunityBeforeTheJoin", m.rancherRefusesCommunity)
	t.Run("RancherAcceptsEnterpriseAndMirantis", m.rancherAcceptsItsEditions)
	t.Run("EveryProblemShowsInOnePass", m.everyProblemInOnePass)
	t.Run("AJoinedNodeIsJudgedByItsKubeletsFlags", m.joinedNode)
	t.Run("ShortagesNameTheirConsumers", m.consumers)
	t.Run("AConfigFromNotepadOrPowerShellLoads", m.savedConfigs)
	t.Run("AServiceThatCannotStartSaysWhy", m.serviceCannotStart)
	t.Run("OnACluster", func(t *testing.T) {
		cluster := lab.Start(t)
		t.Run("TheServicePublishesAsTheKubelet", func(t *testing.T) { m.service(t, cluster) })
		t.Run("TheDaemonSetsPodPublishes", func(t *testing.T) { m.hostProcessPod(t, cluster) })
	})
}
