package distro

import (
	"nodevet/probes/distro/launcher"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
)

// The distributions in this file bring their own kubelet and runtime to a general-purpose host.

// The name of the microk8s profile, and where its snap keeps state.
const (
	MicroK8s       = "microk8s"
	MicroK8sData   = snap.Data
	microK8sCommon = snap.Common
)

// microK8sKubelet is the unit that kubelite replaced in 1.21.
const microK8sKubelet = "snap.microk8s.daemon-kubelet"

func bundled(name string) Profile {
	p := generic()
	p.Name, p.PreparesKernel, p.Programs = name, true, nil
	p.Kubelet = Kubelet{RootDir: p.Kubelet.RootDir, AllowsSwap: true}
	p.ControlPlane.Required = Size{}
	return p
}

// launched is a distribution whose one program starts both the kubelet and the runtime.
func launched(name, dataDir string) Profile {
	program, _ := launcher.Named(name)
	p := bundled(name)
	p.Kubelet.Service, p.Kubelet.ServerService = program.NodeService, program.ServerService
	p.Kubelet.DataDir, p.Kubelet.daemons, p.Kubelet.signature = dataDir, program.ProcessNames, dataDir+"/"
	p.Runtime = Runtime{Service: program.NodeService, Bundled: true, CNIDirs: []string{usualCNIDir}}
	return p
}

// rancher is what k3s and RKE2 share.
func rancher(name string) Profile {
	p := launched(name, "/var/lib/rancher/"+name)
	agent := p.Kubelet.DataDir + "/agent"
	p.Markers = []string{agent}
	p.Installed = []string{"/usr/local/bin/" + name, "/usr/bin/" + name, "/opt/bin/" + name, "/etc/rancher/" + name}
	p.Kubelet.RancherConfig = "/etc/rancher/" + name + "/config.yaml"
	p.Kubelet.ConfigDir = agent + "/etc/kubelet.conf.d"
	p.Kubelet.Kubeconfig = agent + "/kubelet.kubeconfig"
	p.Kubelet.EvictionHard, p.Kubelet.MinimumReclaim = rancherThresholds()
	p.Runtime.Sockets = []string{"/run/k3s/containerd/containerd.sock", "/run/k3s/cri-dockerd/cri-dockerd.sock"}
	p.Runtime.Log = agent + "/containerd/containerd.log"
	p.Runtime.ImageDirs, p.Runtime.CNIDirs = []string{agent + "/containerd"}, []string{agent + "/etc/cni/net.d", usualCNIDir}
	return p
}

// rancherThresholds hold on Windows too. There is none for memory.
func rancherThresholds() (hard, minimumReclaim map[health.ID]string) {
	return map[health.ID]string{health.NodeFSAvailable: "5%", health.ImageFSAvailable: "5%"},
		map[health.ID]string{health.NodeFSAvailable: "10%", health.ImageFSAvailable: "10%"}
}

func k3s() Profile {
	p := rancher("k3s")
	p.Kubelet.Embedders = p.Kubelet.daemons
	p.Worker.Ports = kubeletPorts(Port{6444, "the agent's load balancer"})
	p.ControlPlane.Advised = Size{CPUs: 2, Memory: 2 * gibibyte}
	p.ControlPlane.Ports = controlPlanePorts(6443, Port{6444, "the API server's local listener"})
	return p
}

func rke2() Profile {
	p := rancher("rke2")
	p.Installed = append(p.Installed, "/opt/rke2/bin/rke2")
	p.Kubelet.Log = p.Kubelet.DataDir + "/agent/logs/kubelet.log"
	p.Worker.Advised = Size{CPUs: 2, Memory: 4 * gibibyte}
	p.ControlPlane.Advised = p.Worker.Advised
	p.ControlPlane.Ports = append(p.ControlPlane.Ports, Port{9345, "the supervisor"})
	return p
}

