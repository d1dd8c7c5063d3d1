package distro

import (
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
)

// The pipes on which the runtimes listen by default.
const (
	DockerPipe     = `\\.\pipe\docker_engine`
	containerdPipe = `\\.\pipe\containerd-containerd`
)

const (
	server2019, server2022 = 17763, 20348

	windowsSuffix  = "-windows"
	genericWindows = "generic" + windowsSuffix
	rancherWindows = "rancher" + windowsSuffix
)

// Windows is what a distribution asks of a Windows host alone.
type Windows struct {
	// OldestBuild is the oldest build that it runs on, and OldestPatch the oldest update of each build that needs one.
	OldestBuild int
	OldestPatch map[int]int
	// CNIDirs may hold the pod network's config, and are tried in order.
	CNIDirs []string
	// StartsServices marks a distribution whose own boot task starts services that are set to Manual.
	StartsServices bool
	// RancherBootstrap turns on the checks that only the join script of Rancher's Docker-based clusters makes.
	RancherBootstrap bool
}

func windowsProfiles() []Profile {
	return []Profile{aksOnWindows(), rke2OnWindows(), rancherOnWindows(), kubeadmOnWindows(), genericOnWindows()}
}

func genericOnWindows() Profile {
	needs := Needs{Advised: Size{CPUs: 2, Memory: 2 * gibibyte}, Ports: kubeletPorts()}
	return Profile{
		Name: genericWindows,
		OS:   health.Windows,
		Kubelet: Kubelet{
			Service:    "kubelet",
			Configs:    []string{`C:\var\lib\kubelet\config.yaml`},
			RootDir:    `C:\var\lib\kubelet`,
			Kubeconfig: `C:\var\lib\kubelet\kubeconfig`,
		},
		Runtime: Runtime{
			Sockets:   []string{containerdPipe, `\\.\pipe\cri-dockerd`, `\\.\pipe\dockershim`},
			ImageDirs: []string{`C:\ProgramData\containerd\root`, `C:\ProgramData\docker`},
		},
		Docker:  Docker{Sockets: []string{DockerPipe}},
		Worker:  needs,
		Windows: Windows{OldestBuild: server2019, CNIDirs: []string{`C:\etc\cni\net.d`, `C:\Program Files\containerd\cni\conf`}},
	}
}

