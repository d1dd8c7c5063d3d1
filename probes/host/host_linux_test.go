package host_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
)

func TestAnAbsoluteLinkResolvesInsideTheRoot(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/run/x": "inside"})
	if err := os.Symlink("/run", h.Prepare("/var/run")); err != nil {
		t.Fatal(err)
	}
	if text, err := h.ReadText("/var/run/x"); text != "inside" {
		t.Errorf("got %q, %v", text, err)
	}
	if _, err := h.ReadFile("/../../etc/passwd"); !errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), h.Root) {
		t.Errorf("want an error with the host's own path, got %v", err)
	}
}

func TestAFilesystemIsJudgedByTheHostsMountTable(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/var/lib/x": "", "/var/library/x": "", "/my disk/x": "", "/proc/1/mountinfo": `
1 0 8:1 / / rw - ext4 /dev/sda1 rw,errors=remount-ro
2 1 8:2 / /var/lib rw - ext4 /dev/hidden rw
3 1 8:3 / /var/lib rw,noexec shared:1 - ext4 /dev/sdb rw,emergency_ro
4 1 8:4 / /my\040disk rw - xfs /dev/sdc ro
`})
	for path, want := range map[string]host.Mount{
		"/var/lib/kubelet/not/yet": {Point: "/var/lib", Root: "/", Device: "/dev/sdb", Number: "8:3", Type: "ext4", ReadOnly: true, NoExec: true},
		"/var/library":             {Point: "/", Root: "/", Device: "/dev/sda1", Number: "8:1", Type: "ext4"},
		"/my disk":                 {Point: "/my disk", Root: "/", Device: "/dev/sdc", Number: "8:4", Type: "xfs", ReadOnly: true},
	} {
		if got, err := h.Filesystem(t.Context(), path); err != nil || got.Mount != want || got.Capacity == 0 {
			t.Errorf("%s: got %+v, %v", path, got, err)
		}
	}
}

func TestOnlyTheHostsOwnLiveProcessesAreFound(t *testing.T) {
	h := hosttest.New(t,
		hosttest.Process(10, time.Second, "kubelet", "--version"),
		hosttest.Process(20, time.Hour, "/usr/bin/kubelet", "--config", "/c"),
		hosttest.Process(30, 2*time.Hour, "kubelet"), hosttest.Files{"/proc/30/status": "Name:\tkubelet\nNSpid:\t30\t7\n"},
		hosttest.Process(40, 3*time.Hour, "kubelet"), hosttest.Files{"/proc/40/cmdline": ""},
		hosttest.Process(50, 4*time.Hour, "less", "kubelet"),
	)
	found, err := h.FindProcesses("kubelet")
	if err != nil || len(found) != 2 || found[0].PID != 20 || found[0].Args[1] != "/c" || found[1].PID != 10 {
		t.Fatalf("got %+v, %v", found, err)
	}
	if age, known := h.Age(&found[0]); !known || age != time.Hour {
		t.Errorf("age is %s", age)
	}
}

func TestAwaitExitReturnsWhenTheProcessEnds(t *testing.T) {
	child := exec.Command("sleep", "0.2")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer child.Wait() //nolint:errcheck // Only reaps the child.
	h, _ := host.New("")
	if err := h.AwaitExit(t.Context(), &host.Process{PID: child.Process.Pid}); err != nil {
		t.Fatal(err)
	}
	// The descriptor turns readable a moment after the command line is gone.
	if process, err := h.Process(child.Process.Pid); err == nil {
		t.Errorf("it still runs: %+v", process)
	}
}

func TestADirectoryThatIsMovedBehindALinkIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hosttest.New(t, hosttest.Files{"/a/x": "", "/b/x": "", "/proc/1/mountinfo": `
1 0 8:1 / /a rw - ext4 /dev/a rw
2 0 8:2 / /b rw - ext4 /dev/b rw
`})
		for _, target := range []string{"/a", "/b"} {
			h.Remove("/kubelet")
			hosttest.Must(t, os.Symlink(target, h.Prepare("/kubelet")))
			time.Sleep(15 * time.Second)
			if got, err := h.Filesystem(t.Context(), "/kubelet"); err != nil || got.Point != target {
				t.Errorf("got %+v, %v; want %s", got, err, target)
			}
		}
	})
}
