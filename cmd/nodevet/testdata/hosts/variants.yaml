# Changes to the stock nodes. want gives a check's status, or "any", and a pattern for its message and remedy.

# k3s and RKE2
- name: k3s adds its unit's kubelet-arg to its file's
  stock: k3s
  with:
    files:
      /etc/rancher/k3s/config.yaml: &one "kubelet-arg: ['eviction-hard=nodefs.available<1%']"
      /etc/systemd/system/k3s.service: "[Service]\nExecStart=/usr/local/bin/k3s server \\\n# --disable=traefik \\\n '--kubelet-arg' 'eviction-hard=memory.available<2%%'\n"
  want: {nodefs.available: any threshold of 1% .*config.yaml, memory.available: pass threshold of 2% .*k3s.service}
- name: k3s reads .yml drop-ins in any case
  stock: k3s
  with: {files: {/etc/rancher/k3s/config.yaml.d/10.YML: *one, /etc/rancher/k3s/config.yaml.d/20.bak: "kubelet-arg: []"}}
  want: {nodefs.available: any threshold of 1%}
- name: k3s takes another config file by flag
  stock: k3s
  with:
    files: {/etc/k.yaml.d/a.yaml: *one, /etc/systemd/system/k3s.service: "[Service]\nExecStart=/usr/local/bin/k3s server -c /etc/k.yaml\n"}
  want: {nodefs.available: any threshold of 1%}
- name: k3s's variable beats that flag, and a specifier names its file
  stock: k3s
  with:
    files:
      /etc/k.yaml: *one
      /etc/default/k3s: "K3S_CONFIG_FILE=/etc/k.yaml\nK3S_NODE_NAME=edge-7\n"
      /etc/systemd/system/k3s.service.d/a.conf: "[Service]\nExecStart=\nExecStart=/usr/local/bin/k3s server --config=/other\n"
      /var/lib/rancher/k3s/agent/client-kubelet.crt: CERTIFICATE system:node:edge-7 300
  want: {nodefs.available: any threshold of 1%, node.name: pass edge-7}
- name: k3s runs under a unit of another name
  stock: k3s
  with:
    processes: {70: {name: k3s-agent, title: /usr/local/bin/k3s agent, service: edge}}
    files:
      /etc/systemd/system/edge.service: "[Service]\nExecStart=/bin/sh -c 'exec /usr/local/bin/k3s agent --kubelet-arg \"eviction-hard=nodefs.available<1%%\"'\n"
      /var/lib/rancher/k3s/agent/client-kubelet.crt: CERTIFICATE system:node:w1 3
  want: {nodefs.available: any threshold of 1%, kubelet.certificate: "warn restart k3s with `systemctl restart edge`"}
- name: k3s runs under a container's init
  stock: k3s
  with:
    processes:
      1: {name: docker-init, command: "/sbin/docker-init -- /bin/k3s server --kubelet-arg=eviction-hard=nodefs.available<1%"}
      70: &bare {name: k3s-server, title: /bin/k3s server}
    files: {/etc/systemd/system/k3s.service: null}
  want: {nodefs.available: any threshold of 1%}
- name: k3s runs under OpenRC
  stock: k3s
  with:
    processes: {70: *bare}
    files:
      /etc/systemd/system/k3s.service: null
      /etc/init.d/k3s: "command=\"/usr/local/bin/k3s\"\ncommand_args=\"server \\\n\t'--kubelet-arg' \\\n\t'eviction-hard=nodefs.available<1%' \\\n >>/var/log/k3s.log 2>&1\"\n"
  want: {nodefs.available: any threshold of 1%}
- name: k3s shows its flags nowhere
  stock: k3s
  with: {processes: {70: *bare}, files: {/etc/systemd/system/k3s.service: null, /proc/sys/kernel/hostname: other}}
  want: {nodefs.available: "any threshold of 5%.*assumed, since k3s hides", node.name: skip out of sight}
- name: k3s was started by hand, beside its unit
  stock: k3s
  with: {processes: {70: {name: k3s-server, title: k3s server, service: ssh}}}
  want: {nodefs.available: any assumed}
