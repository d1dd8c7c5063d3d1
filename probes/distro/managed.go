package distro

import (
	"fmt"

	"nodevet/probes/health"
)

// The distributions in this file come as a machine image, which has prepared the host already.

func managed(name string, markers ...string) Profile {
	p := generic()
	p.Name, p.Markers, p.PreparesKernel = name, markers, true
	return p
}

// cloudThresholds is what EKS and AKS configure: nothing for imagefs.
func cloudThresholds() map[health.ID]string {
	return map[health.ID]string{health.MemoryAvailable: "100Mi", health.NodeFSAvailable: "10%", health.NodeFSInodesFree: "5%"}
}

func openshift() Profile {
	p := managed("openshift", "/etc/machine-config-daemon", "/etc/openshift/kubelet.conf.d")
	// Here kubelet.conf is the kubelet's config, where kubeadm's is its kubeconfig.
	p.Kubelet.Configs, p.Kubelet.ConfigDir = []string{"/etc/kubernetes/kubelet.conf"}, "/etc/openshift/kubelet.conf.d"
	p.Runtime = Runtime{Sockets: []string{"/var/run/crio/crio.sock"}, ImageDirs: []string{"/var/lib/containers/storage"}}
	p.Runtime.CNIDirs = []string{"/run/multus/cni/net.d", "/etc/kubernetes/cni/net.d"}
	p.Kubelet.AllowsSwap, p.ControlPlane.RefusesSwap, p.Kubelet.CgroupDriver = true, true, "systemd"
	p.Worker.Advised = Size{CPUs: 2, Memory: 8 * gibibyte, Disk: 100 * gibibyte}
	p.ControlPlane.Advised = Size{CPUs: 4, Memory: 16 * gibibyte, Disk: 100 * gibibyte}
	p.ControlPlane.Ports = append(p.ControlPlane.Ports, Port{22623, "the machine config server"})
	return p
}

func eks() Profile {
	const dir = "/etc/kubernetes/kubelet/"
	p := managed("eks", "/etc/eks", dir+"config.json", dir+"kubelet-config.json")
	p.Kubelet.Configs, p.Kubelet.ConfigDir = []string{dir + "config.json", dir + "kubelet-config.json"}, dir+"config.json.d"
	p.Kubelet.EvictionHard = cloudThresholds()
	return p
}

func aks() Profile {
	p := managed("aks", "/opt/azure/containers", "/etc/default/kubeletconfig.json")
	p.Kubelet.Configs, p.Kubelet.ArgsFiles = []string{"/etc/default/kubeletconfig.json"}, []string{"/etc/default/kubelet"}
	p.Kubelet.EvictionHard = cloudThresholds()
	p.Worker.Advised = Size{CPUs: 2, Memory: 4 * gibibyte}
	return p
}

func gke() Profile {
	p := managed("gke", "/home/kubernetes/kubelet-config.yaml", "/home/kubernetes/kube-env")
	p.Kubelet.Configs, p.Kubelet.ArgsFiles = p.Markers[:1], []string{"/etc/default/kubelet"}
	p.Kubelet.EvictionHard = map[health.ID]string{health.MemoryAvailable: "100Mi", health.NodeFSAvailable: "10%"}
	return p
}

func talos() Profile {
	p := managed("talos", "/etc/kubernetes/kubeconfig-kubelet", "/system/run/machined")
	p.Kubelet.Configs, p.Kubelet.Kubeconfig = []string{"/etc/kubernetes/kubelet.yaml"}, p.Markers[0]
	p.Kubelet.Advice = "read its log with `talosctl logs kubelet`, then run `talosctl service kubelet restart`"
	p.Runtime.Advice = "read its log with `talosctl logs cri`; if it does not recover, drain the node and run `talosctl reboot`"
	p.Runtime.Sockets, p.Runtime.ImageDirs = []string{"/run/containerd/containerd.sock"}, []string{"/var/lib/containerd"}
	p.Runtime.Bundled, p.Kubelet.AllowsSwap, p.Programs, p.osID = true, true, nil, "talos"
	p.Worker.Advised = Size{CPUs: 1, Memory: gibibyte, Disk: 10 * gibibyte}
	p.ControlPlane.Required, p.ControlPlane.Advised = Size{}, Size{CPUs: 2, Memory: 2 * gibibyte, Disk: 10 * gibibyte}
	return p
}

func bottlerocket() Profile {
	const dir = "/etc/kubernetes/kubelet/"
	// The host has no shell: its admin container reaches it with sheltie.
	const advice = "in the admin container, read its log with `sheltie journalctl -u %[1]s -n 50`, then run `sheltie systemctl restart %[1]s`"
	p := managed("bottlerocket", "/var/lib/bottlerocket")
	p.Kubelet.Configs, p.Kubelet.Kubeconfig = []string{dir + "config"}, dir+"kubeconfig"
	p.Kubelet.Advice, p.Runtime.Advice = fmt.Sprintf(advice, "kubelet"), fmt.Sprintf(advice, "containerd")
	p.Kubelet.AllowsSwap, p.Kubelet.CgroupDriver = true, "systemd"
	p.Runtime.Sockets, p.Runtime.ImageDirs = []string{"/run/containerd/containerd.sock"}, []string{"/var/lib/containerd"}
	p.Programs, p.osID = nil, "bottlerocket"
	return p
}
