package host_test

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"testing"

	"nodevet/probes/host/hosttest"
)

func TestAReadThatFailsIsToldFromAFileThatIsAbsent(t *testing.T) {
	fixture := hosttest.New(t, hosttest.Files{"/file": "text", "/dir/inner": ""})
	hosttest.Must(t, os.Symlink("loop", fixture.Prepare("/loop")))
	h, audit := fixture.Audited()
	for name, c := range map[string]struct {
		read   func()
		failed bool
	}{
		"a file":                  {func() { h.ConfigLines("/file") }, false},
		"an absent file":          {func() { h.ConfigLines("/absent") }, false},
		"no name":                 {func() { h.ConfigLines("") }, false},
		"a path through a file":   {func() { h.Exists("/file/below") }, false},
		"a directory as a file":   {func() { h.ConfigLines("/dir") }, true},
		"a loop of links":         {func() { h.Names("/loop") }, true},
		"a read that may fail":    {func() { h.BestEffort().Names("/loop") }, false},
		"a read of another check": {func() { fixture.Names("/loop") }, false},
	} {
		c.read()
		if err := audit.Take(); (err != nil) != c.failed {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// A pipe stands in for a mountinfo that the kernel is slow to print.
func TestASlowMountTableIsNoHungFilesystem(t *testing.T) {
	const table = "/proc/1/mountinfo"
	h := hosttest.New(t, hosttest.Files{table: "1 0 8:1 / / rw - ext4 /dev/sda rw\n", "/data/file": ""})
	if _, err := h.Mounts(); err != nil {
		t.Fatal(err)
	}
	h.Remove(table)
	hosttest.Must(t, syscall.Mkfifo(h.Prepare(table), 0o600))
	pipe, err := os.OpenFile(h.Prepare(table), os.O_RDWR, 0)
	hosttest.Must(t, err)
	defer pipe.Close()
	h.RefreshMounts()
	if got, err := h.Filesystem(t.Context(), "/data"); err != nil || got.Device != "/dev/sda" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := h.Stat("/absent.sock"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an absent file gave %v", err)
	}
}
