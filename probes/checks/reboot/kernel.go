package reboot

import (
	"context"
	"path"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonKernelBroken  health.Reason = "KernelWouldNotBoot"
	reasonModulesAbsent health.Reason = "KernelLacksModules"
	reasonBootFull      health.Reason = "BootPartitionFull"

	reinstallKernel = "install that kernel's packages again, or make the running kernel the default"
)

// Kernel examines the kernel that the boot loader will pick.
func Kernel(env *node.Env) health.Check {
	return check(health.Check{
		ID: "reboot.kernel", OS: health.Linux,
		Reads: "GRUB's default entry, or else the newest kernel in /boot: its image, initramfs, root disk and modules, and the room in /boot",
		Why:   "An update that was cut short, as by a full /boot, leaves a default kernel that does not boot or cannot run pods.",
		Run:   func(ctx context.Context) health.Result { return judgeKernel(ctx, env.Host) },
	}, reasonKernelBroken, reasonModulesAbsent, reasonRescueBoot)
}

func judgeKernel(ctx context.Context, h *host.Host) health.Result {
	if boot.InContainer(h) {
		return health.Skipped("this node is a container, with no kernel of its own")
	}
	next := boot.NextKernel(h)
	running, _ := h.KernelRelease()
	var found obstacles
	none := health.Skipped("this host shows no kernel in /boot")
	if next.Image != "" {
		none = health.Passed("the next kernel, %s, has its files and its modules", next.Image)
		checkBootFiles(h, next, running, &found)
		checkArgs(h, next, &found)
		if next.Release() != "" && (next.Source != "" || next.Release() != running) {
			checkModules(h, next.Release(), running, &found)
		}
	}
	for _, module := range podModules() {
		if file := boot.BlocksModule(h, module, false); file != "" && module != "br_netfilter" && h.ModuleLoaded(module) {
			found.add(reasonModulesAbsent, "take it out of that file", "this node uses the module %s, and %s keeps it from loading again", module, file)
		}
	}
	const least = 10 << 20
	room := max(sizeOf(h.BestEffort(), boot.InitramfsOf(h.BestEffort(), running)), least)
	if filesystem, err := h.BestEffort().Filesystem(ctx, "/boot"); err == nil && filesystem.Point == "/boot" && !filesystem.ReadOnly && filesystem.Free < room {
		found.add(reasonBootFull, "remove old kernels", "/boot is too full for another initramfs, so the next update would leave a broken one")
	}
	return found.or(none)
}

// sizeOf is -1 for a file that is not there.
func sizeOf(h *host.Host, file string) int64 {
	info, err := h.Stat(file)
	if err != nil {
		return -1
	}
	return info.Size()
}

func checkBootFiles(h *host.Host, next boot.Kernel, running string, found *obstacles) {
	broken := func(format string, args ...any) {
		found.add(reasonKernelBroken, reinstallKernel, "the host would not boot: "+format, args...)
	}
	if sizeOf(h, next.Image) <= 0 {
		broken("its default kernel, %s, is missing or empty", next.Image)
		return
	}
	proven := sizeOf(h, boot.InitramfsOf(h, running))
	if len(next.Initramfs) == 0 && proven > 0 {
		broken("its default kernel, %s, has no initramfs", next.Image)
	}
	for _, file := range next.Initramfs {
		// A host-only image can be a third of a generic one.
		const shrunk = 8
		if size := sizeOf(h, file); size <= 0 {
			broken("%s, the initramfs of its default kernel, is missing or empty", file)
		} else if strings.HasPrefix(path.Base(file), "init") && size < proven/shrunk {
			broken("%s, the initramfs of its default kernel, has %s where the running kernel's has %s", file, words.Bytes(size), words.Bytes(proven))
		}
	}
}

func checkArgs(h *host.Host, next boot.Kernel, found *obstacles) {
	const regenerate = "correct the kernel's command line, and write the boot loader's config again"
	root, _ := next.Args.Value("root")
	now, _ := boot.RunningArgs(h).Value("root")
	if device := boot.DevicePath(root); root != now && strings.HasPrefix(device, "/dev/") && h.Exists("/dev/disk") && h.FirstPresent(device) == "" {
		found.add(reasonKernelBroken, regenerate, "the host would not boot: %s takes the root from %s, which is not there", next.Source, root)
	}
	for _, arg := range next.Args {
		if slices.Contains([]string{"single", "rescue", "emergency", "systemd.unit=rescue.target", "systemd.unit=emergency.target"}, arg) {
			found.add(reasonRescueBoot, "make another entry the default", "the boot loader's default entry has %s, which starts no service", arg)
		}
	}
}

// podModules lists those that pods depend on, where they are loaded.
func podModules() []string {
	return strings.Fields("overlay br_netfilter nf_conntrack nf_nat veth vxlan ip_vs zfs nvidia")
}

// checkModules looks for the modules that the node uses now among those of another kernel.
func checkModules(h *host.Host, release, running string, found *obstacles) {
	dir := "/lib/modules/" + release
	loadable, err := h.ReadText(dir + "/modules.dep")
	if err != nil {
		if release != running || len(h.ConfigLines("/proc/modules")) > 0 {
			found.add(reasonModulesAbsent, reinstallKernel, "the next kernel, %s, has no modules in %s", release, dir)
		}
		return
	}
	if release == running {
		return
	}
	builtIn, _ := h.ReadText(dir + "/modules.builtin")
	index := strings.ReplaceAll(loadable+builtIn, "-", "_")
	needed := podModules()
	for _, link := range h.Interfaces() {
		if driver := "/sys/class/net/" + link + "/device/driver/module"; h.Exists(driver) {
			needed = append(needed, h.LinkName(driver))
		}
	}
	slices.Sort(needed)
	// The drivers of NVIDIA's GPU operator are built as the node starts, and are in neither index.
	before, _ := h.ReadText("/lib/modules/" + running + "/modules.dep")
	missing := slices.DeleteFunc(slices.Compact(needed), func(module string) bool {
		file := "/" + module + ".ko"
		return strings.Contains(index, file) || !h.ModuleLoaded(module) || before != "" && !strings.Contains(strings.ReplaceAll(before, "-", "_"), file)
	})
	if len(missing) > 0 {
		found.add(reasonModulesAbsent, "install that kernel's extra modules, or build them with `dkms autoinstall -k "+words.Shell(release)+"`",
			"the next kernel, %s, lacks %s, which this node uses", release, words.List(missing))
	}
}
