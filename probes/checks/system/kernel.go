package system

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonOldKernel      health.Reason = "KernelTooOld"
	reasonFeatureMissing health.Reason = "KernelFeatureMissing"
	reasonModuleMissing  health.Reason = "ModuleMissing"
	reasonTunablesDiffer health.Reason = "KernelDefaultsDiffer"

	moduleAdvice = "install the modules of the running kernel, or reboot into the kernel whose modules are installed"
)

// KernelVersion is the check kernel.version.
func KernelVersion(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.version", Area: health.Precondition, OS: health.Linux, Stage: health.BeforeJoin,
		Reads: "the kernel's release",
		Why:   "No installer accepts a kernel before 3.10, and kubeadm 1.32 and 1.33 refuse one before 4.19.",
		Run:   checks{env}.kernelVersion,
	}
}

// KernelFeatures is the check kernel.features.
func KernelFeatures(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.features", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonFeatureMissing, "kmsg")},
		Reads:    "/proc/self/ns, /proc/self/status and /dev/kmsg",
		Why:      "Containers need namespaces and seccomp, and the kubelet exits without /dev/kmsg, which LXC leaves out.",
		Run:      checks{env}.kernelFeatures,
	}
}

// Overlay is the check kernel.overlay.
func Overlay(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.overlay", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Reads: "/proc/filesystems and the kernel's lists of modules",
		Why:   "Runtimes unpack images onto overlayfs unless told otherwise.",
		Run:   checks{env}.overlay,
	}
}

// Tunables is the check kernel.tunables.
func Tunables(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.tunables", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonTunablesDiffer, "kernel flag")},
		Reads:    "the kubelet's protectKernelDefaults, and the six sysctls that it guards",
		Why:      "With that setting, which CIS profiles turn on, the kubelet exits instead of changing them.",
		Run:      checks{env}.tunables,
	}
}

func (s checks) kernelVersion(ctx context.Context) health.Result {
	release, err := s.Host.KernelRelease()
	if err != nil {
		return cannotRead("its kernel's release", err)
	}
	parsed, err := version.ParseGeneric(release)
	facts := health.Facts{Version: release}
	if err != nil || parsed.AtLeast(version.MajorMinor(4, 19)) {
		return health.Passed("the kernel is %s", release).WithFacts(facts)
	}
	kubelet := s.settings(ctx).Version
	refused := parsed.LessThan(version.MajorMinor(3, 10)) || s.Profile.Verifies && kubelet.AtLeast(32) && !kubelet.AtLeast(34)
	return failIf(refused && !s.joined(ctx))(reasonOldKernel, "the kernel is %s, and current releases of Kubernetes expect 4.19 or later", release).
		WithRemedy("upgrade the kernel").WithFacts(facts)
}

func (s checks) kernelFeatures(ctx context.Context) health.Result {
	entries, err := s.Host.ReadDir("/proc/self/ns")
	if err != nil {
		return cannotRead("its namespaces", err)
	}
	var missing []string
	for _, kind := range []string{"ipc", "mnt", "net", "pid", "uts"} {
		if !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == kind }) {
			missing = append(missing, kind+" namespaces")
		}
	}
	if status, err := s.Host.ReadFile("/proc/self/status"); err == nil && !strings.Contains(string(status), "\nSeccomp:") {
		missing = append(missing, "seccomp")
	}
	switch {
	case len(missing) > 0:
		return failIf(!s.kubeletSettled(ctx))(reasonFeatureMissing, "the kernel was built without %s", words.List(missing)).
			WithRemedy("%s", s.Advice().Reimage("use your distribution's standard kernel")).WithFacts(health.Facts{Items: missing}).Sparing(health.KubeletHealth)
	case s.Host.Exists("/dev/null") && !s.Host.Exists("/dev/kmsg"):
		return s.withoutKernelLog(ctx)
	default:
		return health.Passed("the kernel has namespaces and seccomp")
	}
}

func (s checks) withoutKernelLog(ctx context.Context) health.Result {
	const gate = "KubeletInUserNamespace"
	remedy := "pass the device into this container, or link it to /dev/console at every boot"
	if s.inUserNamespace() {
		if s.settings(ctx).Enabled(gate, 37) {
			return health.Passed("the kernel has namespaces and seccomp, and with %s on the kubelet does without /dev/kmsg", gate)
		}
		remedy = "turn on the feature gate " + gate + " in " + s.Advice().KubeletConfig()
	}
	return s.stopsKubelet(ctx, health.Failed(reasonFeatureMissing, "there is no /dev/kmsg, which the kubelet opens as it starts").WithRemedy("%s", remedy))
}

// inUserNamespace reports whether the host maps anything but every user to itself, as an unprivileged container does.
func (s checks) inUserNamespace() bool {
	ids, err := s.Host.ReadText(s.Host.FirstPresent("/proc/1/uid_map", "/proc/self/uid_map"))
	return err == nil && !slices.Equal(strings.Fields(ids), []string{"0", "0", "4294967295"})
}

func (s checks) overlay(ctx context.Context) health.Result {
	filesystems, err := s.Host.ReadFile("/proc/filesystems")
	if err != nil {
		return cannotRead("its filesystems", err)
	}
	if slices.Contains(strings.Fields(string(filesystems)), "overlay") {
		return health.Passed("the kernel has overlayfs")
	}
	state := s.Host.Module("overlay")
	if state >= host.ModuleLoadable {
		return health.Passed("the overlay module is installed, and loads on first use")
	}
	// A node that runs pods without it has another snapshotter.
	return failIf(state == host.ModuleMissing && !s.joined(ctx))(reasonModuleMissing, "the kernel has no overlayfs, and no module for it was found").
		WithRemedy("%s", s.Advice().Reimage(moduleAdvice))
}

func (s checks) tunables(ctx context.Context) health.Result {
	switch state := s.Kubelet.Look(ctx); {
	case state.Settings.ProtectKernelDefaults:
	case state.SettingsErr != nil:
		return withoutSettings(state.SettingsErr)
	default:
		return health.Skipped("protectKernelDefaults is off, so the kubelet sets them itself")
	}
	var found, wanted []string
	for _, protected := range kubelet.ProtectedSysctls() {
		tunable := sysctl{protected.Name, protected.Value}
		if value, err := s.Host.Sysctl(tunable.name); err == nil && value != tunable.value {
			found, wanted = append(found, fmt.Sprintf("%s is %d", tunable.name, value)), append(wanted, tunable.String())
		}
	}
	if len(found) == 0 {
		return health.Passed("the sysctls that protectKernelDefaults guards are as the kubelet wants them")
	}
	return health.Failed(reasonTunablesDiffer, "protectKernelDefaults is set, and %s", words.List(found)).
		WithRemedy("%s", s.Advice().Sysctls(wanted...)).WithFacts(health.Facts{Items: found})
}
