// Package boot reads what a Linux host's next boot will act on: fstab, the boot loader's entries, and the scripts that run.
package boot

import (
	"path"
	"slices"
	"strings"
	"time"

	"nodevet/probes/host"
)

// BySystemd reports whether systemd booted the host, and so whether its units tell all that a boot does.
func BySystemd(h *host.Host) bool { return h.Exists("/run/systemd/system") }

// InContainer reports whether the node is a container, whose kernel, mounts, name and address are given to it.
func InContainer(h *host.Host) bool {
	// Docker and Podman give each container its host name as a mount.
	mounts, _ := h.Mounts()
	return h.Exists("/run/systemd/container") || slices.ContainsFunc(mounts, func(m host.Mount) bool { return m.Point == "/etc/hostname" })
}

// Time returns when the host's first process started, and whether that is known.
func Time(h *host.Host) (time.Time, bool) {
	first, err := h.Process(1)
	if err != nil {
		return time.Time{}, false
	}
	first.Born = max(first.Born, time.Nanosecond) // It can start within the first tick.
	age, known := h.Age(first)
	return time.Now().Add(-age), known
}

// Args is a kernel's command line.
type Args []string

// RunningArgs returns the command line of the kernel that runs.
func RunningArgs(h *host.Host) Args {
	text, _ := h.ReadText("/proc/cmdline")
	return host.Words(text)
}

// Value returns an argument's last value, and whether it is there at all.
func (args Args) Value(name string) (string, bool) {
	for _, arg := range slices.Backward(args) {
		if key, value, _ := strings.Cut(arg, "="); key == name {
			return value, true
		}
	}
	return "", false
}

// Mentions reports whether anything that runs at boot names a path or an address: an enabled unit, a script that one
// runs, or another of the usual hooks. nodevet cannot tell what a script does, so that is taken to restore it.
func Mentions(h *host.Host, text string) bool {
	files := []string{"/etc/rc.local", "/etc/rc.d/rc.local", "/etc/crontab", "/var/spool/cron/crontabs/root", "/var/spool/cron/root"}
	dirs := []string{"/etc/tmpfiles.d", "/usr/lib/tmpfiles.d", "/etc/cron.d", "/etc/local.d", "/var/lib/cloud/scripts/per-boot"}
	for _, name := range h.Names("/etc/systemd/system") {
		if slices.Contains([]string{".wants", ".requires", ".d"}, path.Ext(name)) {
			dirs = append(dirs, "/etc/systemd/system/"+name)
		}
	}
	return slices.ContainsFunc(append(files, FilesIn(h, dirs...)...), func(file string) bool {
		lines := scriptLines(h, file)
		if path.Ext(file) == ".service" || strings.HasSuffix(path.Dir(file), ".service.d") {
			lines = commandsOf(h, lines)
		}
		return slices.ContainsFunc(lines, func(line string) bool { return HasWord(line, text) })
	})
}

// commandsOf returns what a unit runs, with the lines of the scripts among that. A daemon's own flags name what it
// needs and not what it makes, so only a oneshot's ExecStart counts.
func commandsOf(h *host.Host, unit []string) (lines []string) {
	for _, line := range unit {
		key, command, _ := strings.Cut(line, "=")
		if key == "RuntimeDirectory" {
			lines = append(lines, "/run/"+command)
		}
		if !strings.HasPrefix(key, "ExecStart") {
			continue
		}
		if key != "ExecStart" || slices.Contains(unit, "Type=oneshot") {
			lines = append(lines, command)
		}
		for _, word := range host.Words(strings.TrimLeft(command, "-@:+!")) {
			if !path.IsAbs(word) {
				continue
			}
			if text := smallFile(h, word); strings.HasPrefix(text, "#!") {
				lines = append(lines, scriptLines(h, word)...)
			}
		}
	}
	return lines
}

func scriptLines(h *host.Host, file string) []string {
	if smallFile(h, file) == "" {
		return nil
	}
	return h.ConfigLines(file)
}

// smallFile reads a file that could be a script or a config. Programs and devices give nothing.
func smallFile(h *host.Host, file string) string {
	const largest = 128 << 10
	if info, err := h.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	text, _ := h.ReadText(file)
	return text
}

// FilesIn lists what some directories hold.
func FilesIn(h *host.Host, dirs ...string) (files []string) {
	for _, dir := range dirs {
		for _, name := range h.Names(dir) {
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

// HasWord reports whether a path or an address is in a text, other than as part of a longer name or number.
func HasWord(text, word string) bool {
	inName := func(b byte) bool {
		return b == '_' || b >= '0' && b <= '9' || b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z'
	}
	for at := 0; word != ""; at++ {
		i := strings.Index(text[at:], word)
		if i < 0 {
			break
		}
		at += i
		if end := at + len(word); (at == 0 || !inName(text[at-1])) && (end == len(text) || !inName(text[end])) {
			return true
		}
	}
	return false
}

// ConfiguresAddress reports whether a network manager's config or lease, or the kernel's command line, names an address.
func ConfiguresAddress(h *host.Host, address string) bool {
	files := append(FilesIn(h,
		"/etc/netplan", "/run/netplan", "/lib/netplan", "/etc/network/interfaces.d", "/run/network/interfaces.d", "/etc/systemd/network",
		"/usr/lib/systemd/network", "/etc/NetworkManager/system-connections", "/run/NetworkManager/system-connections",
		"/etc/sysconfig/network-scripts", "/etc/sysconfig/network", "/etc/netctl", "/etc/wireguard", "/etc/keepalived", "/etc/nmstate",
		"/var/lib/dhcp", "/var/lib/dhclient", "/var/lib/NetworkManager", "/var/lib/wicked", "/run/systemd/netif/leases",
	), "/etc/network/interfaces", "/etc/dhcpcd.conf")
	// What netplan generated is from the last time that it was applied.
	files = append(files, slices.DeleteFunc(FilesIn(h, "/run/systemd/network"), func(file string) bool { return strings.Contains(file, "netplan") })...)
	names := func(line string) bool { return HasWord(line, address) }
	for _, file := range files {
		if strings.HasSuffix(file, ".network.d") {
			files = append(files, FilesIn(h, file)...)
		}
	}
	return slices.ContainsFunc(files, func(file string) bool { return slices.ContainsFunc(scriptLines(h, file), names) }) ||
		slices.ContainsFunc(RunningArgs(h), names) || Mentions(h, address)
}
