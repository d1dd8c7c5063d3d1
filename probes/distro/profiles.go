package distro

import "nodevet/probes/health"

const usualCNIDir = "/etc/cni/net.d"

// profiles lists the distributions in the order of detection: the more particular first.
func profiles() []Profile {
	return append([]Profile{
		talos(), bottlerocket(), openshift(), eks(), aks(), gke(), microk8s(), rke2(), k3s(), k0s(), rke1(), kubeadm(), generic(),
	}, windowsProfiles()...)
}

func generic() Profile {
	return Profile{
		Name: "generic",
		OS:   health.Linux,
		Kubelet: Kubelet{
			Service:    "kubelet",
			Configs:    []string{"/var/lib/kubelet/config.yaml"},
			RootDir:    "/var/lib/kubelet",
			Kubeconfig: "/var/lib/kubelet/kubeconfig",
		},
		Runtime: Runtime{
			Sockets: []string{
				"/var/run/dockershim.sock", "/var/run/cri-dockerd.sock",
				"/var/run/crio/crio.sock", "/run/containerd/containerd.sock",
			},
			ImageDirs: []string{"/var/lib/containerd", "/var/lib/containers/storage", "/var/lib/docker"},
			CNIDirs:   []string{usualCNIDir},
		},
		Docker: Docker{Sockets: []string{"/var/run/docker.sock", "/run/docker.sock"}},
		Worker: Needs{Advised: Size{CPUs: 1, Memory: 512 * mebibyte}, Ports: kubeletPorts()},
		ControlPlane: Needs{
			Required: Size{CPUs: 2, Memory: 1700 * mebibyte},
			Ports:    controlPlanePorts(6443, etcdPorts()...),
		},
		Programs: []string{"mount", "umount"},
	}
}

func kubeadm() Profile {
	const etc = "/etc/kubernetes/"
	p := generic()
	p.Name = "kubeadm"
	p.Markers = []string{"/var/lib/kubelet/kubeadm-flags.env", etc + "kubelet.conf"}
	p.Installed = []string{"/usr/bin/kubeadm", "/usr/local/bin/kubeadm", "/opt/bin/kubeadm"}
	p.Kubelet.ArgsFiles = []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"}
	p.Kubelet.Kubeconfig = etc + "kubelet.conf"
	p.Kubelet.CgroupDriver = "systemd"
	p.Worker.Advised.Memory = 2 * gibibyte
	p.Worker.Leftovers = []string{etc + "kubelet.conf", etc + "bootstrap-kubelet.conf", etc + "pki/ca.crt"}
	// A control plane may be given its certificates ahead of the join.
	p.ControlPlane.Leftovers = []string{
		etc + "kubelet.conf", etc + "bootstrap-kubelet.conf", "/var/lib/etcd",
		etc + "manifests/kube-apiserver.yaml", etc + "manifests/kube-controller-manager.yaml",
		etc + "manifests/kube-scheduler.yaml", etc + "manifests/etcd.yaml",
	}
	p.Programs = append(p.Programs, "kubelet", "losetup", "cp")
	p.Verifies, p.Reset = true, "kubeadm reset"
	return p
}