- name: k3s before 1.32 adds to its own thresholds with a plus
  stock: k3s
  with:
    files:
      /var/lib/rancher/k3s/agent/etc/kubelet.conf.d/00-k3s-defaults.conf: null
      /etc/rancher/k3s/config.yaml: "kubelet-arg: ['eviction-hard+=memory.available<1Gi']"
  want: {nodefs.available: any threshold of 5%, memory.available: pass threshold of 1 GiB, swap.active: pass}
- name: k3s has blanked its variables
  stock: k3s
  with: {files: {/etc/systemd/system/k3s.service.env: "HTTPS_PROXY='http://proxy.example.test:3128'"}}
  want: {network.proxy: warn NO_PROXY}
- name: RKE2 is down over a kubelet-arg
  stock: rke2
  with:
    processes: {70: null}
    files: {/etc/rancher/rke2/config.yaml: "kubelet-arg: ['eviction-soft=memory.available<1Gi', healthz-port=0]"}
  want: {kubelet.health: fail config.yaml.* no grace period.*rke2-agent}

# k0s
- name: k0s is down, with its state elsewhere
  stock: k0s
  with:
    processes: {60: null, 70: null}
    files:
      /etc/systemd/system/k0sworker.service: |
        [Service]
        ExecStart=/usr/local/bin/k0s worker --data-dir=/data --kubelet-extra-args=--eviction-hard=pid.available<1%%\x20--eviction-hard=nodefs.available<1%%
      /data/kubelet.conf: KUBECONFIG /data/c.pem
      /data/c.pem: CERTIFICATE system:node:w1 300
  want: {nodefs.available: any /data/kubelet.*threshold of 1%, pid.available: pass floor, kubelet.certificate: pass /data/c.pem}
- name: a k0s controller with a worker needs its kubelet
  stock: k0s
  with:
    processes: {60: {name: k0s, command: k0s controller --enable-worker=true --kubelet-extra-args=--healthz-port=0, service: k0scontroller}, 70: null}
  want: {kubelet.health: fail not running.*k0scontroller}

# microk8s
- name: a microk8s worker is restarted with snap
  stock: microk8s
  with: {files: {/var/snap/microk8s/current/var/lock/clustered.lock: "", /var/snap/microk8s/current/args/kubelet: --node-ip=192.0.2.9}}
  want: {microk8s.services: fail snap restart microk8s}
- name: before 1.28 microk8s outlives its kubelet's own certificate
  stock: microk8s
  with:
    files: {/var/snap/microk8s/current/certs/kubelet.crt: CERTIFICATE w1@1700000000 -1, /var/snap/microk8s/current/credentials/kubelet.config: KUBECONFIG}
  want: {microk8s.services: unknown systemd}
- name: microk8s's kubelet may take another name
  stock: microk8s
  with: {files: {/var/snap/microk8s/current/args/kubelet: &renamed "--hostname-override=node-a"}}
  want: {node.name: skip}
- name: but not past the Node authoriser
  stock: microk8s
  with:
    files: {/var/snap/microk8s/current/args/kubelet: *renamed, /var/snap/microk8s/current/args/kube-apiserver: "--authorization-mode=RBAC,Node"}
  want: {microk8s.services: fail set --hostname-override to w1}
- {name: a fresh snap may join, stock: microk8s, command: preflight, want: {join.state: pass cluster of one, network.ports: skip, microk8s.host: pass}}
- name: a worker has joined, and trusts the CA that it was handed
  stock: microk8s
  with:
    files: &worker
      /var/snap/microk8s/current/var/lock/clustered.lock: ""
      /var/snap/microk8s/current/var/lock/no-k8s-dqlite: ""
      /var/snap/microk8s/current/var/lock/no-cert-reissue: ""
      /var/snap/microk8s/current/var/lock/no-apiserver-proxy: null
      /var/snap/microk8s/current/var/lock/low-memory-guard.lock: ""
      /var/snap/microk8s/current/certs/ca.remote.crt: CERTIFICATE 10.152.183.1 3000
      /var/snap/microk8s/current/certs/ca.crt: CERTIFICATE 10.152.183.1 -1
      /var/snap/microk8s/current/certs/server.crt: CERTIFICATE 127.0.0.1 -1
      /var/snap/microk8s/current/certs/front-proxy-client.crt: CERTIFICATE front-proxy-client -1
  want: {microk8s.services: unknown systemd}
