//go:build e2e && linux

package windows_test

import (
	"debug/pe"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
)

// Docker's engine refuses to hold a Windows image on Linux, so Buildah builds this one, on an empty stand-in for the base.
func TestTheWindowsImageBuildsOnLinux(t *testing.T) {
	t.Parallel()
	store := t.TempDir()
	buildah := func(args ...string) lab.Result {
		cmd := exec.Command("buildah", append([]string{"--root", store + "/root", "--runroot", store + "/run", "--storage-driver", "vfs"}, args...)...)
		cmd.Dir = lab.RepoPath(".")
		result := lab.Run(t, cmd)
		result.OK(t)
		return result
	}
	goPaths := strings.Fields(lab.Run(t, exec.Command("go", "env", "GOROOT", "GOMODCACHE", "GOCACHE")).OK(t))

	buildah("from", "--name", "builder", "scratch")
	buildah("copy", "builder", "/bin/busybox", "/bin/sh")
	buildah("config", "--env", "PATH="+goPaths[0]+"/bin", "--env", "GOMODCACHE="+goPaths[1], "--env", "GOCACHE="+goPaths[2],
		"--env", "GOPROXY=off", "--env", "GOTOOLCHAIN=local", "--env", "GOTMPDIR=/", "builder")
	buildah("commit", "builder", "localhost/builder")
	buildah("from", "--name", "base", "scratch")
	buildah("config", "--os", "windows", "--arch", "amd64", "base")
	buildah("commit", "base", "localhost/base")

	build := []string{
		"build", "--isolation", "chroot", "--pull-never", "--file", "Dockerfile.windows", "--tag", "localhost/nodevet",
		"--build-arg", "BUILDER=localhost/builder", "--build-arg", "BASE=localhost/base", "--build-arg", "VERSION=" + lab.Version(t),
	}
	for _, path := range goPaths {
		build = append(build, "--volume", path+":"+path)
	}
	buildah(append(build, ".")...)

	var image struct {
		OCIv1 struct {
			OS, Architecture string
			Config           struct{ Entrypoint, Env []string }
		}
	}
	buildah("inspect", "--type", "image", "localhost/nodevet").JSON(t, &image)
	if got := image.OCIv1; got.OS != "windows" || got.Architecture != "amd64" || !slices.Equal(got.Config.Entrypoint, []string{"nodevet.exe"}) ||
		!slices.Contains(got.Config.Env, `PATH=C:\Windows\system32;C:\Windows;C:\Windows\System32\Wbem;C:\Windows\System32\WindowsPowerShell\v1.0`) {
		t.Errorf("got %+v", got)
	}

	buildah("from", "--pull-never", "--platform", "windows/amd64", "--name", "built", "localhost/nodevet")
	root := strings.TrimSpace(buildah("mount", "built").Stdout)
	if files, err := os.ReadDir(root); err != nil || len(files) != 2 {
		t.Errorf("the image holds %v (%v), want only nodevet and its witness", files, err)
	}
	program, err := pe.Open(filepath.Join(root, "nodevet.exe"))
	lab.Must(t, err)
	defer program.Close()
	if program.Machine != pe.IMAGE_FILE_MACHINE_AMD64 {
		t.Errorf("nodevet.exe is for machine %#x", program.Machine)
	}
}