func kubeadmOnWindows() Profile {
	const etc, flags = `C:\etc\kubernetes\`, `C:\var\lib\kubelet\kubeadm-flags.env`
	p := genericOnWindows()
	p.Name = "kubeadm" + windowsSuffix
	p.Markers, p.Installed = []string{flags, etc + "kubelet.conf"}, []string{`C:\k\kubeadm.exe`}
	p.Kubelet.ArgsFiles, p.Kubelet.Kubeconfig = []string{flags}, etc+"kubelet.conf"
	p.Worker.Leftovers = []string{etc + "kubelet.conf", etc + "bootstrap-kubelet.conf", etc + `pki\ca.crt`}
	p.Reset = "kubeadm reset"
	return p
}

func aksOnWindows() Profile {
	p := genericOnWindows()
	p.Name = "aks" + windowsSuffix
	p.Markers = []string{`C:\k\kubeclusterconfig.json`, `C:\k\azure.json`}
	p.Kubelet.Configs, p.Kubelet.Kubeconfig = nil, `C:\k\config`
	p.Windows.CNIDirs = []string{`C:\k\azurecni\netconf`, `C:\k\cni\config`}
	p.Windows.StartsServices = true
	return p
}

// The rke2 service starts containerd and the kubelet as its children.
func rke2OnWindows() Profile {
	const agent = `C:\var\lib\rancher\rke2\agent\`
	p := genericOnWindows()
	p.Name = "rke2" + windowsSuffix
	p.Markers = []string{agent + "kubelet.kubeconfig"}
	p.Installed = []string{`C:\usr\local\bin\rke2.exe`, `C:\etc\rancher\rke2`}
	p.Kubelet.Service, p.Kubelet.Configs, p.Kubelet.Kubeconfig = "rke2", nil, p.Markers[0]
	p.Kubelet.ConfigDir = agent + `etc\kubelet.conf.d`
	p.Kubelet.EvictionHard, p.Kubelet.MinimumReclaim = rancherThresholds()
	p.Runtime = Runtime{Service: "rke2", Bundled: true, Sockets: []string{containerdPipe}, ImageDirs: []string{agent + "containerd"}}
	p.Worker.Advised.Memory = 4 * gibibyte
	p.Windows.OldestPatch = map[int]int{server2019: 2061, server2022: 169}
	p.Windows.CNIDirs = []string{agent + `etc\cni`, agent + `etc\cni\net.d`}
	return p
}

// The limits are those of the script by which Rancher 2.3 to 2.5 joins a Windows host.
func rancherOnWindows() Profile {
	p := genericOnWindows().onDocker()
	p.Name = rancherWindows
	p.Markers = []string{`C:\etc\kubernetes\ssl\kubecfg-kube-node.yaml`}
	// RKE2 has a wins too, but keeps it elsewhere.
	p.Installed = []string{`C:\etc\rancher\wins.exe`}
	p.Kubelet.Service, p.Kubelet.Configs, p.Kubelet.Kubeconfig = "rancher-wins", nil, p.Markers[0]
	p.Docker.Required, p.Docker.Editions, p.Docker.NeedsPlatformName = true, rancherEditions(), true
	p.Docker.EditionRemedy = "Rancher will stop with `Only support with Docker EE`. Docker EE is now Mirantis Container Runtime: " +
		"install that in place of this engine. Rancher before 2.4.11 and 2.5.4 accepts only an engine named Enterprise, so upgrade Rancher too. " +
		"Or join an RKE2 cluster, as current Rancher does: it uses containerd and needs no Docker (--profile rke2-windows)"
	p.Worker.Required = Size{CPUs: 2, Memory: 2.5 * gibibyte, Disk: 29.5 * gibibyte}
	p.Worker.Advised = Size{Disk: 49.5 * gibibyte}
	p.Windows.RancherBootstrap = true
	return p
}

func rancherEditions() []string { return []string{"enterprise", "mirantis"} }

// onDocker has pods run on Docker, through a shim that comes with the kubelet.
func (p Profile) onDocker() Profile {
	p.Runtime = Runtime{
		Service: "docker", Bundled: true,
		Sockets: []string{`\\.\pipe\dockershim`, `\\.\pipe\cri-dockerd`}, ImageDirs: []string{`C:\ProgramData\docker`},
	}
	return p
}

// doubtingDocker handles a Windows host that shows no distribution and has Docker alone, as one bound for Rancher does.
func doubtingDocker(p Profile, evidence string, h *host.Host) (Profile, string) {
	if p.Name != genericWindows || !h.Exists(DockerPipe) || h.Exists(containerdPipe) {
		return p, evidence
	}
	p = p.onDocker()
	p.Docker.SafeEditions = rancherEditions()
	p.Docker.EditionRemedy = "if this host is to join a Rancher cluster that runs on Docker, which accepts only Docker EE " +
		"and Mirantis Container Runtime, run again with --profile " + rancherWindows
	return p, "found Docker and no distribution's files; for Rancher, give --profile " + rancherWindows
}

// windowsTwin returns the profile that stands for a Linux one on Windows, so that one config serves a mixed cluster.
func windowsTwin(name string) string {
	twin := strings.TrimSuffix(name, windowsSuffix) + windowsSuffix
	switch {
	case name == "rke1":
		return rancherWindows
	case slices.Contains(Names(), twin):
		return twin
	case slices.Contains(Names(), name):
		return genericWindows
	default:
		return name
	}
}
