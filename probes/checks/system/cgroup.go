package system

import (
	"context"
	"slices"
	"strings"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonCgroupV1          health.Reason = "CgroupV1"
	reasonControllerMissing health.Reason = "CgroupControllerMissing"
	reasonDriverMismatch    health.Reason = "CgroupDriverMismatch"
)

// CgroupVersion is the check cgroup.version.
func CgroupVersion(env *node.Env) health.Check {
	return health.Check{
		ID: "cgroup.version", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonCgroupV1, "cgroup v1", "cgroup v2", "mountpoint for", "cgroup subsystem")},
		Reads:    "/sys/fs/cgroup, and the kubelet's version and failCgroupV1",
		Why:      "From 1.35 the kubelet refuses cgroup v1 by default, and before 1.19 it cannot use v2.",
		Run:      checks{env}.cgroupVersion,
	}
}

// CgroupControllers is the check cgroup.controllers.
func CgroupControllers(env *node.Env) health.Check {
	return health.Check{
		ID: "cgroup.controllers", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{{
			Reason: reasonControllerMissing,
			Keywords: []string{
				"cgroup subsystem", "mountpoint for", "missing controllers", "missing paths", "root container [",
				"find cgroup mounts", "supported cgroup mounts", "find memory cgroup", "cgroup (v2)", "no cpu controller",
			},
			Causes: append(health.KubeletCannotStart(), health.Effect{ID: health.MemoryAvailable}, health.Effect{ID: health.PodsStart}),
		}},
		Reads: "/sys/fs/cgroup/cgroup.controllers, or /proc/cgroups on cgroup v1",
		Why:   "The kubelet exits without them, and Raspberry Pi OS ships with the memory controller off.",
		Run:   checks{env}.cgroupControllers,
	}
}

// CgroupDriver is the check cgroup.driver.
func CgroupDriver(env *node.Env) health.Check {
	return health.Check{
		ID: "cgroup.driver", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{{
			Reason: reasonDriverMismatch, Keywords: []string{"cgroup driver", "cgroup manager", "cgroupspath", "cgroup-parent"},
			Causes: append(health.KubeletCannotStart(), health.Effect{ID: health.PodsStart}),
		}},
		Reads: "the kubelet's cgroupDriver, and the driver that the running runtime reports",
		Why:   "When the two differ the node is Ready, but its pods never start or restart every few minutes.",
		Run:   checks{env}.cgroupDriver,
	}
}

func (s checks) cgroupVersion(ctx context.Context) health.Result {
	settings := s.settings(ctx)
	version := settings.Version
	switch {
	case s.Host.CgroupV2() && !version.AtLeast(19):
		return s.stopsKubelet(ctx, health.Failed(reasonCgroupV1, "this host uses cgroup v2, which the kubelet %s cannot", version).
			WithRemedy("use a newer kubelet, or boot with systemd.unified_cgroup_hierarchy=0"))
	case s.Host.CgroupV2():
		return health.Passed("this host uses cgroup v2")
	case len(s.Host.Names("/sys/fs/cgroup")) == 0:
		return health.Skipped("this host does not show its cgroups")
	}
	upgrade := s.Advice().KernelArg("systemd.unified_cgroup_hierarchy=1")
	if s.Profile.Name == "talos" {
		upgrade = s.Advice().KernelArg("talos.unified_cgroup_hierarchy=1")
	}
	remedy := upgrade + ", or set failCgroupV1 to false in " + s.Advice().KubeletConfig()
	chosen, verified := settings.FailCgroupV1 != nil, s.Profile.Verifies && !s.joined(ctx)
	switch {
	case verified && version.AtLeast(35) && (version.Known() || !chosen || !*settings.FailCgroupV1): // kubeadm goes by the kubelet's version, and does not read its config.
		return failIf(version.Known())(reasonCgroupV1, "this host uses cgroup v1, which %s refuses from 1.35, whatever failCgroupV1 says", s.Profile.Name).
			WithRemedy("%s; or set failCgroupV1 to false and give %s %s", upgrade, s.Profile.Name, skipVerification)
	case chosen && *settings.FailCgroupV1:
		return health.Failed(reasonCgroupV1, "this host uses cgroup v1 and failCgroupV1 is set").
			WithRemedy("%s", remedy)
	case chosen, !version.AtLeast(31):
		return health.Passed("this host uses cgroup v1, which the kubelet allows")
	case version.Known() && version.AtLeast(35):
		return s.stopsKubelet(ctx, health.Failed(reasonCgroupV1, "this host uses cgroup v1, which the kubelet %s refuses", version).WithRemedy("%s", remedy))
	default:
		return health.Warned(reasonCgroupV1, "this host uses cgroup v1, which kubelets from 1.35 refuse").WithRemedy("%s", remedy)
	}
}