- {name: a worker joins no second time, stock: microk8s, command: preflight, with: {files: *worker}, want: {join.state: warn microk8s leave}}
- name: the CA of a worker's cluster has expired
  stock: microk8s
  with: {files: {/var/snap/microk8s/current/var/lock/clustered.lock: "", /var/snap/microk8s/current/certs/ca.remote.crt: CERTIFICATE 10.152.183.1 -1}}
  want: {microk8s.services: fail ca.remote.crt.*on a control plane}
- name: a second control plane has joined
  stock: microk8s
  command: preflight
  with: {files: {/var/snap/microk8s/current/var/kubernetes/backend/cluster.yaml: "- ID: 1\n  Address: 10.0.0.4:19001\n- ID: 2\n  Address: 10.0.0.5:19001\n"}}
  want: {join.state: warn already joined}
- name: a laptop that keeps its certificates has joined nothing
  stock: microk8s
  command: preflight
  with: {files: {/var/snap/microk8s/current/var/lock/no-cert-reissue: ""}}
  want: {join.state: pass}
- name: the low-memory guard outlasts added memory, and a stop
  stock: microk8s
  with: {processes: {70: null}, files: &guarded {/var/snap/microk8s/current/var/lock/low-memory-guard.lock: "", /var/snap/microk8s/current/var/lock/stopped.lock: ""}}
  want: {microk8s.services: fail \| run `microk8s start --disable-low-memory-guard`}
- {name: and refuses a control plane, stock: microk8s, command: preflight --role control-plane, with: {files: *guarded}, want: {join.state: fail --worker}}
- name: a disabled snap
  stock: generic
  profile: microk8s
  with: {processes: {70: null}, files: &disabled {/var/snap/microk8s/8000/args/kubelet: "", /var/snap/microk8s/common/run/a: ""}}
  want: {microk8s.services: fail snap enable microk8s}
- {name: kubeadm beside a disabled snap, stock: kubeadm, with: {processes: {70: null}, files: *disabled}, want: {microk8s.services: skip}}
- {name: a removed snap, stock: generic, with: {processes: {70: null}, files: {/var/snap/microk8s/common/run/a: ""}}, want: {microk8s.services: skip}}
- name: microk8s's API server finds its port taken
  stock: microk8s
  with:
    processes: {70: null}
    files: {/proc/1/net/tcp: "sl\n 0: 00000000:403B 00000000:0000 0A 00000000:00000000 00:00000000 00000000 0 0 77 1\n"}
  want: {network.ports: "unknown port 16443"}
- name: what microk8s inspect warns of
  stock: microk8s
  with:
    files:
      /proc/sys/kernel/hostname: W1
      /proc/sys/fs/aio-nr: "1048576"
      /proc/sys/fs/inotify/max_user_instances: "128"
      /proc/meminfo: "MemTotal: 500000 kB\nMemFree: 1 kB\nMemAvailable: 1 kB\n"
      /lib/modules/6.1.0-9/modules.dep: ""
      /etc/ufw/ufw.conf: ENABLED=yes
      /etc/ufw/user.rules: -A ufw-user-input -i vxlan.calico -j ACCEPT
  want:
    microk8s.host: warn asynchronous I/O.*no vxlan module.*traffic on cali\+.*too little.*instances is 128.*aio-max-nr=
    host.name: warn set-hostname w1
- name: before 1.28 microk8s leaves the inotify limits
  stock: microk8s
  with: {files: {/proc/sys/fs/inotify/max_user_instances: "128", /snap/microk8s/current/meta/snap.yaml: "version: v1.27.16"}}
  want: {microk8s.host: pass}

# Logs that a launcher writes
- name: RKE2 keeps klog's flags from the kubelet, and writes the log
  stock: rke2
  with:
    processes: {70: null}
    files:
      /etc/rancher/rke2/config.yaml: "kubelet-arg: [log-file=/data/kubelet.log, alsologtostderr, log_file_max_size=5, healthz-port=0]"
      /data/kubelet.log: &died "error: gave up\n"
      /proc/uptime: &beforeTheFiles 900000.00 1.00
  command: check --kubelet-version 1.33.4
  want: {kubelet.health: "fail ^[^-]*gave up"}
