package describe

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/checks/kernel"
	"nodevet/probes/description"
	"nodevet/probes/host"
)

func (r *Reader) system(_ context.Context, s *sheet) {
	s.setPlain(description.Kernel.Name, s.word("/proc/sys/kernel/osrelease"), origin{})
	s.eachLine(cmp.Or(r.Host.FirstPresent("/etc/os-release"), "/usr/lib/os-release"), func(line string, from origin) {
		if name, value, _ := strings.Cut(line, "="); name == "PRETTY_NAME" {
			s.setPlain(description.Image.Name, strings.Trim(value, `"'`), from)
		} else if name == "BUILD_ID" || name == "IMAGE_VERSION" {
			s.setPlain("image build", strings.Trim(value, `"'`), from)
		}
	})
	s.setPlain("cgroups", map[bool]string{false: "v1", true: "v2"}[r.Host.CgroupV2()], origin{})
	if swaps, err := r.Host.Swaps(); s.ok(err) {
		s.setPlain("swap", map[bool]string{false: "off", true: "on"}[len(swaps) > 0], origin{})
	}
	for name, file := range map[string]string{
		"cgroup controllers": "/sys/fs/cgroup/cgroup.controllers", "SELinux enforcing": "/sys/fs/selinux/enforce",
		"AppArmor enabled": "/sys/module/apparmor/parameters/enabled", "transparent huge pages": "/sys/kernel/mm/transparent_hugepage/enabled",
	} {
		if value := s.word(file); value != "" {
			s.setPlain(name, value, origin{})
		}
	}
}

// services lists those that start at boot, such as a firewall or a virus scanner.
func (*Reader) services(_ context.Context, s *sheet) {
	for _, target := range []string{"multi-user", "sysinit"} {
		for _, link := range s.list("/etc/systemd/system/"+target+".target.wants", ".service") {
			// What follows an @ is a device or an id.
			name, _, _ := strings.Cut(strings.TrimSuffix(path.Base(link), ".service"), "@")
			s.setPlain(name, "enabled", origin{})
		}
	}
}

func (r *Reader) boot(_ context.Context, s *sheet) {
	id := s.word("/proc/sys/kernel/random/boot_id")
	seconds, _, _ := strings.Cut(s.word("/proc/uptime"), " ")
	uptime, err := time.ParseDuration(seconds + "s")
	if id == "" || err != nil {
		return
	}
	booted := time.Now().Add(-uptime)
	s.setPlain(description.Boot.Name, id, origin{modified: booted})
	if r.shutdown == nil {
		r.shutdown = new(string(kernel.LastShutdown(r.Host, booted)))
	}
	s.setPlain(description.LastShutdown.Name, *r.shutdown, origin{})
}

func (*Reader) cmdline(_ context.Context, s *sheet) {
	for _, word := range host.Words(s.word("/proc/cmdline")) {
		if word == "--" { // The rest is for init.
			break
		}
		if name, value, found := strings.Cut(word, "="); found {
			s.add(name, value, origin{})
		} else {
			s.setPlain(withoutIDs(name), description.Present, origin{})
		}
	}
}

func (s *sheet) loadedModules() (names []string) {
	for line := range strings.Lines(s.word("/proc/modules")) {
		name, _, _ := strings.Cut(line, " ")
		names = append(names, name)
	}
	return names
}

// modules tells those that someone chose from those that the kernel loads when a pod or a rule first needs them.
func (*Reader) modules(_ context.Context, s *sheet) {
	chosen := map[string]origin{"br_netfilter": {}, "overlay": {}}
	for _, file := range append(s.dropIns("/etc/modules-load.d", "/run/modules-load.d", "/usr/lib/modules-load.d"), "/etc/modules") {
		s.eachLine(file, func(line string, from origin) { chosen[strings.ReplaceAll(strings.Fields(line)[0], "-", "_")] = from })
	}
	for line := range strings.Lines(s.word("/proc/modules")) {
		name, _, _ := strings.Cut(line, " ")
		_, taints, _ := strings.Cut(line, "(")
		if from, listed := chosen[name]; listed || strings.ContainsAny(taints, "PO") { // Those mark a vendor's module.
			s.setPlain(name, cmp.Or(s.word("/sys/module/"+name+"/version"), description.Present), from)
		} else {
			s.setAside(description.Key{Section: description.LoadedModule, Name: name}, description.Present, origin{})
		}
	}
}

