//go:build e2e && linux

package lab

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"
)

// Suites are separate processes. They share what they build through this directory.
const artifacts = "bin/e2e"

var binaryIsCurrent sync.Once

// Version is the chart's appVersion, which is stamped into the binary and tags the image.
func Version(t testing.TB) string {
	t.Helper()
	var chart struct{ AppVersion string }
	Must(t, yaml.Unmarshal([]byte(ReadFile(t, "deploy/chart/Chart.yaml")), &chart))
	return chart.AppVersion
}

// ReadFile returns a file of this repository.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(RepoPath(path))
	Must(t, err)
	return string(content)
}

// Binary returns the path of a static nodevet built from the working tree.
func Binary(t testing.TB) string {
	t.Helper()
	path := RepoPath(artifacts + "/nodevet")
	binaryIsCurrent.Do(func() {
		defer lock(t, "binary").Close()
		Run(t, goCommand("build", "-tags", "grpcnotrace", "-ldflags", "-s -w -X main.version="+Version(t), "-o", artifacts+"/", "./cmd/nodevet", "./cmd/nodevet-agent", "./cmd/nodevet-witness")).OK(t)
	})
	return path
}

// AgentBinary returns the path of nodevet-agent, which is built with it.
func AgentBinary(t testing.TB) string {
	t.Helper()
	return Binary(t) + "-agent"
}

// Image returns the path of an archive that holds the image of our Dockerfile, under the name
// that the chart gives it. It is built again only when the binary or the Dockerfile changes.
func Image(t testing.TB) string {
	t.Helper()
	inputs := Run(t, goCommand("tool", "buildid", Binary(t))).OK(t) + Run(t, goCommand("tool", "buildid", AgentBinary(t))).OK(t) +
		Run(t, goCommand("tool", "buildid", Binary(t)+"-witness")).OK(t) + ReadFile(t, "Dockerfile") + ReadFile(t, ".dockerignore")
	archive := RepoPath(fmt.Sprintf("%s/image-%.6x.tar", artifacts, sha256.Sum256([]byte(inputs))))
	defer lock(t, "image").Close()
	if _, err := os.Stat(archive); err == nil {
		return archive
	}
	stale, err := filepath.Glob(RepoPath(artifacts + "/image-*.tar"))
	Must(t, err)
	for _, path := range stale {
		Must(t, os.Remove(path))
	}
	builder := New(t)
	docker, tag := builder.BuildEngine(t), "nodevet:"+Version(t)
	docker.Run(t, "build", "--network", "none", "--build-arg", "BUILDER="+Builder, "--build-arg", "VERSION="+Version(t), "--tag", tag, ".")
	docker.Run(t, "save", "--output", archive, tag)
	Run(t, builder.Command("down")).OK(t)
	return archive
}

func goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = RepoPath(".")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

// lock keeps other suites waiting until the returned file is closed.
func lock(t testing.TB, name string) *os.File {
	t.Helper()
	Must(t, os.MkdirAll(RepoPath(artifacts), 0o750))
	file, err := os.Create(RepoPath(artifacts + "/" + name + ".lock"))
	Must(t, err)
	Must(t, syscall.Flock(int(file.Fd()), syscall.LOCK_EX))
	return file
}