- name: RKE2's log moves with its data
  stock: rke2
  with:
    processes: {70: null}
    files: {/etc/rancher/rke2/config.yaml: "data-dir: /data\nkubelet-arg: [healthz-port=0]", /data/agent/logs/kubelet.log: *died, /proc/uptime: *beforeTheFiles}
  want: {kubelet.health: fail gave up}

# Units
- name: a system extension upholds its units
  stock: kubeadm
  with:
    files:
      /etc/systemd/system/multi-user.target.wants/kubelet.service: null
      /etc/systemd/system/multi-user.target.wants/containerd.service: null
      /usr/lib/systemd/system/multi-user.target.d/10-kubelet.conf: "[Unit]\nUpholds=a.service kubelet.service\n"
      /usr/lib/systemd/system/multi-user.target.upholds/containerd.service: ""
  want: {boot.services: pass}

# Which installation is in use
- name: kubeadm beside a stopped snap and an old k3s
  stock: kubeadm
  with:
    files: &leftovers {/var/snap/microk8s/current/var/lock/stopped.lock: "", /var/lib/rancher/k3s/agent/kubelet.kubeconfig: "", /var/lib/k0s/bin/runc: ""}
  want: {microk8s.services: skip}
- {name: the same while its kubelet is down, stock: kubeadm, with: {processes: {70: null}, files: *leftovers}, want: {microk8s.services: skip}}
- name: and is not enabled either
  stock: kubeadm
  with:
    processes: {70: null}
    files: {/var/snap/microk8s/current/var/lock/stopped.lock: "", /etc/systemd/system/multi-user.target.wants/kubelet.service: null}
  want: {microk8s.services: skip}
- {name: k3s beside them, stock: k3s, with: {files: *leftovers}, want: {kubelet.health: pass}}
- {name: k0s beside them, stock: k0s, with: {files: *leftovers}, want: {kubelet.health: pass}}
- {name: a plain kubelet beside them, stock: generic, with: {files: *leftovers}, want: {kubelet.health: pass}}
- {name: kubeadm on an image of EKS, stock: kubeadm, with: {files: {/etc/eks/release: ""}}, want: {kubelet.health: pass}}

# The pod network
- name: a bridge needs br_netfilter
  stock: kubeadm
  with: {files: {/proc/modules: "", /proc/sys/net/bridge/bridge-nf-call-iptables: null}}
  want: {kernel.bridgeNetfilter: fail modprobe}
- name: a bridge that Cilium has replaced does not
  stock: kubeadm
  with:
    files: {/proc/sys/net/bridge/bridge-nf-call-iptables: "0", /etc/modules-load.d/k8s.conf: null, /etc/cni/net.d/05-cilium.conf: '{"type": "cilium-cni"}'}
  want: {kernel.bridgeNetfilter: pass, boot.modules: pass}
- name: containerd keeps the CNI config elsewhere
  stock: kubeadm
  with:
    files:
      /proc/sys/net/bridge/bridge-nf-call-iptables: "0"
      /etc/containerd/config.toml: "version = 2\nimports = ['cni.toml']"
      /etc/containerd/cni.toml: "version = 2\n[plugins.'io.containerd.grpc.v1.cri']\ncni = {conf_dir = '/opt/net.d'}"
      /opt/net.d/10.conf: '{"type": "ptp"}'
  want: {kernel.bridgeNetfilter: pass}
- name: Multus passes the question on
  stock: generic
  with: {files: {/etc/cni/net.d/00-multus.conf: '{"type": "multus", "delegates": [{"plugins": [{"type": "flannel"}]}]}'}, interfaces: [cni0]}
  want: {kernel.bridgeNetfilter: fail}
- name: OVN has lost its own forwarding
  stock: openshift
  with: {files: {/proc/sys/net/ipv4/conf/ovn-k8s-mp0/forwarding: "0"}}
  want: {kernel.forwarding: fail ovnkube-node}
- name: forwarding by interface
  stock: generic
  with:
    files: {/proc/sys/net/ipv4/ip_forward: "0", /proc/sys/net/ipv4/conf/eth0/forwarding: "1", /proc/sys/net/ipv4/conf/veth1a2b3c4d/forwarding: "1"}
  want: {kernel.forwarding: pass}
