//go:build e2e && linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Builder is the stand-in for the golang image on an engine from BuildEngine.
const Builder = "localhost/golang:lab"

// Docker is a real engine in a box of its own. A lab has at most one.
type Docker struct {
	// Host is the value for DOCKER_HOST.
	Host string
}

// Dockerd starts the lab's Docker engine.
func (l *Lab) Dockerd(t testing.TB) Docker {
	t.Helper()
	return l.engine(t, "dockerd")
}

// BuildEngine starts the lab's Docker engine with the Builder image, which shares this
// machine's Go toolchain and caches.
func (l *Lab) BuildEngine(t testing.TB) Docker {
	t.Helper()
	Run(t, goCommand("mod", "download")).OK(t)
	return l.engine(t, "builder")
}

func (l *Lab) engine(t testing.TB, verb string) Docker {
	t.Helper()
	Run(t, l.Command(verb)).OK(t)
	return Docker{Host: "unix://" + filepath.Join(l.Dir, "docker/docker.sock")}
}

// Run runs the docker command from the repository's root, requires success and returns its output.
func (d Docker) Run(t testing.TB, args ...string) string {
	t.Helper()
	cmd := exec.Command("docker", args...)
	cmd.Dir = RepoPath(".")
	cmd.Env = append(os.Environ(), "DOCKER_HOST="+d.Host, "DOCKER_BUILDKIT=0")
	return Run(t, cmd).OK(t)
}
