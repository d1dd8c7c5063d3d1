package kernlog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nodevet/probes/host"
)

// open picks the best means of reading the host's log. It returns no log when Access.Err says why.
func open(h *host.Host) (log, Access) {
	var stat unix.Stat_t
	device, err := h.Path(devicePath)
	if err == nil {
		err = unix.Stat(device, &stat)
	}
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		return &savedLog{path: device}, Access{Means: "the saved log at " + devicePath}
	}
	proc, _ := h.Path("/proc/")
	var filesystem unix.Statfs_t
	if unix.Statfs(proc, &filesystem) != nil || filesystem.Type != unix.PROC_SUPER_MAGIC {
		return nil, Access{Err: fmt.Errorf("%w: this root is not that of a running host, and has no saved log at %s", ErrNone, devicePath)}
	}
	isLog := err == nil && stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 11)
	access := Access{Live: true, Shared: err == nil && !isLog || inContainer(proc)}
	if isLog {
		if file, err := watch(device); err == nil {
			access.Means = devicePath
			return &deviceLog{watchedFile: file}, access
		}
	}
	ring, err := openSyslog(proc + "/kmsg")
	if errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%s does not open, and syslog(2) needs the capability SYSLOG: %w", devicePath, err)
	}
	if access.Means, access.Err = "syslog(2)", err; err != nil {
		return nil, access
	}
	return ring, access
}

// inContainer reports whether the host's PID 1 is outside the kernel's first PID namespace, whose number is fixed.
func inContainer(proc string) bool {
	namespace, err := os.Readlink(proc + "/1/ns/pid")
	return err == nil && namespace != "pid:[4026531836]"
}

// BootID tells this boot from others. It is empty when that is not known.
func BootID(h *host.Host) string {
	id, _ := h.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Uptime is how long ago the host booted, or 0 when that is not known.
func Uptime(h *host.Host) time.Duration {
	text, _ := h.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(text), " ")
	up, _ := time.ParseDuration(seconds + "s")
	return up
}
