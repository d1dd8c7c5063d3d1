# A node: a kubelet and containerd, in a box or a VM.
# shellcheck shell=bash

# A kubelet that still has dockershim must be told by flags not to use it.
runtime_flags() {
  [[ $(kubelet --version) =~ v1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 24)) ||
    echo --container-runtime remote --container-runtime-endpoint unix:///run/containerd/containerd.sock
}

# node_files NAME N: what node number N finds under /lab.
node_files() {
  local dir=$LAB_DIR/$1 root=$LAB_DIR/busybox
  if [[ ! -f $root.tar ]]; then
    busybox_root "$root"
    cmd_image localhost/busybox:lab "$root" "$root.tar" sh -c 'trap exit TERM; sleep 2147483647 & wait'
  fi
  mkdir -p "$dir/cni"
  cp "$PKI/ca.crt" "$HERE/fault" "$dir/"
  # /lab comes first on the node's PATH.
  [[ -z ${CONTAINERD:-} ]] || ln -sf "$LAB_TOOLS/containerd-$CONTAINERD"/usr/bin/* "$dir/"
  identity "$dir/kubelet" "/O=system:nodes/CN=system:node:$1" "$API_IP" "10.77.0.$2"
  cni_config "$2" >"$dir/cni/lab.conflist"
  cat >"$dir/containerd.toml" <<EOT
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:lab"
restrict_oom_score_adj = true  # lowering the score needs CAP_SYS_RESOURCE
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "/lab/cni"}
EOT
  cat >"$dir/kubelet.yaml" <<EOT
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: /lab/ca.crt}}
tlsCertFile: /lab/kubelet.crt
tlsPrivateKeyFile: /lab/kubelet.key
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
failSwapOn: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
resolvConf: ""
nodeLeaseDurationSeconds: 16
nodeStatusUpdateFrequency: 2s
nodeStatusReportFrequency: 5m
evictionPressureTransitionPeriod: 5s
imageMinimumGCAge: 720h  # or disk pressure deletes images that cannot be pulled again
evictionHard: {memory.available: 200Mi, nodefs.available: 10%, nodefs.inodesFree: 5%, pid.available: 20%}
EOT
  [[ -z $LAB_NETWORK ]] || printf 'clusterDNS: [%s]\nclusterDomain: cluster.local\n' "$DNS_IP" >>"$dir/kubelet.yaml"
  cat >"$dir/svc" <<EOT
#!/bin/bash
# svc start|stop|pause|resume kubelet|containerd|kube-proxy
kubelet=(kubelet --config /lab/kubelet.yaml --kubeconfig /lab/kubelet.kubeconfig --node-ip 10.77.0.$2 $(runtime_flags) ${KUBELET_ARGS:-})
containerd=(containerd --config /lab/containerd.toml)
# The conntrack settings belong to the whole machine, so a lab node leaves them alone.
kube_proxy=(kube-proxy --kubeconfig /lab/kubelet.kubeconfig --conntrack-max-per-core 0
  --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0)
EOT
  cat >>"$dir/svc" <<'EOT'
declare -n cmd=${2/-/_}
pid=$(cat "/run/$2.pid" 2>/dev/null)
alive() { grep -qsx "$cmd" "/proc/${pid:-0}/comm"; }
case $1 in
  start) alive || { setsid "${cmd[@]}" >>"/lab/$2.log" 2>&1 </dev/null & echo $! >"/run/$2.pid"; } ;;
  stop) while alive; do kill -CONT "$pid"; kill "$pid"; sleep 0.2; done ;;
  pause) alive && kill -STOP "$pid" ;;
  resume) alive && kill -CONT "$pid" ;;
  *) exit 2 ;;
esac
EOT
  chmod +x "$dir/svc"
}

node_ready() {
  [[ $(cmd_kubectl get node "$1" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}') == True ]]
}

box_boot() {
  box "$1"
  ip -n "$NET" link add "veth$2" up master br0 type veth peer eth0 netns "$(pid_of "$1")"
  cmd_exec "$1" sh -ec "ip address add 10.77.0.$2/24 dev eth0; ip link set eth0 up
    ip route add default via 10.77.0.1"
}

cmd_node() { add_node box_boot "$1"; }
cmd_vm() { add_node vm_boot "$1"; }

add_node() {
  local boot=$1 name=$2 n
  [[ $name =~ ^[a-z][a-z0-9-]*$ ]] || die "bad node name: $name"
  [[ ! -e $LAB_DIR/$name.pid && ! -e $LAB_DIR/$name ]] || grep -qsx "$name" "$LAB_DIR/nodes" ||
    die "the name $name is taken"
  cmd_up
  grep -qsx "$name" "$LAB_DIR/nodes" || echo "$name" >>"$LAB_DIR/nodes"
  n=$((10 + $(grep -nx "$name" "$LAB_DIR/nodes" | cut -d: -f1)))
  if stopped "$name"; then
    node_files "$name" "$n"
    "$boot" "$name" "$n"
    ip -n "$NET" route replace "10.77.$n.0/24" via "10.77.0.$n"
    join_pod_network "$name"
  fi
  cmd_exec "$name" svc start containerd
  await 60 cmd_exec "$name" ctr version
  cmd_load "$name" "$LAB_DIR/busybox.tar" >/dev/null
  cmd_exec "$name" svc start kubelet
  await 120 node_ready "$name"
}
