processes:
  60: {name: k0s, command: /usr/local/bin/k0s worker --token-file=/etc/k0s/token, service: k0sworker}
  70: {name: kubelet, command: /var/lib/k0s/bin/kubelet --root-dir=/var/lib/k0s/kubelet --config=/run/k0s/kubelet/config.yaml --kubeconfig=/var/lib/k0s/kubelet.conf --cert-dir=/var/lib/k0s/kubelet/pki --hostname-override=w1}
socket: /run/k0s/containerd.sock
interfaces: [kube-bridge, veth1a2b3c4d]
files:
  /proc/modules: "br_netfilter 32768 0 - Live 0x0\n"
  /proc/sys/net/bridge/bridge-nf-call-iptables: "1"
  /proc/swaps: "Filename\tType\tSize\tUsed\tPriority\n/swap.img file 4194300 0 -2\n"
  /etc/fstab: /swap.img none swap sw 0 0
  /etc/cni/net.d/10-kuberouter.conflist: '{"name": "mynet", "plugins": [{"type": "bridge", "bridge": "kube-bridge", "isDefaultGateway": true}]}'
  /etc/systemd/system/multi-user.target.wants/k0sworker.service: ""
  /etc/systemd/system/k0sworker.service: "[Service]\nExecStart=/usr/local/bin/k0s worker --token-file=/etc/k0s/token\n"
  /var/lib/k0s/bin/kubelet: ""
  /var/lib/k0s/kubelet.conf: KUBECONFIG /var/lib/k0s/kubelet/pki/kubelet-client-current.pem
  /var/lib/k0s/kubelet/pki/kubelet-client-current.pem: CERTIFICATE system:node:w1 300
  /run/k0s/kubelet/config.yaml: |
    apiVersion: kubelet.config.k8s.io/v1beta1
    kind: KubeletConfiguration
    healthzPort: HEALTHZ
    containerRuntimeEndpoint: unix:///run/k0s/containerd.sock
    failSwapOn: false
    kubeReservedCgroup: system.slice
    resolvConf: /run/systemd/resolve/resolv.conf
    rotateCertificates: true
