package reboot

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-systemd/v22/unit"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/node"
)

const (
	reasonOnlyInMemory health.Reason = "OnlyInMemory"
	reasonMountLost    health.Reason = "MountLostAtBoot"

	etcdDir     = "/var/lib/etcd"
	resolvedDir = "/run/systemd/resolve"
)

// Storage finds what the daemons need, and a reboot takes away.
func Storage(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "reboot.storage", OS: health.Linux,
		Reads: "the filesystems under the daemons' units, configs, credentials and data, against /etc/fstab, mount units and what runs at boot",
		Why:   "A reboot empties a tmpfs, and forgets a disk that was mounted by hand.",
		Run:   func(ctx context.Context) health.Result { return judgeStorage(ctx, env, reader.read(ctx)) },
	}, reasonOnlyInMemory, reasonMountLost)
}

// storage is the host's mounts, now and at boot.
type storage struct {
	*host.Host
	mounts []host.Mount
	// kubeletAge is how long the kubelet has run.
	kubeletAge time.Duration
}

func judgeStorage(ctx context.Context, env *node.Env, next nextStart) health.Result {
	if fromImage(env.Profile) {
		return health.Skipped("the %s image lays out its disks at every boot", env.Profile.Name)
	}
	s := storage{Host: env.Host}
	var err error
	if s.mounts, err = s.Mounts(); err != nil {
		return health.Skipped("this host does not show its mounts")
	}
	if process := env.Kubelet.Look(ctx).Process; process != nil {
		s.kubeletAge, _ = s.Age(process)
	}
	files := slices.Concat(next.kubelet.Needs, next.kubelet.Inputs, []string{etcdDir})
	dirs := []string{next.kubelet.Settings.RootDir, env.Profile.Kubelet.DataDir, etcdDir}
	for _, d := range next.daemons() {
		files, dirs = append(files, d.config.Files...), append(dirs, d.config.DataDir)
	}
	for _, name := range services(ctx, env) {
		if unit := systemd.Load(s, name); unit.Defined() && !strings.Contains(unit.Files[0], "/generator") {
			files = slices.Concat(files, unit.Files[:1], unit.RequiredFiles())
		}
	}
	var found obstacles
	s.findVolatile(s.present(files), &found)
	if !boot.InContainer(s.Host) {
		s.findUnrestored(s.present(append(files, dirs...)), s.present(dirs), &found)
	}
	return found.or(health.Passed("the daemons' files and data are on filesystems that come back at boot"))
}

// present returns the real paths of those that exist.
func (s storage) present(paths []string) (found []string) {
	for _, name := range paths {
		if path.IsAbs(name) && s.Exists(name) && !slices.Contains(found, s.RealPath(name)) {
			found = append(found, s.RealPath(name))
		}
	}
	return found
}

func inMemory(mount host.Mount) bool { return mount.Type == "tmpfs" || mount.Type == "ramfs" }

func (s storage) findVolatile(files []string, found *obstacles) {
	var dirs []string
	for _, file := range files {
		mount, place := host.MountOf(s.mounts, file), "a tmpfs"
		if !inMemory(mount) && host.Under(file, "/tmp") && s.emptiesTmp() {
			mount.Point, place = "/tmp", "/tmp"
		} else if !inMemory(mount) || mount.Point == "/" {
			continue
		}
		if path.Dir(file) == resolvedDir && !s.startsResolved() {
			found.add(reasonOnlyInMemory, "run `systemctl enable systemd-resolved`", "pods need %s, which is on a tmpfs, and systemd-resolved will not start to write it", file)
		}
		// Whatever manages the network writes its resolv.conf at each boot.
		if !strings.HasSuffix(file, "resolv.conf") && !slices.Contains(dirs, path.Dir(file)) && !s.madeAtBoot(file, mount.Point) {
			dirs = append(dirs, path.Dir(file))
			found.add(reasonOnlyInMemory, "move it to a disk, and correct the setting that names it", "the node needs %s, which is on %s that a reboot empties", file, place)
		}
	}
}

func (s storage) startsResolved() bool {
	const name = "systemd-resolved.service"
	byVendor := s.Exists("/usr/lib/systemd/system/sysinit.target.wants/"+name) || s.Exists("/usr/lib/systemd/system/multi-user.target.wants/"+name)
	return systemd.Wanted(s, "systemd-resolved") || byVendor && !systemd.Masked(s, name)
}

func (s storage) emptiesTmp() bool {
	return slices.ContainsFunc(s.ConfigLines(s.FirstPresent("/etc/tmpfiles.d/tmp.conf", "/usr/lib/tmpfiles.d/tmp.conf")), func(line string) bool {
		return strings.HasPrefix(strings.Join(strings.Fields(line), " "), "D /tmp ")
	})
}

// madeAtBoot reports whether a file was written as the host came up and before the kubelet did, or something at boot names it.
func (s storage) madeAtBoot(file, mountPoint string) bool {
	const longBoot = 5 * time.Minute
	info, err := s.Stat(file)
	if booted, known := boot.Time(s.Host); err == nil && known && boot.BySystemd(s.Host) &&
		info.ModTime().Sub(booted) < longBoot && time.Since(info.ModTime()) > s.kubeletAge && !host.Under(file, "/run/systemd") {
		return true
	}
	dir := path.Dir(file)
	return boot.Mentions(s.Host, file) || dir != mountPoint && !host.Under(dir, "/run/systemd") && boot.Mentions(s.Host, dir)
}

// findUnrestored looks at the mounts under all paths. Where systemd is not there to account for every mount, it looks only
// at those on the daemons' own directories.
func (s storage) findUnrestored(paths, ownDirs []string, found *obstacles) {
	var judged []string
	for _, name := range paths {
		mount := host.MountOf(s.mounts, name)
		// The kubelet and Docker bind their directories onto themselves.
		for mount.Point != "/" && mount.Point != "" && host.MountOf(s.mounts, path.Dir(mount.Point)).Number == mount.Number {
			mount = host.MountOf(s.mounts, path.Dir(mount.Point))
		}
		if slices.Contains(judged, mount.Point) || !boot.BySystemd(s.Host) && !slices.Contains(ownDirs, mount.Point) {
			continue
		}
		if judged = append(judged, mount.Point); !s.mountedAtBoot(mount) {
			found.add(reasonMountLost, "add it to /etc/fstab", "the node needs %s, which is on %s, and nothing mounts that on %s at boot", name, mount.Device, mount.Point)
		}
	}
}

func (s storage) mountedAtBoot(mount host.Mount) bool {
	// The initramfs mounts these, ZFS its own, and systemd-sysext its overlays.
	if slices.Contains([]string{"", "/", "/usr", "/etc", "/nix"}, mount.Point) || inMemory(mount) || mount.Type == "zfs" || mount.Type == "overlay" {
		return true
	}
	name := unit.UnitNamePathEscape(mount.Point) + ".mount"
	for _, entry := range boot.Fstab(s.Host) {
		// An entry may be a server that hangs, or an automount that is idle.
		if s.BestEffort().RealPath(entry.Point) == mount.Point && (!entry.Has("noauto") || entry.Has("x-systemd.automount")) && (holdsBoot(entry) || mountFault(s.Host, entry, mount) == "") {
			return true
		}
	}
	// A unit that came from fstab shows only what the file said at the last reload.
	fromFstab := slices.Contains(s.ConfigLines("/run/systemd/generator/"+name), "SourcePath=/etc/fstab")
	return !fromFstab && systemd.Exists(s, name) || s.Exists("/run/ostree-booted") && mount.Point == "/var" || boot.Mentions(s.Host, mount.Point)
}