func rke1() Profile {
	p := bundled("rke1")
	p.Markers = []string{"/etc/kubernetes/ssl/kubecfg-kube-node.yaml", "/opt/rke/etc/kubernetes/ssl/kubecfg-kube-node.yaml"}
	p.PreparesKernel = false
	// The kubelet is a container, which also serves the CRI socket. Restarting the engine would stop every other.
	const advice = "read the kubelet's log with `docker logs --tail 50 kubelet`; if Docker is well, run `docker restart kubelet`"
	p.Kubelet.Service, p.Kubelet.Advice, p.Kubelet.Kubeconfig = "docker", advice, p.Markers[0]
	p.Kubelet.signature = "kubecfg-kube-node.yaml"
	p.Runtime = Runtime{
		Service: "docker", Advice: advice, Bundled: true, CNIDirs: []string{usualCNIDir},
		Sockets:   []string{"/var/run/dockershim.sock", "/var/run/cri-dockerd.sock"},
		ImageDirs: []string{"/var/lib/docker"},
	}
	p.Docker.Required = true
	p.Worker.Advised.Memory = gibibyte
	p.ControlPlane.Advised = Size{CPUs: 1, Memory: 2 * gibibyte}
	return p
}

func k0s() Profile {
	p := launched("k0s", "/var/lib/k0s")
	p.Markers = []string{"/var/lib/k0s/kubelet.conf", "/var/lib/k0s/bin"}
	p.Installed = []string{"/usr/local/bin/k0s", "/usr/bin/k0s", "/etc/k0s"}
	p.Kubelet.Configs = []string{"/run/k0s/kubelet/config.yaml", "/var/lib/k0s/kubelet-config.yaml"}
	p.Kubelet.RootDir, p.Kubelet.Kubeconfig = "/var/lib/k0s/kubelet", "/var/lib/k0s/kubelet.conf"
	p.Runtime.Sockets, p.Runtime.ImageDirs = []string{"/run/k0s/containerd.sock"}, []string{"/var/lib/k0s/containerd"}
	p.Worker.Advised.Disk = 1600 * mebibyte
	p.ControlPlane.Advised = Size{CPUs: 1, Memory: gibibyte, Disk: 512 * mebibyte}
	p.ControlPlane.Ports = append(p.ControlPlane.Ports, Port{9443, "the k0s API"}, Port{8132, "konnectivity"})
	p.Programs, p.Reset = []string{"mount", "umount"}, "k0s reset"
	return p
}

func microk8s() Profile {
	p := bundled(MicroK8s)
	p.Markers = []string{MicroK8sData + "/args", MicroK8sData}
	p.Kubelet = Kubelet{
		Service: "snap.microk8s.daemon-kubelite", Embedders: []string{"kubelite"}, AllowsSwap: true,
		daemons: []string{"kubelite"}, signature: "/var/snap/microk8s/",
		ArgsFiles: []string{MicroK8sData + "/args/kubelet"},
		Variables: map[string]string{"SNAP": "/snap/microk8s/current", "SNAP_DATA": MicroK8sData, "SNAP_COMMON": microK8sCommon},
		RootDir:   microK8sCommon + "/var/lib/kubelet", Kubeconfig: MicroK8sData + "/credentials/kubelet.config",
		EvictionHard: map[health.ID]string{
			health.MemoryAvailable: "100Mi", health.NodeFSAvailable: "1Gi", health.ImageFSAvailable: "1Gi",
		},
	}
	p.Runtime = Runtime{
		Service: "snap.microk8s.daemon-containerd", Bundled: true, CNIDirs: []string{MicroK8sData + "/args/cni-network"},
		Sockets: []string{microK8sCommon + "/run/containerd.sock"}, ImageDirs: []string{microK8sCommon + "/var/lib/containerd"},
	}
	agent := Port{25000, "the cluster agent"}
	p.Worker = Needs{Advised: Size{CPUs: 1, Memory: gibibyte}, Ports: kubeletPorts(agent, Port{16443, "the API server's proxy"})}
	p.ControlPlane = Needs{
		Required: Size{Memory: 512 * mebibyte}, Advised: Size{CPUs: 1, Memory: 4 * gibibyte, Disk: 20 * gibibyte},
		Ports: controlPlanePorts(16443, agent, Port{19001, "dqlite"}),
	}
	p.Reset = "microk8s leave"
	return p
}
