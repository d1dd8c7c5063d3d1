//go:build e2e && linux

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The commits of the releases. What they promised must keep working.
const (
	FirstRelease = "626838f"
	LastRelease  = "36b9f7c"
)

// Release is one of those commits, built as it was shipped. The commit is its version.
type Release struct {
	// Dir is its source tree.
	Commit, Dir, Binary string
}

// Released builds a release from the repository's history, once for all suites.
func Released(t testing.TB, commit string) Release {
	t.Helper()
	dir := RepoPath(artifacts + "/release-" + commit)
	release := Release{Commit: commit, Dir: dir, Binary: filepath.Join(dir, "bin/nodevet")}
	defer lock(t, "release-"+commit).Close()
	if _, err := os.Stat(release.Binary); err == nil {
		return release
	}
	Must(t, os.MkdirAll(dir, 0o750))
	archive := dir + ".tar"
	if unpacked := Run(t, exec.Command("git", "-C", RepoPath("."), "archive", "--output", archive, commit)); unpacked.Exit != 0 {
		t.Fatalf("the release is not in this clone's history; fetch it with `git fetch --unshallow`: %s", unpacked)
	}
	Run(t, exec.Command("tar", "-xf", archive, "-C", dir)).OK(t)
	build := goCommand("build", "-buildvcs=false", "-tags", "grpcnotrace", "-ldflags", "-s -w -X main.version="+commit, "-o", "built/", "./cmd/...")
	build.Dir = dir
	Run(t, build).OK(t)
	// An interrupted build must not pass for a whole one.
	Must(t, os.Rename(filepath.Join(dir, "built"), filepath.Dir(release.Binary)))
	return release
}

// LoadRelease gives every node the release's image, as nodevet:COMMIT, with the entry point of its Dockerfile.
func (l *Lab) LoadRelease(t testing.TB, release Release) {
	t.Helper()
	entrypoint := "/nodevet-agent"
	if release.Commit == FirstRelease {
		entrypoint = "/nodevet"
	}
	archive := filepath.Join(l.Dir, "release.tar")
	Run(t, l.Command("image", "nodevet:"+release.Commit, filepath.Dir(release.Binary), archive, entrypoint)).OK(t)
	for _, node := range l.nodes {
		node.Load(t, archive)
	}
}