func (*Reader) timeSource(_ context.Context, s *sheet) {
	if source := s.word("/sys/devices/system/clocksource/clocksource0/current_clocksource"); source != "" {
		s.setPlain("clock source", source, origin{})
	}
	services := s.follows(description.Service)
	chrony := slices.Concat([]string{"/etc/chrony.conf", "/etc/chrony/chrony.conf"}, s.list("/etc/chrony/conf.d"), s.list("/etc/chrony/sources.d"))
	for _, daemon := range []struct {
		units, files []string
	}{
		{[]string{"chronyd", "chrony"}, chrony},
		{[]string{"ntpd", "ntp", "ntpsec"}, []string{"/etc/ntp.conf", "/etc/ntpsec/ntp.conf"}},
		{[]string{"systemd-timesyncd"}, append([]string{"/etc/systemd/timesyncd.conf"}, s.list("/etc/systemd/timesyncd.conf.d", ".conf")...)},
	} {
		if !slices.ContainsFunc(services, func(service description.Setting) bool { return slices.Contains(daemon.units, service.Name) }) {
			continue
		}
		for _, file := range daemon.files {
			s.eachLine(file, func(line string, from origin) {
				if servers, found := strings.CutPrefix(line, "NTP="); found {
					s.add("time servers", servers, from)
				} else if words := strings.Fields(line); len(words) > 1 && slices.Contains([]string{"server", "pool", "refclock"}, words[0]) {
					s.add("time servers", words[1], from)
				}
			})
		}
	}
}

func (r *Reader) hardware(_ context.Context, s *sheet) {
	if r.processor == nil { // Reading it wakes every CPU, and it cannot change.
		found := map[string]string{}
		for line := range strings.Lines(s.word("/proc/cpuinfo")) {
			name, value, _ := strings.Cut(line, ":")
			if name = strings.TrimSpace(name); name == "model name" || name == "CPU part" {
				found["CPU model"] = strings.TrimSpace(value)
			}
		}
		if s.err == nil {
			r.processor = found
		}
	}
	for name, value := range r.processor {
		s.setPlain(name, value, origin{})
	}
}

func (r *Reader) size(ctx context.Context, s *sheet) {
	if memory, err := r.Host.Memory(); s.ok(err) {
		s.setPlain(description.MemoryMiB.Name, strconv.FormatInt(memory.Total>>20, 10), origin{})
	}
	if r.cpus == 0 {
		r.cpus = r.Host.CPUs(ctx)
	}
	if r.cpus > 0 {
		s.setPlain(description.CPUs.Name, strconv.FormatInt(r.cpus, 10), origin{})
	}
}

// mounts describes the filesystem under each of the daemons' directories, and those mounted directly inside them.
func (r *Reader) mounts(ctx context.Context, s *sheet) {
	settings := r.Kubelet.Look(ctx).Settings
	dirs := map[string]string{"the kubelet's directory": settings.RootDir, "the pods' logs": settings.PodLogsDir}
	if !r.Runtime.Absent() {
		dirs["the images"] = r.Runtime.ImageDir(ctx)
	}
	if daemon := r.runs[description.Docker]; daemon != nil {
		dirs["Docker's directory"] = daemon.answers[dockerRoot]
	}
	table, err := r.Host.Mounts()
	s.ok(err)
	for name, dir := range dirs {
		if dir == "" {
			s.setUnread("of "+name, "its place is not known")
			continue
		}
		filesystem, err := r.Host.Filesystem(ctx, dir)
		if !s.ok(err) {
			continue
		}
		s.setPlain("of "+name, spellMount(filesystem.Mount)+" at "+filesystem.Point+s.diskKind(filesystem.Device), origin{})
		s.setAside(description.Key{Section: description.Size, Name: "MiB of disk for " + name}, fmt.Sprint(filesystem.Capacity>>20), origin{})
		for _, mount := range table {
			if path.Dir(mount.Point) == dir {
				s.setPlain("at "+withoutIDs(mount.Point), spellMount(mount), origin{})
			}
		}
	}
}

func spellMount(mount host.Mount) string {
	text := mount.Type
	if mount.ReadOnly {
		text += ",ro"
	}
	if mount.NoExec {
		text += ",noexec"
	}
	return text
}

// diskKind names the disk that holds a partition. Its own name goes by the order in which the disks were found.
func (s *sheet) diskKind(device string) string {
	if !strings.HasPrefix(device, "/dev/") {
		return ""
	}
	for _, disk := range s.list("/sys/block") {
		if name := path.Base(device); name == path.Base(disk) || s.host.Exists(disk+"/"+name) {
			if model := s.word(disk + "/device/model"); model != "" {
				return ", on a disk of the model " + model
			}
		}
	}
	return ""
}
