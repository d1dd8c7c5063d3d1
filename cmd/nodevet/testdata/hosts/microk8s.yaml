processes:
  70: {name: kubelite, command: /snap/microk8s/8000/kubelite --kubelet-args-file=/var/snap/microk8s/8000/args/kubelet}
socket: /var/snap/microk8s/common/run/containerd.sock
interfaces: [vxlan.calico, cali1a2b3c4d]
files:
  /proc/modules: "br_netfilter 32768 0 - Live 0x0\n"
  /proc/sys/net/bridge/bridge-nf-call-iptables: "1"
  /proc/swaps: "Filename\tType\tSize\tUsed\tPriority\n/swap.img file 4194300 0 -2\n"
  /etc/fstab: /swap.img none swap sw 0 0
  /var/snap/microk8s/current/var/lock/lite.lock: ""
  /var/snap/microk8s/current/var/lock/ha-cluster: ""
  /var/snap/microk8s/current/var/lock/no-etcd: ""
  /var/snap/microk8s/current/var/lock/no-flanneld: ""
  /var/snap/microk8s/current/var/lock/no-apiserver-proxy: ""
  /var/snap/microk8s/current/var/kubernetes/backend/cluster.yaml: "- Address: 127.0.0.1:19001\n  ID: 3297041220608546238\n  Role: 0\n"
  /var/snap/microk8s/current/certs/front-proxy-client.crt: CERTIFICATE front-proxy-client 300
  /var/snap/microk8s/current/args/cni-network/cni.yaml: ""
  /snap/microk8s/current/meta/snap.yaml: "name: microk8s\nversion: v1.34.3\nconfinement: classic\n"
  /proc/sys/fs/aio-nr: "2560"
  /proc/sys/fs/aio-max-nr: "1048576"
  /proc/sys/fs/inotify/max_user_instances: "1024"
  /proc/sys/fs/inotify/max_user_watches: "1048576"
  /var/snap/microk8s/current/var/kubernetes/backend/info.yaml: "Address: 127.0.0.1:19001"
  /var/snap/microk8s/current/certs/ca.crt: CERTIFICATE 10.152.183.1 3000
  /var/snap/microk8s/current/certs/server.crt: CERTIFICATE 127.0.0.1 300
  /var/snap/microk8s/current/certs/kubelet.crt: CERTIFICATE system:node:w1 3000
  /var/snap/microk8s/current/credentials/kubelet.config: KUBECONFIG /var/snap/microk8s/current/certs/kubelet.crt
  /var/snap/microk8s/current/args/cni-network/10-calico.conflist: '{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "calico"}, {"type": "portmap"}]}'
  /var/snap/microk8s/current/args/kube-apiserver: --authorization-mode=AlwaysAllow
  /var/snap/microk8s/current/args/kubelet: |
    --kubeconfig=${SNAP_DATA}/credentials/kubelet.config
    --cert-dir=${SNAP_DATA}/certs
    --root-dir=${SNAP_COMMON}/var/lib/kubelet
    --fail-swap-on=false
    --eviction-hard="memory.available<100Mi,nodefs.available<1Gi,imagefs.available<1Gi"
    --container-runtime-endpoint=${SNAP_COMMON}/run/containerd.sock
    --resolv-conf=/run/systemd/resolve/resolv.conf
    --healthz-port=HEALTHZ
