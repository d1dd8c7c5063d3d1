package reboot

import (
	"context"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host/boot"
	"nodevet/probes/node"
)

const (
	reasonCgroupsUnfit health.Reason = "CgroupsWouldNotSuit"
	reasonCgroupSwitch health.Reason = "CgroupVersionWillChange"
)

// Cgroups holds the cgroups of the next boot to the next kubelet.
func Cgroups(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "reboot.cgroups", OS: health.Linux, ForPods: true,
		Reads: "the next kernel's command line, against the next kubelet's version, failCgroupV1 and cgroup driver",
		Why:   "From 1.35 the kubelet refuses cgroup v1 by default, and a kernel argument changes the version only at a boot.",
		Run:   func(ctx context.Context) health.Result { return judgeCgroups(env, reader.read(ctx)) },
	}, reasonCgroupsUnfit)
}

func judgeCgroups(env *node.Env, next nextStart) health.Result {
	h, settings := env.Host, next.kubelet.Settings
	if len(h.Names("/sys/fs/cgroup")) == 0 || !next.kubelet.Joined {
		return health.Skipped("this host shows no cgroups, or has no kubelet")
	}
	var args boot.Args
	if !boot.InContainer(h) {
		args = boot.NextKernel(h).Args
	}
	now := map[bool]int{false: 1, true: 2}[h.CgroupV2()]
	then := cgroupVersionUnder(args, boot.RunningArgs(h), now)
	refusesV1 := settings.Version.Known() && settings.Version.AtLeast(35)
	if settings.FailCgroupV1 != nil {
		refusesV1 = *settings.FailCgroupV1 && settings.Version.AtLeast(31)
	}
	var found obstacles
	if lost := lostController(args, boot.RunningArgs(h)); lost != "" {
		found.add(reasonCgroupsUnfit, "undo that change to the kernel's command line", "the next boot would lack the %s cgroup controller, without which the kubelet exits", lost)
	}
	switch {
	case next.kubelet.Proven && then == now:
	case then == 1 && refusesV1:
		found.add(reasonCgroupsUnfit, env.Advice().KernelArg("systemd.unified_cgroup_hierarchy=1")+", or set failCgroupV1 to false in "+env.Advice().KubeletConfig(),
			"%s would exit, since it refuses cgroup v1, which this host would have", next.theKubelet())
	case then == 2 && !settings.Version.AtLeast(19):
		found.add(reasonCgroupsUnfit, "use a newer kubelet, or boot with systemd.unified_cgroup_hierarchy=0", "%s cannot use cgroup v2, which this host would have", next.theKubelet())
	case then != now:
		found.add(reasonCgroupSwitch, "reboot one such node first, or undo the change to the kernel's command line", "the next boot would switch this host from cgroup v%d to v%d", now, then)
	}
	return found.or(health.Passed("%s can use the cgroup v%d that this host will have", next.theKubelet(), then))
}

// cgroupVersionUnder returns the version that a command line gives. An argument that is dropped was there to change the default.
func cgroupVersionUnder(next, running boot.Args, now int) int {
	const name = "systemd.unified_cgroup_hierarchy"
	value, set := next.Value(name)
	before, wasSet := running.Value(name)
	switch {
	case next == nil || set == wasSet && value == before:
		return now
	case set && slices.Contains([]string{"0", "false", "no", "off"}, value):
		return 1
	default:
		return 2
	}
}

func lostController(next, running boot.Args) string {
	for _, controller := range []string{"memory", "cpu", "cpuset", "pids"} {
		disables := func(arg string) bool {
			list, found := strings.CutPrefix(arg, "cgroup_disable=")
			return found && slices.Contains(strings.Split(list, ","), controller)
		}
		// Raspberry Pi's firmware puts cgroup_disable=memory before the user's arguments.
		enable := "cgroup_enable=" + controller
		if next != nil && !slices.Contains(next, enable) && (slices.ContainsFunc(next, disables) || slices.Contains(running, enable) && slices.ContainsFunc(running, disables)) {
			return controller
		}
	}
	return ""
}
