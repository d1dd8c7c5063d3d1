package host

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// shutDown returns an error for an ext4 or XFS that has shut down, as after losing its disk. Such a filesystem still
// shows rw and reports its size, but refuses to read an extended attribute. One that does not exist costs no I/O.
func shutDown(local string, magic int64, mount Mount) error {
	if magic != unix.EXT4_SUPER_MAGIC && magic != unix.XFS_SUPER_MAGIC {
		return nil
	}
	_, err := unix.Getxattr(local, "security.nodevet", nil)
	switch {
	case !errors.Is(err, unix.EIO):
		return nil
	case mount.Device == "":
		return fmt.Errorf("its filesystem has shut down: %w", err)
	default:
		return fmt.Errorf("the %s filesystem on %s, mounted at %s, has shut down: %w", mount.Type, mount.Device, mount.Point, err)
	}
}

// stoppedByError reports whether an ext4 that stops writing at its first error has had one since it was mounted.
// Some kernels then go on showing rw and answering every read. The answer is as fresh as the mount table.
func (h *Host) stoppedByError(mount Mount) bool {
	if mount.Type != "ext4" {
		return false
	}
	if stopped, known := h.caches().mounts.stopped.Load(mount.Number); known {
		return stopped == true
	}
	name := path.Base(mount.Device)
	if link, err := os.Readlink(h.kernelPath("/sys/dev/block/" + mount.Number)); err == nil {
		name = path.Base(link)
	}
	stopped := h.ext4FailedSinceMount(name) && slices.Contains(h.ConfigLines("/proc/fs/ext4/"+name+"/options"), "errors=remount-ro")
	h.caches().mounts.stopped.Store(mount.Number, stopped)
	return stopped
}

// ext4FailedSinceMount dates the mount by the journal's thread, since an error is remembered until fsck.
func (h *Host) ext4FailedSinceMount(name string) bool {
	failed, _ := h.readInt("/sys/fs/ext4/" + name + "/last_error_time")
	if failed == 0 {
		return false
	}
	var journal Process
	pid, _ := h.readInt("/sys/fs/ext4/" + name + "/journal_task")
	stat, _ := h.ReadFile(procFile(int(pid), "stat"))
	parseStat(string(stat), &journal)
	uptime, err := h.Uptime()
	// The error's time is rounded down to a second.
	return err == nil && time.Since(time.Unix(failed, 0)) < uptime-journal.Born+time.Second
}
