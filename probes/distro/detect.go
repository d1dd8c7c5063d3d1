package distro

import (
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/systemd"
)

// installation is a distribution that has left files on the host.
type installation struct {
	profile  Profile
	evidence string
}

// detect picks the installation that is in use. Without a sign of which that is, it takes the first.
func detect(all []Profile, os health.OS, h *host.Host) (Profile, string) {
	all = slices.DeleteFunc(all, func(p Profile) bool { return p.OS != os })
	fallback := installation{generic(), "found no distribution's files"}
	if i := slices.IndexFunc(all, func(p Profile) bool { return len(p.Markers)+len(p.Installed) == 0 }); i >= 0 {
		fallback.profile = all[i]
	}
	found := installations(all, h)
	if len(found) > 1 || len(found) == 1 && found[0].profile.Kubelet.signature != "" {
		if found = inUse(found, h); len(found) == 0 {
			fallback.evidence = "the running kubelet belongs to no distribution that is installed"
		}
	}
	chosen := append(found, fallback)[0]
	return chosen.profile, chosen.evidence
}

// installations lists those with state on the host before those that are merely installed.
func installations(all []Profile, h *host.Host) []installation {
	var found, installed []installation
	release, _ := h.ReadText("/etc/os-release")
	id := systemd.Values(systemd.ParseEnvironmentFile(release))["ID"]
	for _, profile := range all {
		if i := slices.IndexFunc(profile.Markers, h.Exists); i >= 0 {
			found = append(found, installation{profile, "found " + profile.Markers[i]})
		} else if id != "" && id == profile.osID {
			found = append(found, installation{profile, "found ID=" + id + " in /etc/os-release"})
		} else if i := slices.IndexFunc(profile.Installed, h.Exists); i >= 0 {
			installed = append(installed, installation{profile, "found " + profile.Installed[i]})
		}
	}
	// `snap disable` is one way to free a host for another cluster, so this counts least.
	if dir := snap.Unlinked(h); dir != "" {
		installed = append(installed, installation{microk8s(), "found " + dir})
	}
	return append(found, installed...)
}

// inUse narrows the installations down by what runs or, while nothing does, by what starts at boot.
func inUse(found []installation, h *host.Host) []installation {
	names := []string{"kubelet"}
	for _, one := range found {
		names = append(names, one.profile.Kubelet.daemons...)
	}
	processes, _ := h.FindProcesses(names...)
	kubeconfig := ""
	if i := slices.IndexFunc(processes, func(p host.Process) bool { return p.Name == "kubelet" }); i >= 0 {
		kubeconfig = kubeconfigOf(processes[i])
	}
	for _, one := range found {
		kubelet := one.profile.Kubelet
		i := slices.IndexFunc(processes, func(p host.Process) bool { return slices.Contains(kubelet.daemons, p.Name) })
		// A control plane with no kubelet of its own may share the host with another's.
		if i >= 0 && (kubeconfig == "" || one.profile.on(h).Kubelet.Absence == "") {
			return []installation{{one.profile, fmt.Sprintf("%s, and %s is running", one.evidence, processes[i].Name)}}
		}
		if kubelet.signature != "" && strings.Contains(kubeconfig, kubelet.signature) {
			return []installation{one}
		}
	}
	if kubeconfig != "" {
		found = slices.DeleteFunc(found, func(one installation) bool {
			return one.profile.Kubelet.signature != "" && !one.profile.movedTo(kubeconfig, h)
		})
		// A machine image may be joined with kubeadm, and kubeadm's files may outlast it. The kubeconfig tells which.
		return preferring(found, func(p Profile) bool {
			return p.Verifies == (kubeconfig == kubeadm().Kubelet.Kubeconfig) || p.osID != ""
		})
	}
	found = preferring(found, func(p Profile) bool { return p.startsAtBoot(h) })
	// `microk8s stop` is how a host is freed for another cluster, so any other's state outweighs a stopped snap's.
	return preferring(found, func(p Profile) bool {
		return slices.ContainsFunc(p.Markers, h.Exists) && (p.Name != MicroK8s || p.startsAtBoot(h)) || p.osID != ""
	})
}

// preferring keeps those that pass a test, or all if none does.
func preferring(found []installation, test func(Profile) bool) []installation {
	if passed := slices.DeleteFunc(slices.Clone(found), func(one installation) bool { return !test(one.profile) }); len(passed) > 0 {
		return passed
	}
	return found
}

func kubeconfigOf(kubelet host.Process) string {
	_, rest, _ := strings.Cut(strings.Join(kubelet.Args, "="), "--kubeconfig=")
	path, _, _ := strings.Cut(rest, "=")
	return path
}

// movedTo reports whether the distribution's options put the kubelet's kubeconfig at a path.
func (p Profile) movedTo(kubeconfig string, h *host.Host) bool {
	return p.on(h).Kubelet.Kubeconfig == kubeconfig
}

// startsAtBoot counts a machine image as starting its kubelet by its own means. A kubelet's package enables its unit before any join.
func (p Profile) startsAtBoot(h *host.Host) bool {
	joined := slices.ContainsFunc(p.Markers, h.Exists)
	switch {
	case p.Name == MicroK8s:
		return joined && !snap.Locked(h, snap.Stopped)
	case p.Kubelet.signature == "" && p.PreparesKernel:
		return true
	default:
		return h.UnitWanted(p.on(h).Kubelet.Service) && (joined || p.Kubelet.DataDir != "")
	}
}
