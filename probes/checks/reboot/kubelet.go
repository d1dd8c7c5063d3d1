package reboot

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host/boot"
	"nodevet/probes/kubelet"
	"nodevet/probes/kubelet/schema"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonKubeletRefuses health.Reason = "KubeletWouldNotStart"
	reasonMendedByTool   health.Reason = "UpgradeStepNeeded"
	reasonUnknownVersion health.Reason = "KubeletVersionUnknown"
)

// Kubelet holds the kubelet's settings to the program on disk, or to the version of an upgrade.
func Kubelet(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "reboot.kubelet", ForPods: true,
		Reads: "the kubelet's unit, flags, config and drop-ins, the files that they name and its checkpoints, against the version in the program on disk",
		Why:   "The kubelet reads them once, so a bad edit or a newer package shows only at its next start.",
		Run:   func(ctx context.Context) health.Result { return judgeKubelet(env, reader.read(ctx)) },
	}, reasonKubeletRefuses)
}

func judgeKubelet(env *node.Env, next nextStart) health.Result {
	start, subject := next.kubelet, next.theKubelet()
	if !start.Joined && start.Err == nil {
		return health.Skipped("this host has not joined a cluster")
	}
	var found, mended obstacles
	for _, obstacle := range start.Obstacles {
		if obstacle.Mended {
			mended.add(reasonMendedByTool, obstacle.Remedy, "%v", obstacle.Err)
		} else {
			found.add(reasonKubeletRefuses, cmp.Or(obstacle.Remedy, "correct that before the kubelet or the host restarts"), "%v", obstacle.Err)
		}
	}
	if swaps, _ := env.Host.BestEffort().Swaps(); env.UpgradeTo.Known() && len(swaps) > 0 && start.Settings.FailSwapOn {
		found.add(reasonKubeletRefuses, "run `swapoff -a`", "swap is on, and failSwapOn is set")
	}
	if start.Settings.ProtectKernelDefaults && env.Profile.OS == health.Linux && !boot.InContainer(env.Host) && !fromImage(env.Profile) {
		checkProtected(env, &found)
	}
	version := start.Settings.Version
	switch {
	case len(found) > 0:
		found[0].Message = subject + " would not work after its next start: " + found[0].Message
		return append(found, mended...).or(health.Result{})
	case start.Err != nil:
		return health.Unreadable("the kubelet's settings", start.Err)
	case start.Settings.Assumed:
		return health.Skipped("no config of the kubelet's was found")
	case start.Proven:
		return noteIgnored(health.Passed("%s will start on the settings that it runs with now", subject), start.Ignored)
	case !env.Stage.BeforeRestart() && (!version.Known() || version.Minor > schema.Newest): // The node works, and nobody has asked.
		return health.Skipped("the flags and feature gates of this kubelet's version are not known")
	case !version.Known():
		return health.Undecided(reasonUnknownVersion, "the kubelet's version is not known, so its flags and feature gates were not judged").
			WithRemedy("give --kubelet-version")
	case version.Minor > schema.Newest:
		return health.Undecided(reasonUnknownVersion, "%s is newer than 1.%d, the last whose flags and feature gates this nodevet knows", subject, schema.Newest).
			WithRemedy("use a newer nodevet")
	}
	return mended.or(noteIgnored(health.Passed("%s will accept its settings", subject), start.Ignored))
}

// checkProtected finds the sysctls that are right only because an earlier kubelet, or someone by hand, has set them.
func checkProtected(env *node.Env, found *obstacles) {
	var names, settings []string
	for _, sysctl := range kubelet.ProtectedSysctls() {
		wanted := strconv.FormatInt(sysctl.Value, 10)
		value, _ := boot.Sysctl(env.Host, sysctl.Name)
		byArg, _ := boot.RunningArgs(env.Host).Value(strings.TrimPrefix(sysctl.Name, "kernel."))
		if value = cmp.Or(value, byArg); value != wanted && (value != "" || sysctl.Unusual) && !boot.Mentions(env.Host, sysctl.Name) {
			names, settings = append(names, sysctl.Name), append(settings, sysctl.Name+"="+wanted)
		}
	}
	if len(names) > 0 {
		found.add(reasonKubeletRefuses, env.Advice().Sysctls(settings...), "protectKernelDefaults is set, and the boot does not set %s as it demands", words.List(names))
	}
}

func noteIgnored(result health.Result, keys []string) health.Result {
	if len(keys) == 0 {
		return result
	}
	return result.Noting("it ignores %s, which it does not know", words.Few(keys))
}
