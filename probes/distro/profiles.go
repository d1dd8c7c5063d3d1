package distro

// profiles lists the distributions in the order of detection: the more particular first.
func profiles() []Profile { return []Profile{kubeadm(), generic()} }

func generic() Profile {
	return Profile{
		Name: "generic",
		Kubelet: Kubelet{
			Service:    "kubelet",
			Config:     "/var/lib/kubelet/config.yaml",
			RootDir:    "/var/lib/kubelet",
			Kubeconfig: "/var/lib/kubelet/kubeconfig",
		},
		Runtime: Runtime{
			Sockets: []string{
				"/var/run/dockershim.sock", "/var/run/cri-dockerd.sock",
				"/var/run/crio/crio.sock", "/run/containerd/containerd.sock",
			},
			ImageDirs: []string{"/var/lib/containerd", "/var/lib/containers/storage", "/var/lib/docker"},
		},
		Docker: Docker{Sockets: []string{"/var/run/docker.sock", "/run/docker.sock"}},
	}
}

func kubeadm() Profile {
	p := generic()
	p.Name = "kubeadm"
	p.Markers = []string{"/var/lib/kubelet/kubeadm-flags.env", "/usr/bin/kubeadm", "/usr/local/bin/kubeadm"}
	p.Kubelet.ArgsFiles = []string{"/var/lib/kubelet/kubeadm-flags.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet"}
	p.Kubelet.Kubeconfig = "/etc/kubernetes/kubelet.conf"
	return p
}
