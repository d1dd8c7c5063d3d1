package system

import (
	"context"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"nodevet/probes"
	"nodevet/probes/internal/systemd"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

const (
	reasonSwapOn      probes.Reason = "SwapOn"
	reasonSwapReturns probes.Reason = "SwapReturnsAtBoot"
)

func (s *Sources) swapProbes() []probes.Probe {
	return []probes.Probe{{
		ID: "swap.active", OS: probes.Linux,
		Reads: "/proc/swaps and the kubelet's failSwapOn",
		Why:   "With swap on, the kubelet exits as it starts, unless failSwapOn is false.",
		Run:   s.swapActive,
	}, {
		ID: "swap.boot", OS: probes.Linux,
		Reads: "/etc/fstab, enabled swap units and the zram generator's config",
		Why:   "swapoff lasts until the next boot, after which the kubelet does not start.",
		Run:   s.swapAtBoot,
	}}
}

func (s *Sources) swapActive(ctx context.Context) probes.Result {
	devices, err := s.Host.Swaps()
	if err != nil {
		return unseen("its swap devices", err)
	}
	sighting, list, facts := s.Kubelet.Look(ctx), strings.Join(devices, ", "), probes.Facts{Items: devices}
	switch {
	case len(devices) == 0:
		return probes.Passed("swap is off")
	case !s.refusesSwap(sighting.Settings):
		return probes.Passed("swap is on (%s), which the kubelet allows", list).WithFacts(facts)
	case sighting.SettingsErr != nil && s.joined(ctx):
		return probes.Unreadable("whether the kubelet allows the swap that is on", sighting.SettingsErr)
	}
	return probes.Failed(reasonSwapOn, "swap is on (%s) and failSwapOn is set", list).
		WithRemedy("%s, or set failSwapOn to false in %s; until then it cannot start or restart",
			s.advice().Either("run `swapoff -a`", "remove the swap device"), s.advice().KubeletConfig()).
		WithFacts(facts).Explaining(probes.KubeletCannotStart()...)
}

func (s *Sources) refusesSwap(settings kubelet.Settings) bool {
	return settings.FailSwapOn || settings.Assumed && s.needs().RefusesSwap
}

// swapSource is something that switches swap on at boot, and the command that stops it.
type swapSource struct{ name, undo string }

func (s *Sources) swapAtBoot(ctx context.Context) probes.Result {
	sources := s.swapSources()
	if len(sources) == 0 {
		return probes.Passed("nothing switches swap on at boot")
	}
	var names, commands []string
	for _, source := range sources {
		names, commands = append(names, source.name), append(commands, source.undo)
	}
	facts := probes.Facts{Items: names}
	switch sighting := s.Kubelet.Look(ctx); {
	case !s.refusesSwap(sighting.Settings):
		return probes.Passed("swap comes on at boot, which the kubelet allows").WithFacts(facts)
	case sighting.SettingsErr != nil && s.joined(ctx):
		return probes.Unreadable("whether the kubelet allows the swap that comes on at boot", sighting.SettingsErr)
	}
	return probes.Warned(reasonSwapReturns, "swap comes on at boot, from %s, and then the kubelet will not start", words.List(names)).
		WithRemedy("%s", s.advice().Either("run `"+strings.Join(slices.Compact(commands), " && ")+"`", "remove it")).WithFacts(facts).Foretelling()
}

func (s *Sources) swapSources() []swapSource {
	const etc = "/etc/systemd/system/"
	masked := func(unit string) bool { return systemd.Masked(s.Host, unit) }
	if masked("swap.target") {
		return nil
	}
	var sources []swapSource
	for _, line := range s.Host.ConfigLines("/etc/fstab") {
		fields := append(strings.Fields(line), "", "", "")
		if fields[2] == "swap" && !slices.Contains(strings.Split(fields[3], ","), "noauto") && !masked(swapUnit(fields[0])) {
			sources = append(sources, swapSource{fields[0] + " in /etc/fstab", `sed -i.bak -E '/^[^#]*\sswap(\s|$)/s/^/#/' /etc/fstab`})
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

// swapUnit returns the name that systemd gives the swap unit of a device in fstab.
func swapUnit(device string) string {
	path := strings.NewReplacer("UUID=", "/dev/disk/by-uuid/", "LABEL=", "/dev/disk/by-label/").Replace(device)
	return unit.UnitNamePathEscape(path) + ".swap"
}
