package kubelet

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"nodevet/probes/distro"
	"nodevet/probes/distro/launcher"
	"nodevet/probes/health"
	"nodevet/probes/host"
)

// launched is a kubelet whose flags come from the options of the program that starts it, as k0s's do.
type launched struct {
	program launcher.Program
	// process is the launcher, when the kubelet runs inside it.
	process *host.Process
}

func (l launched) startup(h *host.Host, profile distro.Profile) (startup, error) {
	launch, start, err := l.read(h, profile)
	start.flags = listsOf(slices.Concat(launch.Own, launch.Extra))
	return start, err
}

func (l launched) read(h *host.Host, profile distro.Profile) (launcher.Launch, startup, error) {
	launch, err := l.program.Read(h, l.process)
	start := startup{usual: profile.Kubelet.WithDataDir(launch.DataDir), files: launch.Files, hidden: launch.Hidden}
	if errors.Is(err, fs.ErrNotExist) {
		start.mistake = err
	}
	return launch, start, err
}

// rancher is the kubelet of k3s or RKE2. From 1.32 they write their defaults to a drop-in, and copy the user's files beside it.
// Before that they pass their defaults as flags, which beat the user's files.
type rancher struct{ launched }

func (r rancher) startup(h *host.Host, profile distro.Profile) (startup, error) {
	launch, start, err := r.read(h, profile)
	flags := slices.Concat(launch.Own, launch.Extra)
	if dir := start.usual.ConfigDir; len(h.DropIns(".conf", dir)) > 0 {
		if !r.program.FromUnit {
			flags = slices.DeleteFunc(flags, func(f launcher.Flag) bool { return f.Name == "config" || f.Name == "config-dir" })
		}
		start.rewritten = []string{dir + "/00-" + profile.Name + "-", dir + "/10-cli-config", dir + "/20-cli-config"}
	} else {
		start.flags = []flagList{rancherDefaults(profile, flags)}
	}
	for i := range flags {
		flags[i].Name = strings.TrimRight(flags[i].Name, "+-")
	}
	start.flags = append(start.flags, listsOf(flags)...)
	return start, err
}

// rancherDefaults leaves out those that the user's flags replace. A flag whose name ends in + or - adds to the default instead.
func rancherDefaults(profile distro.Profile, given []launcher.Flag) flagList {
	list := flagList{source: assumedSource(profile), assumed: true}
	for _, flag := range []launcher.Flag{
		{Name: "fail-swap-on", Value: "false"},
		{Name: "eviction-hard", Value: joinPairs(profile.Kubelet.EvictionHard, "<")},
		{Name: "eviction-minimum-reclaim", Value: joinPairs(profile.Kubelet.MinimumReclaim, "=")},
	} {
		if !slices.ContainsFunc(given, func(f launcher.Flag) bool { return f.Name == flag.Name }) {
			list.args = append(list.args, "--"+flag.Name+"="+flag.Value)
		}
	}
	return list
}

func joinPairs(pairs map[health.ID]string, separator string) string {
	var joined []string
	for _, signal := range slices.Sorted(maps.Keys(pairs)) {
		joined = append(joined, string(signal)+separator+pairs[signal])
	}
	return strings.Join(joined, ",")
}

func listsOf(flags []launcher.Flag) []flagList {
	var lists []flagList
	for _, flag := range flags {
		lists = append(lists, flagList{source: flag.Source, args: []string{"--" + flag.Name + "=" + flag.Value}, dedicated: true})
	}
	return lists
}