func (s checks) cgroupControllers(ctx context.Context) health.Result {
	needed := []string{"cpu", "cpuset", "memory", "pids"}
	if !s.Host.CgroupV2() {
		needed = append(needed, "cpuacct", "devices", "freezer")
	}
	enabled, err := s.enabledControllers()
	if err != nil {
		return cannotRead("its cgroup controllers", err)
	}
	missing := slices.DeleteFunc(slices.Clone(needed), func(name string) bool { return slices.Contains(enabled, name) })
	if len(missing) == 0 {
		return health.Passed("the %s controllers are enabled", words.List(needed))
	}
	remedy := "take cgroup_disable off the kernel's command line and reboot; in a container, have them delegated to it"
	if file := s.Host.FirstPresent("/boot/firmware/cmdline.txt", "/boot/cmdline.txt"); file != "" && slices.Contains(missing, "memory") {
		remedy = "add cgroup_enable=memory cgroup_memory=1 to the one line of " + file + " and reboot"
	}
	result := s.stopsKubelet(ctx, health.Failed(reasonControllerMissing, "cgroup controllers that the kubelet needs are not enabled: %s", words.List(missing)).
		WithRemedy("%s", remedy).WithFacts(health.Facts{Items: missing}))
	if !slices.Contains(missing, "memory") { // Only without that one is there nothing to measure.
		return result.Sparing(health.MemoryAvailable)
	}
	return result
}

func (s checks) enabledControllers() ([]string, error) {
	if s.Host.CgroupV2() {
		list, err := s.Host.ReadFile("/sys/fs/cgroup/cgroup.controllers")
		return strings.Fields(string(list)), err
	}
	table, err := s.Host.ReadFile("/proc/cgroups")
	var enabled []string
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[3] == "1" {
			enabled = append(enabled, fields[0])
		}
	}
	return enabled, err
}

func (s checks) cgroupDriver(ctx context.Context) health.Result {
	state := s.Kubelet.Look(ctx)
	settings := state.Settings
	if s.Profile.Runtime.Bundled && (settings.Assumed || s.Profile.Kubelet.RancherConfig != "") {
		return health.Skipped("%s sets the driver of both the kubelet and the runtime", s.Profile.Name)
	}
	found, announced, err := s.Runtime.CgroupDriver(ctx)
	onDocker := !s.Runtime.IndependentOfDocker(ctx)
	if err != nil && onDocker {
		engine, dockerErr := s.Docker.Engine(ctx)
		found, err = engine.CgroupDriver, dockerErr
	}
	switch {
	case err != nil || found != cri.Systemd && found != cri.Cgroupfs:
		return health.Skipped("the runtime does not report its cgroup driver")
	case announced && settings.Version.AtLeast(31):
		return health.Passed("the runtime uses the %s driver, and a kubelet from 1.31 follows it", found)
	case state.SettingsErr != nil, settings.Assumed && s.Profile.Kubelet.CgroupDriver == "":
		return health.Skipped("the runtime uses the %s driver, and the kubelet's is not known yet", found)
	}
	return s.judgeDrivers(settings.CgroupDriver, found, onDocker).WithFacts(health.Facts{Found: found, Wanted: settings.CgroupDriver})
}

func (s checks) judgeDrivers(kubelet, runtime string, onDocker bool) health.Result {
	if kubelet == runtime {
		return health.Passed("the kubelet and the runtime both use the %s driver", runtime)
	}
	// On cgroup v1, systemd leaves alone the cgroups that a runtime makes behind its back.
	breaks := onDocker || runtime == cri.Systemd || s.Host.CgroupV2()
	result := failIf(breaks)(reasonDriverMismatch, "the kubelet's cgroup driver is %s and the runtime's is %s", kubelet, runtime)
	if !onDocker { // Only dockershim compares the two as the kubelet starts.
		result = result.Sparing(health.KubeletHealth)
	}
	switch {
	case runtime == cri.Systemd:
		return result.WithRemedy("set cgroupDriver to systemd in %s, and restart it", s.Advice().KubeletConfig())
	case onDocker:
		return result.WithRemedy(`add "exec-opts": ["native.cgroupdriver=systemd"] to /etc/docker/daemon.json, and restart Docker`)
	default:
		return result.WithRemedy("set SystemdCgroup = true in runc's options in containerd's config.toml, or cgroup_manager in CRI-O's, and restart the runtime")
	}
}
