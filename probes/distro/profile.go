// Package distro holds, as data, where each Kubernetes distribution keeps things and what it requires.
package distro

import (
	"fmt"
	"slices"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// Auto is the name that asks for detection.
const Auto = "auto"

// Profile describes one distribution. What the running kubelet shows always beats it.
type Profile struct {
	Name string
	// Markers are paths that only this distribution creates.
	Markers []string
	Kubelet Kubelet
	Runtime Runtime
	Docker  Docker
}

// Kubelet is how a distribution runs the kubelet.
type Kubelet struct {
	// Service is the unit that starts it.
	Service string
	// Embedders name the programs that run it inside their own process.
	Embedders []string
	// ArgsFiles hold flags for it. Variables are those that the files use without defining.
	ArgsFiles []string
	Variables map[string]string
	// Config, ConfigDir, RootDir and Kubeconfig stand in for the flags of those names while no kubelet shows its own.
	Config     string
	ConfigDir  string
	RootDir    string
	Kubeconfig string
	// EvictionHard and MinimumReclaim are what the distribution configures. Nil means the kubelet's defaults.
	EvictionHard   map[probes.ID]string
	MinimumReclaim map[probes.ID]string
}

// Runtime is where a distribution's container runtime may be.
type Runtime struct {
	// Service is set where the distribution runs the runtime under a unit of its own.
	Service string
	// Sockets and ImageDirs are tried in order.
	Sockets   []string
	ImageDirs []string
}

// Docker is what a distribution asks of Docker.
type Docker struct {
	Sockets  []string
	Required bool
	// Editions lists the editions that it accepts. Empty means any.
	Editions []string
}

// Names lists what --profile accepts.
func Names() []string {
	names := []string{Auto}
	for _, profile := range profiles() {
		names = append(names, profile.Name)
	}
	return names
}

// Choose returns the named profile, or detects one, and says on what evidence.
func Choose(name string, h *host.Host) (profile Profile, evidence string, err error) {
	all := profiles()
	if name != Auto && name != "" {
		i := slices.IndexFunc(all, func(p Profile) bool { return p.Name == name })
		if i < 0 {
			return Profile{}, "", words.Unknown("profile", name, Names())
		}
		return all[i], "", nil
	}
	for _, profile := range all {
		if i := slices.IndexFunc(profile.Markers, h.Exists); i >= 0 {
			return profile, fmt.Sprintf("found %s", profile.Markers[i]), nil
		}
	}
	return generic(), "found no distribution's files", nil
}