- name: but not on the way back
  stock: generic
  with: {files: {/proc/sys/net/ipv4/ip_forward: "0", /proc/sys/net/ipv4/conf/veth1a2b3c4d/forwarding: "1"}}
  want: {kernel.forwarding: fail}

# systemd
- name: a masked kubelet
  stock: kubeadm
  with: {links: {/etc/systemd/system/kubelet.service: /dev/null}}
  want: {boot.services: warn systemctl unmask kubelet}
- name: a proxy for every service
  stock: kubeadm
  with: {processes: {70: null}, files: {/etc/systemd/system.conf.d/p.conf: "[Manager]\nDefaultEnvironment=HTTPS_PROXY=http://proxy.example.test:3128"}}
  want: {network.proxy: warn NO_PROXY}

# The kubelet
- name: an upgrade has left a flag behind
  stock: kubeadm
  with:
    processes: {70: null}
    files:
      /var/lib/dpkg/status: "Package: kubelet\nStatus: hold ok installed\nVersion: 1.35.0-1.1\n"
      /var/lib/kubelet/kubeadm-flags.env: KUBELET_KUBEADM_ARGS="--pod-infra-container-image=pause --healthz-port=0"
  want: {kubelet.health: fail --pod-infra-container-image in kubelet.service was removed in 1.35}
- name: huge pages are not available from 1.37
  stock: generic
  command: check --kubelet-version 1.37.0
  with: &huge {files: {/proc/meminfo: "MemTotal: 16000000 kB\nMemFree: 40000 kB\nHugetlb: 14000000 kB\n"}}
  want: {memory.available: fail}
- {name: and were before, stock: generic, command: check --kubelet-version 1.36.0, with: *huge, want: {memory.available: pass}}
- name: more CPU is reserved than there is
  stock: generic
  with: {processes: {70: {name: kubelet, command: kubelet --kube-reserved=cpu=3 --system-reserved=cpu=1500m}}}
  want: {host.allocatable: "fail no CPU is left for pods: 4.5 is reserved, of 4"}
- name: from 1.37 a user namespace needs no kernel log
  stock: generic
  command: check --kubelet-version 1.37.0
  with: &unprivileged {processes: {70: null}, files: {/dev/kmsg: null, /proc/1/uid_map: 0 100000 65536}}
  want: {kernel.features: pass}
- name: before that it needs a feature gate
  stock: generic
  command: check --kubelet-version 1.36.0
  with: *unprivileged
  want: {kernel.features: fail KubeletInUserNamespace}

# Before a join
- name: Talos allows swap
  stock: linux
  profile: talos
  command: preflight
  with: {files: {/system/run/machined/x: "", /proc/swaps: &swap "Filename Type Size Used Priority\n/dev/sda5 partition 1 0 -2"}}
  want: {swap.active: pass}
- {name: so does an OpenShift worker, stock: linux, profile: openshift, command: preflight --profile openshift, with: {files: {/proc/swaps: *swap}}, want: {swap.active: pass}}
- name: but not its control plane
  stock: linux
  profile: openshift
  command: preflight --profile openshift --role control-plane
  with: {files: {/proc/swaps: *swap}}
  want: {swap.active: fail}
- name: kubeadm 1.35 refuses cgroup v1 and a kernel with no config
  stock: linux
  profile: kubeadm
  command: preflight --profile kubeadm --kubelet-version 1.35.0
  with: {files: {/sys/fs/cgroup/cgroup.controllers: null, /var/lib/kubelet/config.yaml: "failCgroupV1: false"}}
  want: {cgroup.version: fail SystemVerification, kernel.config: fail /boot/config-6.1.0-9}
- name: kubeadm loads the config's module
  stock: linux
  profile: kubeadm
  command: preflight --profile kubeadm
  with: {files: {/lib/modules/6.1.0-9/modules.dep: "kernel/kernel/configs.ko.xz:"}}
  want: {kernel.config: pass}
- name: kubeadm refuses a kernel that lacks an option
  stock: linux
  profile: kubeadm
  command: preflight --profile kubeadm
  with: {files: {/boot/config-6.1.0-9: "CONFIG_NAMESPACES=y\n# CONFIG_NET_NS is not set\n"}}
  want: {kernel.config: fail lacks NET_NS}
