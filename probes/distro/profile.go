// Package distro holds, as data, where each Kubernetes distribution keeps things and what it requires.
package distro

import (
	"cmp"
	"path"
	"runtime"
	"slices"
	"strings"

	"nodevet/probes/distro/launcher"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

// Auto is the name that asks for detection.
const Auto = "auto"

// Profile describes one distribution. What the running kubelet shows always beats it.
type Profile struct {
	Name string
	// OS is where detection considers the profile.
	OS health.OS
	// Markers are paths that only this distribution creates. Installed are those that show only that it is
	// installed, and count when no profile's Markers are found. A profile with neither is the fallback for its OS.
	Markers, Installed []string
	Kubelet            Kubelet
	Runtime            Runtime
	Docker             Docker
	Windows            Windows

	Worker, ControlPlane Needs
	// Programs must be installed before a join.
	Programs []string
	// PreparesKernel marks a distribution that loads its modules and sets its sysctls at every start.
	PreparesKernel bool
	// Verifies marks an installer that checks the host as kubeadm does, and refuses what falls short.
	Verifies bool
	// Reset is the command that undoes a join.
	Reset string

	// osID is the ID in /etc/os-release, for a distribution that is an operating system too.
	osID string
}

// Kubelet is how a distribution runs the kubelet.
type Kubelet struct {
	// Service is the unit that starts it.
	Service string
	// ServerService replaces Service on a control plane.
	ServerService string
	// Absence is set on a host whose role runs no kubelet, and says so in a sentence.
	Absence string
	// Log is the file to which the distribution sends its output, if it does.
	Log string
	// Advice says how to read its log and bring it back, where the service manager's commands do not.
	Advice string
	// Embedders name the programs that run it inside their own process.
	Embedders []string
	// ArgsFiles hold flags for it. Variables are those that the files use without defining.
	ArgsFiles []string
	Variables map[string]string
	// RancherConfig is the usual config.yaml of k3s or RKE2. DataDir is what their data-dir option, or k0s's, moves.
	RancherConfig, DataDir string
	// These stand in for the flags of their names while no kubelet shows its own. Configs are tried in order.
	Configs    []string
	ConfigDir  string
	RootDir    string
	Kubeconfig string
	// EvictionHard and MinimumReclaim are what the distribution configures. Nil means the kubelet's defaults.
	EvictionHard   map[health.ID]string
	MinimumReclaim map[health.ID]string
	// AllowsSwap marks a distribution that switches failSwapOn off.
	AllowsSwap bool
	// CgroupDriver is set where the distribution configures one whatever the runtime uses.
	CgroupDriver string

	// daemons name the processes that show that the distribution is in use.
	daemons []string
	// signature is in the path of the kubeconfig, where the distribution brings its own kubelet to a general-purpose host.
	signature string
}

// Runtime is where a distribution's container runtime may be.
type Runtime struct {
	// Service is set where the distribution runs the runtime under a unit of its own.
	Service string
	// Absence, Log and Advice are as for the kubelet.
	Absence, Log, Advice string
	// CNIDirs may hold the pod network's config on Linux, and are tried in order.
	CNIDirs []string
	// Bundled marks a runtime that comes with the distribution, and so is not expected before a join.
	Bundled bool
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
	// SafeEditions are those that need no warning where any edition is accepted. Empty means all.
	SafeEditions []string
	// NeedsPlatformName marks an installer that tells the edition by that name alone, which old engines leave empty.
	NeedsPlatformName bool
	// EditionRemedy is the next step for an edition that falls short of these.
	EditionRemedy string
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
	if name == Auto || name == "" {
		profile, evidence = detect(all, health.OS(runtime.GOOS), h)
		profile, evidence = doubtingDocker(profile, evidence, h)
		return profile.on(h), evidence, nil
	}
	if runtime.GOOS == string(health.Windows) {
		name = windowsTwin(name)
	}
	i := slices.IndexFunc(all, func(p Profile) bool { return p.Name == name })
	if i < 0 {
		return Profile{}, "", words.Unknown("profile", name, Names())
	}
	return all[i].on(h), "", nil
}

// on settles what depends on the host: which unit runs the kubelet, where its state is, and whether the role has one at all.
func (p Profile) on(h *host.Host) Profile {
	if p.Name == MicroK8s && h.UnitWanted(microK8sKubelet) && !snap.Locked(h, snap.Kubelite) {
		p.Kubelet.Service = microK8sKubelet
	}
	program, launches := launcher.Named(p.Name)
	if !launches {
		return p
	}
	// The kubelet's finder reads the options again, and reports what is wrong with them.
	launch, _ := program.Read(h, nil)
	p.Kubelet.Service, p.Runtime.Service = launch.Service, launch.Service
	p.Kubelet.Absence, p.Runtime.Absence = launch.Absence, launch.Absence
	p.Runtime.ImageDirs = allMoved(p.Runtime.ImageDirs, p.Kubelet.DataDir, launch.DataDir)
	p.Runtime.CNIDirs = allMoved(p.Runtime.CNIDirs, p.Kubelet.DataDir, launch.DataDir)
	p.Runtime.Log = moved(p.Runtime.Log, p.Kubelet.DataDir, launch.DataDir)
	p.Kubelet = p.Kubelet.WithDataDir(launch.DataDir)
	p.Kubelet.Log = cmp.Or(launch.Log, p.Kubelet.Log)
	return p
}

// WithDataDir returns the kubelet with what is under DataDir moved to another directory. An empty one moves nothing.
func (k Kubelet) WithDataDir(dir string) Kubelet {
	k.Configs = allMoved(k.Configs, k.DataDir, dir)
	for _, file := range []*string{&k.ConfigDir, &k.RootDir, &k.Kubeconfig, &k.Log, &k.DataDir} {
		*file = moved(*file, k.DataDir, dir)
	}
	return k
}

func moved(file, from, to string) string {
	if rest, under := strings.CutPrefix(file+"/", from+"/"); under && to != "" {
		return path.Join("/", to, rest)
	}
	return file
}

func allMoved(files []string, from, to string) []string {
	var all []string
	for _, file := range files {
		all = append(all, moved(file, from, to))
	}
	return all
}
