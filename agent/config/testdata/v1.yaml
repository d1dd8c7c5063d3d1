# Every key of nodevet/v1. Later releases must open this file as it is.
apiVersion: nodevet/v1
kind: Config
profile: kubeadm
hostRoot: /host
only: [nodefs, docker]
skip: [docker.edition]
strict: true
kubeletConfig: /var/lib/kubelet/config.yaml
kubeletVersion: 1.34.3
criEndpoint: unix:///run/containerd/containerd.sock
dockerHost: unix:///var/run/docker.sock
dockerEditions: [enterprise, mirantis]
role: control-plane
server: https://cluster.example:6443
serverCA: /etc/kubernetes/pki/ca.crt
nodeName: w1
kubeconfig: /etc/kubernetes/kubelet.conf
context: default
apiServer: https://cluster.example:6443
listen: :20260
exposeStatus: true
intervals: {fast: 1s, steady: 10s, slow: 1m, heartbeat: 2m}
holds: {fail: 2s, daemon: 5s, warn: 10s, recover: 20s}
warningMargins: {nodefs.available: 10%}
floors: {pid.available: 2000}
forecastHorizon: 30m
taints:
  - key: example.com/warming-up
    value: "true"
    class: startup
    owner: the cache loader
    meaning: the cache is being filled
    remedy: wait for the loader on {node}
    returns: true
    overdueAfter: 10m
