# The pod network. Pods of different nodes reach each other in every lab; LAB_NETWORK adds kube-proxy and DNS.
#   routed   a link and a route for each pod, as with Calico, over IPv4 and IPv6
#   vxlan    a bridge and a tunnel, laid out as Flannel does
# shellcheck shell=bash

DNS_IP=10.96.0.10

# cni_config N: the CNI config of node number N.
cni_config() {
  local plugin='"type": "ptp"' ranges="[{\"subnet\": \"10.77.$1.0/24\"}]" routes='{"dst": "0.0.0.0/0"}' ports=
  case $LAB_NETWORK in
    '') ;;
    routed) ranges+=", [{\"subnet\": \"fd77:$1::/64\"}]" routes+=', {"dst": "::/0"}' ;;
    vxlan) plugin='"type": "bridge", "bridge": "cni0", "isGateway": true, "hairpinMode": true, "mtu": 1450' ;;
    *) die "LAB_NETWORK is routed or vxlan, not $LAB_NETWORK" ;;
  esac
  [[ -z $LAB_NETWORK ]] || ports=', {"type": "portmap", "capabilities": {"portMappings": true}}'
  cat <<EOT
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{$plugin, "ipam":
  {"type": "host-local", "ranges": [$ranges], "routes": [$routes]}}$ports]}
EOT
}

# mesh_script N: what a network daemon would do on node number N. It can be run again, to mend the node.
mesh_script() {
  local peer
  echo '#!/bin/sh -e'
  case $LAB_NETWORK in
    routed) echo "ip address replace fd77::$1/64 dev eth0 nodad" ;;
    vxlan) cat <<EOT ;;
sysctl -qw net.bridge.bridge-nf-call-iptables=1
[ -e /sys/class/net/flannel.1 ] ||
  ip link add flannel.1 address 02:00:00:00:01:$1 mtu 1450 type vxlan id 1 dstport 8472 local 10.77.0.$1 dev eth0 nolearning
ip address replace 10.77.$1.0/32 dev flannel.1
ip link set flannel.1 up
EOT
  esac
  for peer in $(seq 11 $((10 + $(wc -l <"$LAB_DIR/nodes"))) | grep -vx "$1"); do
    if [[ $LAB_NETWORK == vxlan ]]; then
      echo "ip neighbour replace 10.77.$peer.0 lladdr 02:00:00:00:01:$peer dev flannel.1 nud permanent"
      echo "bridge fdb replace 02:00:00:00:01:$peer dev flannel.1 dst 10.77.0.$peer self permanent"
      echo "ip route replace 10.77.$peer.0/24 via 10.77.$peer.0 dev flannel.1 onlink"
    else
      echo "ip route replace 10.77.$peer.0/24 via 10.77.0.$peer"
    fi
    [[ $LAB_NETWORK != routed ]] || echo "ip route replace fd77:$peer::/64 via fd77::$peer"
  done
}

# join_pod_network NAME: connect a new node and the others. One that a test has broken or stopped stays so.
join_pod_network() {
  local names name n=10
  mapfile -t names <"$LAB_DIR/nodes"
  for name in "${names[@]}"; do
    n=$((n + 1))
    mesh_script "$n" | install /dev/stdin "$LAB_DIR/$name/mesh"
    if [[ $name == "$1" ]]; then
      cmd_exec "$name" sh -e <"$LAB_DIR/$name/mesh"
    elif running "$name"; then
      cmd_exec "$name" sh <"$LAB_DIR/$name/mesh" || :
    fi
  done
  [[ -n $LAB_NETWORK ]] || return 0
  cmd_kubectl create clusterrolebinding "kube-proxy-$1" --clusterrole system:node-proxier --user "system:node:$1" \
    --dry-run=client -o yaml | cmd_kubectl apply -f - >/dev/null
  cmd_exec "$1" svc start kube-proxy
}

cmd_dns() {
  local name root=$LAB_DIR/coredns
  [[ -n $LAB_NETWORK ]] || die "DNS needs a lab with LAB_NETWORK"
  install -D "$LAB_TOOLS/dns/bin/coredns" "$root/coredns"
  printf '.:53 {\n  ready\n  health {\n    lameduck 5s\n  }\n  kubernetes cluster.local\n}\n' >"$root/Corefile"
  cmd_image localhost/coredns:lab "$root" "$root.tar" /coredns -conf /Corefile
  for name in $(<"$LAB_DIR/nodes"); do cmd_load "$name" "$root.tar" >/dev/null; done
  cmd_kubectl apply --namespace kube-system -f - >/dev/null <<EOT
{apiVersion: v1, kind: ServiceAccount, metadata: {name: coredns}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: coredns}
rules: [{apiGroups: ["", discovery.k8s.io], resources: [endpoints, endpointslices, services, pods, namespaces], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: coredns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coredns}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns}
spec:
  clusterIP: $DNS_IP
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns}
spec:
  replicas: 2
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      serviceAccountName: coredns
      dnsPolicy: Default
      containers:
        - name: coredns
          image: localhost/coredns:lab
          resources: {requests: {cpu: 100m}}
          readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 2, timeoutSeconds: 10, failureThreshold: 10}
EOT
  cmd_kubectl rollout status --namespace kube-system deployment/coredns --timeout 4m >/dev/null
}
