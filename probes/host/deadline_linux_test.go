package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"nodevet/probes/health"
)

const rootMount = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hostWith(t *testing.T, files ...string) *Host {
	t.Helper()
	h := &Host{root: t.TempDir()}
	for _, file := range append(files, "/proc/1/mountinfo") {
		must(t, os.MkdirAll(filepath.Dir(h.root+file), 0o750))
		must(t, os.WriteFile(h.root+file, []byte("text"), 0o600))
	}
	return h
}

func (h *Host) setMounts(t *testing.T, table string) {
	t.Helper()
	must(t, os.WriteFile(h.root+"/proc/1/mountinfo", []byte(table), 0o600))
}

// block makes a read of a path that lasts until the channel is closed.
func (h *Host) block(path string, until chan struct{}) error {
	_, err := call(h, path, func(string) (bool, error) { <-until; return true, nil })
	return err
}

func TestAHungMountIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := hostWith(t, "/kubelet/a", "/kubelet/b", "/kubelet2/a")
		must(t, os.Symlink("/kubelet/b", h.root+"/link"))
		h.setMounts(t, rootMount+"2 1 0:50 / /kubelet rw - nfs4 filer:/k rw\n")
		server, began := make(chan struct{}), time.Now()
		if err := h.block("/kubelet/a", server); !errors.Is(err, health.ErrHung) {
			t.Fatalf("got %v", err)
		}
		if _, err := h.ReadFile("/link"); err == nil || err.Error() != "read /link: the mount /kubelet (nfs4) is hung" {
			t.Errorf("through a link: got %v", err)
		}
		if !h.Exists("/kubelet2/a") || h.FirstPresent("/none", "/kubelet/b") != "/kubelet/b" || time.Since(began) != readTimeout {
			t.Errorf("after %s, the rest of the host must still be readable, and a hung file may be there", time.Since(began))
		}
		if _, err := h.Filesystem(t.Context(), "/kubelet"); !errors.Is(err, health.ErrHung) || time.Since(began) != FilesystemTimeout {
			t.Errorf("its size: got %v after %s", err, time.Since(began))
		}
		close(server)
		synctest.Wait()
		if !h.Exists("/link") {
			t.Error("the mount answers again, and is still avoided")
		}
	})
}

func TestAMountThatReplacesAHungOneIsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, server := hostWith(t, "/kubelet/a"), make(chan struct{})
		defer close(server)
		h.setMounts(t, rootMount+"2 1 0:50 / /kubelet rw - nfs4 filer:/k rw\n")
		_ = h.block("/kubelet/a", server)
		h.setMounts(t, rootMount)
		time.Sleep(2 * mountsMaxAge)
		if !h.Exists("/kubelet/a") {
			t.Error("a call that never returns from an unmounted filesystem hides the path for ever")
		}
	})
}

func TestALocalDiskIsGivenUpOnlyAfterSeveralFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, disk := hostWith(t, "/fine"), make(chan struct{})
		defer close(disk)
		h.setMounts(t, rootMount)
		for i := range stallsPerMount {
			if !h.Exists("/fine") {
				t.Fatalf("%d blocked files hide the whole disk", i)
			}
			_ = h.block(fmt.Sprint("/", i), disk)
		}
		if _, err := h.Stat("/fine"); !errors.Is(err, health.ErrHung) {
			t.Errorf("got %v", err)
		}
	})
}

func TestACommandLineThatBlocksIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, disk := hostWith(t, "/proc/8/cmdline"), make(chan struct{})
		defer close(disk)
		if err := h.block("/proc/7/cmdline", disk); !errors.Is(err, health.ErrHung) || !h.Exists("/proc/8/cmdline") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnAutomountIsEnteredOnlyWhereItIsMounted(t *testing.T) {
	h := hostWith(t, "/boot/config", "/home/idle/x", "/home/busy/x", "/data/x")
	must(t, os.Symlink("/boot", h.root+"/link"))
	info, err := os.Stat(h.root)
	must(t, err)
	h.setMounts(t, rootMount+strings.ReplaceAll(`2 1 DEV / /boot rw - autofs systemd-1 rw
3 1 DEV / /home rw - autofs auto.home rw
4 3 0:60 / /home/busy rw - nfs4 filer:/busy rw
5 1 0:61 / /data rw - autofs systemd-1 rw
6 5 DEV / /data rw - ext4 /dev/sdb rw
`, "DEV", numberOf(info)))
	for path, want := range map[string]bool{"/boot": false, "/link/config": false, "/home/idle/x": false, "/home/busy/x": true, "/data/x": true} {
		if _, err := h.Stat(path); (err == nil) != want || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestReadingLeavesNoTrace(t *testing.T) {
	h := hostWith(t, "/etc/config")
	must(t, unix.Mkfifo(h.root+"/pipe", 0o600))
	if _, err := h.ReadFile("/pipe"); !errors.Is(err, errNotRegular) {
		t.Errorf("a pipe: got %v", err)
	}
	if data, err := (&Host{}).ReadFile(os.DevNull); len(data) > 0 || err != nil {
		t.Errorf("a masked file: got %q, %v", data, err)
	}
	long := time.Unix(1e9, 0)
	for _, path := range []string{"/etc", "/etc/config"} {
		must(t, os.Chtimes(h.root+path, long, long))
		_, _ = h.ReadFile(path)
		_, _ = h.ReadDir(path)
		var stat unix.Stat_t
		if must(t, unix.Stat(h.root+path, &stat)); stat.Atim.Sec != long.Unix() {
			t.Errorf("the access time of %s was written", path)
		}
	}
}
