// Package windows checks what only a Windows host has. Its judgement is portable: only the machine is not.
package windows

import (
	"context"
	"net/netip"

	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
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

// facts is what the checks read beyond files.
type facts struct {
	machine machine
	engine  func(context.Context) (docker.Engine, error)
	// runtimeServiceName names the service that runs the container runtime.
	runtimeServiceName func(context.Context) string
}

type checks struct {
	*node.Env
	facts
}

func checksOf(env *node.Env) checks {
	return checks{env, node.Shared(env, func(env *node.Env) facts {
		return facts{thisMachine(env.Host), env.Docker.Engine, env.Runtime.Service}
	})}
}

// The ids that one check here names to another.
const (
	containersID health.ID = "windows.containers"
	networkID    health.ID = "windows.network"
)
