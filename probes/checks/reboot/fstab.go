package reboot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const reasonMountFails health.Reason = "MountWouldFail"

// Fstab finds the local mounts that the boot waits for, and that will fail.
func Fstab(env *node.Env) health.Check {
	return check(health.Check{
		ID: "reboot.fstab", OS: health.Linux,
		Reads: "/etc/fstab, against the disks, their filesystems and the mount table",
		Why:   "One local mount that fails, and lacks nofail, stops the boot in the emergency shell.",
		Run:   func(context.Context) health.Result { return judgeFstab(env.Host) },
	}, reasonMountFails)
}

func judgeFstab(h *host.Host) health.Result {
	if value, _ := boot.RunningArgs(h).Value("fstab"); boot.InContainer(h) || value == "no" || value == "0" {
		return health.Skipped("this node's boot does not wait for /etc/fstab")
	}
	var found obstacles
	var points []string
	mounts, _ := h.Mounts()
	for _, entry := range boot.Fstab(h) {
		if !holdsBoot(entry) || slices.Contains(points, entry.Point) || systemd.Masked(h, unit.UnitNamePathEscape(entry.Point)+".mount") {
			continue
		}
		points = append(points, entry.Point)
		mounted := host.MountOf(mounts, h.RealPath(entry.Point))
		if mounted.Point != h.RealPath(entry.Point) {
			mounted = host.Mount{}
		}
		if fault := mountFault(h, entry, mounted); fault != "" {
			found.add(reasonMountFails, fmt.Sprintf("correct or remove line %d, or add nofail to its options", entry.Line),
				"/etc/fstab mounts %s %s, so the boot would stop in the emergency shell", entry.Point, fault)
		}
	}
	return found.or(health.Passed("nothing in /etc/fstab will hold up the boot"))
}

// holdsBoot reports whether the boot fails with an entry. The root is mounted by the kernel's command line.
func holdsBoot(entry boot.Entry) bool {
	ofKernel := entry.Point == "/" || entry.Point == "/run" || slices.ContainsFunc([]string{"/proc", "/sys", "/dev"}, func(dir string) bool { return host.Under(entry.Point, dir) })
	remote := host.Mount{Type: entry.Type}.Remote() || entry.Has("_netdev")
	return strings.HasPrefix(entry.Point, "/") && entry.Type != "swap" && !ofKernel && !remote &&
		!entry.Has("nofail", "noauto", "x-systemd.automount", "comment=systemd.automount") &&
		!slices.ContainsFunc(entry.Options, func(option string) bool { return strings.HasPrefix(option, "x-systemd.wanted-by=") })
}

// mountFault says why an entry will fail, in words that follow its mount point. mounted is what is there now, if anything.
func mountFault(h *host.Host, entry boot.Entry, mounted host.Mount) string {
	if option, meant := misspeltOption(entry); option != "" {
		return fmt.Sprintf("with the option %s, which is not %s", option, meant)
	}
	device := boot.DevicePath(entry.Source)
	if entry.Has("bind", "rbind") || !strings.HasPrefix(device, "/") || strings.HasPrefix(entry.Type, "fuse") {
		return ""
	}
	// Without udev, a disk that is mounted has no links to show for it.
	if h.FirstPresent(device) == "" && (mounted.Point == "" || h.Exists("/dev/disk/by-uuid")) {
		return fmt.Sprintf("from %s, which is not there", entry.Source)
	}
	actual, known := mounted.Type, mounted.Point != "" && h.RealPath(mounted.Device) == h.RealPath(device)
	if !known {
		actual, known = boot.FilesystemOn(h, device)
	}
	switch wanted := entry.Type; {
	case !known || entry.Has("x-systemd.makefs"):
	case actual == "":
		return fmt.Sprintf("from %s, which holds no filesystem", entry.Source)
	case wanted != "" && wanted != "auto" && family(actual) != "" && family(actual) != family(wanted) && !strings.Contains(wanted, ","):
		return fmt.Sprintf("as %s, and %s holds %s", words.Clip(wanted, 64), entry.Source, actual)
	}
	return ""
}

// family groups the types that can mount one another's disks. It is empty for a type that may go by several names.
func family(kind string) string {
	return map[string]string{"ext2": "ext", "ext3": "ext", "ext4": "ext", "xfs": "xfs", "btrfs": "btrfs"}[kind]
}

// misspeltOption finds a slip in one of the usual options. A filesystem refuses any option that it does not know.
// XFS does know nouuid.
func misspeltOption(entry boot.Entry) (option, meant string) {
	usual := []string{"defaults", "nofail", "noatime", "nodiratime", "relatime", "discard", "_netdev", "noexec", "nosuid"}
	letters := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	for _, option := range entry.Options {
		for _, meant := range usual {
			if _, edits := words.Nearest(option, []string{meant}); option != meant && option != "nouuid" && (edits <= 1 || slices.Equal(letters(option), letters(meant))) {
				return option, meant
			}
		}
	}
	return "", ""
}
