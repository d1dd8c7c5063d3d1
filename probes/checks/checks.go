// Package checks lists every check of nodevet's own.
package checks

import (
	"nodevet/probes/checks/controlplane"
	"nodevet/probes/checks/docker"
	"nodevet/probes/checks/kernel"
	"nodevet/probes/checks/kubelet"
	"nodevet/probes/checks/microk8s"
	"nodevet/probes/checks/network"
	"nodevet/probes/checks/podnetwork"
	"nodevet/probes/checks/pods"
	"nodevet/probes/checks/pressure"
	"nodevet/probes/checks/reboot"
	"nodevet/probes/checks/runtime"
	"nodevet/probes/checks/starvation"
	"nodevet/probes/checks/system"
	"nodevet/probes/checks/windows"
	"nodevet/probes/node"
)

// All returns the checks in the order of the reference. Of two equally likely causes of a problem, the first is blamed.
func All() []node.Definition {
	return []node.Definition{
		pressure.Memory,
		pressure.PodMemory,
		pressure.NodeFS,
		pressure.NodeFSInodes,
		pressure.ImageFS,
		pressure.ImageFSInodes,
		pressure.PIDs,
		pressure.Handles,

		microk8s.Services,
		kubelet.Health,
		kubelet.Certificate,
		kubelet.Serving,
		runtime.Health,
		docker.Engine,
		docker.Edition,

		starvation.Daemons,
		starvation.Disks,

		controlplane.Pods,
		controlplane.Etcd,
		controlplane.Certificates,

		pods.Start,
		pods.Stop,
		pods.Volumes,
		pods.Addresses,
		pods.Programs,
		pods.SandboxImage,

		network.KubeletContact,
		network.Server,
		network.Address,
		podnetwork.Pods,

		system.JoinState,
		system.CPUs,
		system.Memory,
		system.Disk,
		system.Allocatable,
		system.DockerDesktop,
		system.HostName,
		system.NodeName,
		system.SwapActive,
		system.SwapAtBoot,
		system.CgroupVersion,
		system.CgroupControllers,
		system.CgroupDriver,
		system.KernelVersion,
		system.KernelConfig,
		system.KernelFeatures,
		system.Overlay,
		system.Tunables,
		system.Forwarding,
		system.BridgeNetfilter,
		system.Conntrack,
		system.Inotify,
		system.OpenFiles,
		system.InotifyWatches,
		system.KernelLimits,
		system.Programs,
		system.AppArmor,
		system.KubeletDirectory,
		system.SysctlsAtBoot,
		system.ModulesAtBoot,
		system.ServicesAtBoot,
		system.Route,
		system.Ports,
		system.Resolver,
		system.Firewall,
		microk8s.Host,
		system.Proxy,
		system.ServerName,
		system.ServerConnection,
		system.ServerTLS,
		system.ServerClock,
		system.ServerVersion,
		system.ClockSync,
		system.ClockSkew,

		reboot.Kubelet,
		reboot.Runtime,
		reboot.Docker,
		reboot.Units,
		reboot.Fstab,
		reboot.Storage,
		reboot.Kernel,
		reboot.Cgroups,
		reboot.Identity,
		reboot.Firewall,
		reboot.Certificates,
		reboot.Skew,
		reboot.RuntimeSupport,
		reboot.Room,

		kernel.Log,
		kernel.Tasks,
		kernel.Faults,
		kernel.Filesystems,
		kernel.Disks,
		kernel.Hardware,
		kernel.GPU,
		kernel.Tables,
		kernel.Cards,

		windows.Version,
		windows.Administrator,
		windows.Containers,
		windows.PendingRestart,
		windows.Clock,
		windows.HostServices,
		windows.RuntimeService,
		windows.KubeletService,
		windows.Network,
		windows.DockerMode,
		windows.Memory,
		windows.Locale,
		windows.Interfaces,
		windows.DockerPipe,
	}
}
