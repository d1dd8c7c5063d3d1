// Package windows checks what only a Windows host has. Its judgement is portable: only the machine is not.
package windows

import (
	"context"
	"net/netip"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/host"
)

// machine is every fact that the checks read: from the system on Windows, and from a record in tests.
type machine interface {
	Release() (release, error)
	Elevated() bool
	// Desktop reports whether the firmware calls the machine a desktop, as that of most virtual machines does.
	Desktop() bool
	Locale() (string, error)
	// ContainersFeature returns fs.ErrNotExist where servicing keeps no record of the feature.
	ContainersFeature() (enabled bool, err error)
	// PendingRestart lists what waits for a restart.
	PendingRestart() ([]string, error)
	// TimeSource is the kind of source that the Windows Time service uses, such as NTP. It is empty when not set.
	TimeSource() string
	// Adapters lists the network adapters that are up and have an address.
	Adapters() ([]adapter, error)
	// AskHNS returns the Host Network Service's answer to a GET request.
	AskHNS(path string) (string, error)

	Booting() bool
	Exists(path string) bool
	Memory() (host.Memory, error)
	Services(ctx context.Context, names ...string) ([]host.Service, error)
	FindProcesses(names ...string) ([]host.Process, error)
}

type adapter struct {
	Name    string
	Address netip.Addr
}

// Sources is what the checks look at.
type Sources struct {
	Host    *host.Host
	Profile distro.Profile
	Stage   probes.Stage
	Engine  func(context.Context) (docker.Engine, error)
	// RuntimeService names the service that runs the container runtime.
	RuntimeService func(context.Context) string
}

type checks struct {
	Sources
	machine machine
}

// The ids that one check here names to another.
const (
	containersID probes.ID = "windows.containers"
	networkID    probes.ID = "windows.network"
)

// Probes returns the Windows checks, which are skips on any other system.
func Probes(s Sources) []probes.Probe { return checks{s, thisMachine(s.Host)}.probes() }

func (c checks) probes() []probes.Probe {
	all := append(c.hostProbes(), c.rancherProbes()...)
	for i := range all {
		all[i].OS = probes.Windows
	}
	return all
}

func (c checks) hostProbes() []probes.Probe {
	return []probes.Probe{{
		ID: "windows.version", Area: probes.Precondition, Run: c.version,
		Reads: "the product, build and patch level in the registry",
		Why:   "Kubernetes needs Windows Server 2019 or later, and RKE2 needs a patch level that the first media lack.",
	}, {
		ID: "windows.administrator", Area: probes.Precondition, Stage: probes.BeforeJoin, Run: c.administrator,
		Reads: "this process's access token",
		Why:   "Every installer refuses a shell that is not elevated, and the runtime's pipe is closed to one.",
	}, {
		ID: containersID, Area: probes.Precondition, Run: c.containers,
		Reads: "the Containers feature in the registry, and the services that it installs",
		Why:   "No container starts without the feature, and installing it takes a restart.",
	}, {
		ID: "windows.reboot", Area: probes.Precondition, Run: c.reboot,
		Reads: "the registry's marks of servicing, Windows Update and a changed computer name",
		Why:   "A feature, an update or a new name takes effect only at the restart, which may come unannounced.",
	}, {
		ID: "windows.clock", Area: probes.Precondition, Run: c.clock,
		Reads: "the start type and the source of the Windows Time service, and whether Hyper-V or ntpd stands in for it",
		Why:   "A clock that nothing steers drifts until certificates and tokens are refused.",
	}, {
		ID: "windows.services", Area: probes.Runtime, Pace: probes.Steady, Run: c.hostServices,
		Reads: "the state and start type of the hns and vmcompute services",
		Why:   "The runtime keeps answering while these are disabled or paused, but no pod starts.",
	}, {
		ID: "windows.runtimeService", Area: probes.Runtime, Pace: probes.Steady, Run: c.runtimeService,
		Reads: "the state and start type of the container runtime's service",
		Why:   "A service that is not set to start works until the next restart.",
	}, {
		ID: "windows.kubeletService", Area: probes.Kubelet, Pace: probes.Steady, Stage: probes.AfterJoin, Run: c.kubeletService,
		Reads: "the state and start type of the service that runs the kubelet",
		Why:   "NSSM shows a kubelet that keeps exiting as a paused service, and a Manual one stays down after a restart.",
	}, {
		ID: networkID, Area: probes.Runtime, Pace: probes.Steady, Stage: probes.AfterJoin, Run: c.network,
		Reads: "the first CNI config, and the Host Network Service's networks",
		Why:   "A restart can lose the HNS network while its config remains, so the node is Ready and every pod sticks in ContainerCreating.",
	}, {
		ID: "docker.mode", Area: probes.Precondition, Pace: probes.Steady, Run: c.dockerMode,
		Reads: "the Docker pipe: the kind of container that the engine runs",
		Why:   "An engine in Linux-container mode answers as usual, and cannot pull a Windows image.",
	}}
}
