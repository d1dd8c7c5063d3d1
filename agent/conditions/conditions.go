// Package conditions is the one table of the host's conditions. The agent and `cleanup` read it, and its test writes
// the admission policy's list, the alert rules, the inhibitions and the manual's table from it.
package conditions

import (
	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/health"
)

// PodNetwork differs from the others in that it has one check, whose pod can be absent from a healthy node.
const PodNetwork corev1.NodeConditionType = "HostPodNetworkProblem"

// Entry is a condition that the checks of one area feed. True is bad.
type Entry struct {
	Type corev1.NodeConditionType
	Area health.Area
	// TrueWhen is its row in the manual.
	TrueWhen string
	Alert    Alert
}

// Alert is the rule that fires while a condition is True.
type Alert struct {
	// Summary completes "Node w1 ...".
	Summary string
	// For is a duration as Prometheus spells it.
	For string
	// Critical marks a fault that stops pods. Its alert pages, and hides those of its symptoms.
	Critical bool
}

// Table lists the host's conditions, in the order in which they are written.
func Table() []Entry {
	return []Entry{{
		Type: "HostMemoryProblem", Area: health.Memory,
		TrueWhen: "The host, or the pods' share of it, is below the kubelet's memory threshold",
		Alert:    Alert{Summary: "is short of memory", For: "2m", Critical: true},
	}, {
		Type: "HostDiskProblem", Area: health.Disk,
		TrueWhen: "nodefs or imagefs is below a threshold for space or inodes, read-only or hung, or one of the node's filesystems has failed",
		Alert:    Alert{Summary: "has a disk problem", For: "2m", Critical: true},
	}, {
		Type: "HostPIDProblem", Area: health.PIDs,
		TrueWhen: "The host is running out of PIDs or, on Windows, of threads or handles",
		Alert:    Alert{Summary: "is short of PIDs", For: "2m", Critical: true},
	}, {
		Type: "HostRuntimeProblem", Area: health.Runtime,
		TrueWhen: "The container runtime or Docker is down, looping, hung, not ready or has no pod network",
		Alert:    Alert{Summary: "has a container runtime problem", For: "3m", Critical: true},
	}, {
		Type: "HostKubeletProblem", Area: health.Kubelet,
		TrueWhen: "The kubelet is not running, looping, hung or unhealthy, one of its certificates is missing or not valid, or microk8s is half up",
		Alert:    Alert{Summary: "has a kubelet problem", For: "3m", Critical: true},
	}, {
		Type: "HostPreconditionProblem", Area: health.Precondition,
		TrueWhen: "A setting is wrong, such as swap, cgroups, the host name or the Docker edition",
		Alert:    Alert{Summary: "has a wrong setting", For: "15m"},
	}, {
		Type: "HostKernelProblem", Area: health.Kernel,
		TrueWhen: "A task stays blocked in the kernel, CPUs keep stalling, the kernel has had an oops, or systemd has crashed",
		Alert:    Alert{Summary: "has a kernel problem", For: "5m"},
	}, {
		Type: "HostStarvationProblem", Area: health.Starvation,
		TrueWhen: "The kubelet or the runtime is [slowed](starvation.md) by want of CPU, memory or disk time",
		Alert:    Alert{Summary: "starves its daemons", For: "3m"},
	}, {
		Type: "HostControlPlaneProblem", Area: health.ControlPlane,
		TrueWhen: "On a control-plane host, etcd's database is full, a component does not start or keeps restarting, or one of their certificates is not valid",
		Alert:    Alert{Summary: "has a control plane problem", For: "3m"},
	}, {
		Type: "HostHardwareProblem", Area: health.Hardware,
		TrueWhen: "Memory, a CPU or a PCIe device had an uncorrected error, one of the node's disks or arrays is failing, or a GPU is lost",
		Alert:    Alert{Summary: "has a hardware problem", For: "1m"},
	}, {
		Type: "HostNetworkProblem", Area: health.Network,
		TrueWhen: "The node's address is gone, its link is down or keeps going down, something on the host keeps the kubelet from the API server, or the conntrack or a neighbor table is full",
		Alert:    Alert{Summary: "has a network problem", For: "3m"},
	}, {
		Type: PodNetwork, Area: health.PodNetwork,
		TrueWhen: "This node's pods [cannot reach](pod-network.md) other nodes' pods, Services or DNS, and its peers' pods can",
		Alert:    Alert{Summary: "has a pod network problem", For: "2m", Critical: true},
	}, {
		Type: "HostRebootUnsafe", Area: health.NextStart,
		TrueWhen: "The node [would not come back](preflight.md#before-a-reboot) from a reboot, or from a restart of its daemons",
		Alert:    Alert{Summary: "would not come back from a reboot", For: "15m"},
	}}
}
