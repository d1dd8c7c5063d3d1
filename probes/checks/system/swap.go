package system

import (
	"context"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"nodevet/probes/health"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonSwapOn      health.Reason = "SwapOn"
	reasonSwapReturns health.Reason = "SwapReturnsAtBoot"
)

// SwapActive is the check swap.active.
func SwapActive(env *node.Env) health.Check {
	return health.Check{
		ID: "swap.active", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonSwapOn, "swap on")},
		Reads:    "/proc/swaps and the kubelet's failSwapOn",
		Why:      "With swap on, the kubelet exits as it starts, unless failSwapOn is false.",
		Run:      checks{env}.swapActive,
	}
}

// SwapAtBoot is the check swap.boot.
func SwapAtBoot(env *node.Env) health.Check {
	return health.Check{
		ID: "swap.boot", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Problems: health.Problems{{Reason: reasonSwapReturns, AtRestart: true}},
		Reads:    "/etc/fstab, enabled swap units and the zram generator's config",
		Why:      "swapoff lasts until the next boot, after which the kubelet does not start.",
		Run:      checks{env}.swapAtBoot,
	}
}

func (s checks) swapActive(ctx context.Context) health.Result {
	devices, err := s.Host.Swaps()
	if err != nil {
		return cannotRead("its swap devices", err)
	}
	state, list, facts := s.Kubelet.Look(ctx), strings.Join(devices, ", "), health.Facts{Items: devices}
	switch {
	case len(devices) == 0:
		return health.Passed("swap is off")
	case !s.refusesSwap(state.Settings):
		return health.Passed("swap is on (%s), which the kubelet allows", list).WithFacts(facts)
	case state.SettingsErr != nil && s.joined(ctx):
		return health.Unreadable("whether the kubelet allows the swap that is on", state.SettingsErr)
	}
	return health.Failed(reasonSwapOn, "swap is on (%s) and failSwapOn is set", list).
		WithRemedy("%s, or set failSwapOn to false in %s; until then it cannot start or restart",
			s.Advice().Either("run `swapoff -a`", "remove the swap device"), s.Advice().KubeletConfig()).
		WithFacts(facts)
}

func (s checks) refusesSwap(settings kubelet.Settings) bool {
	return settings.FailSwapOn || settings.Assumed && s.needs().RefusesSwap
}

// swapSource is something that switches swap on at boot, and the command that stops it.
type swapSource struct{ name, undo string }

func (s checks) swapAtBoot(ctx context.Context) health.Result {
	sources := s.swapSources()
	if len(sources) == 0 {
		return health.Passed("nothing switches swap on at boot")
	}
	var names, commands []string
	for _, source := range sources {
		names, commands = append(names, source.name), append(commands, source.undo)
	}
	facts := health.Facts{Items: names}
	state := s.Kubelet.Look(ctx)
	if s.Stage != health.BeforeJoin && s.KubeletConfig == "" {
		if next := s.Kubelet.NextStart(ctx, s.UpgradeTo); next.Err == nil {
			state.Settings = next.Settings
		}
	}
	switch {
	case !s.refusesSwap(state.Settings):
		return health.Passed("swap comes on at boot, which the kubelet allows").WithFacts(facts)
	case boot.Mentions(s.Host, "swapoff -a"):
		return health.Passed("swap comes on at boot, and a unit or a script switches it off again").WithFacts(facts)
	case state.SettingsErr != nil && s.joined(ctx):
		return health.Unreadable("whether the kubelet allows the swap that comes on at boot", state.SettingsErr)
	}
	return health.Warned(reasonSwapReturns, "swap comes on at boot, from %s, and then the kubelet will not start", words.List(names)).
		WithRemedy("%s", s.Advice().Either("run `"+strings.Join(slices.Compact(commands), " && ")+"`", "remove it")).WithFacts(facts).AsEscalating()
}

func (s checks) swapSources() []swapSource {
	const etc = "/etc/systemd/system/"
	masked := func(unit string) bool { return systemd.Masked(s.Host, unit) }
	if masked("swap.target") {
		return nil
	}
	var sources []swapSource
	for _, entry := range boot.Fstab(s.Host) {
		if entry.Type == "swap" && !entry.Has("noauto") && !masked(unit.UnitNamePathEscape(boot.DevicePath(entry.Source))+".swap") {
			sources = append(sources, swapSource{entry.Source + " in /etc/fstab", `sed -i.bak -E '/^[^#]*\sswap(\s|$)/s/^/#/' /etc/fstab`})
		}
	}
	for _, unit := range slices.Concat(s.Host.Names(etc+"swap.target.wants"), s.Host.Names(etc+"multi-user.target.wants")) {
		swaps := strings.HasSuffix(unit, ".swap") || slices.Contains([]string{"dphys-swapfile.service", "zramswap.service", "zram-config.service"}, unit)
		if swaps && !masked(unit) {
			sources = append(sources, swapSource{unit, "systemctl disable " + words.Shell(unit)})
		}
	}
	zram := s.Host.FirstPresent("/etc/systemd/zram-generator.conf", "/usr/lib/systemd/zram-generator.conf")
	if slices.Contains(s.Host.ConfigLines(zram), "[zram0]") && !masked("dev-zram0.swap") {
		sources = append(sources, swapSource{zram, "systemctl mask dev-zram0.swap"})
	}
	return sources
}
