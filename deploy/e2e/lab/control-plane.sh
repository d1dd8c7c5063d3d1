# etcd, the API server, the controller manager and the scheduler.
# shellcheck shell=bash

# identity PATH SUBJECT SERVER [IP]: write PATH.{key,crt,kubeconfig}.
identity() {
  [[ -f $1.kubeconfig ]] && return
  openssl req -x509 -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -days 30 -subj "$2" -nodes \
    -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout "$1.key" -out "$1.crt" \
    -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:127.0.0.1,IP:10.96.0.1,IP:${4:-$API_IP},DNS:kubernetes.default.svc" 2>/dev/null
  cat >"$1.kubeconfig" <<EOT
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: lab}}]
clusters: [{name: lab, cluster: {server: "https://$3", certificate-authority-data: $(base64 -w0 "$PKI/ca.crt")}}]
users: [{name: lab, user: {client-certificate-data: $(base64 -w0 "$1.crt"), client-key-data: $(base64 -w0 "$1.key")}}]
EOT
}

cmd_kubectl() { kubectl --kubeconfig "$LAB_DIR/admin.kubeconfig" --cache-dir "$LAB_DIR/cache" "$@"; }

cmd_up() {
  state_dir
  if [[ ! -f $LAB_DIR/netns ]]; then
    ip netns add "$NET" || die "port $LAB_PORT belongs to another lab"
    echo "$NET" >"$LAB_DIR/netns"
    ip -n "$NET" -batch - <<EOT
link set lo up
link add br0 up address 02:00:00:00:00:01 type bridge
address add 10.77.0.1/24 dev br0
EOT
    echo "$LAB_NETWORK" >"$LAB_DIR/network"
    [[ -n $LAB_NETWORK ]] || ip -n "$NET" address add "$API_IP/32" dev lo
  fi
  if [[ ! -d $PKI ]]; then
    mkdir "$PKI"
    openssl req -x509 -days 30 -subj /CN=lab-ca -nodes -newkey ec \
      -pkeyopt ec_paramgen_curve:P-256 -keyout "$PKI/ca.key" -out "$PKI/ca.crt" 2>/dev/null
    openssl genrsa -out "$PKI/sa.key" 2048
  fi
  identity "$LAB_DIR/admin" /O=system:masters/CN=admin "127.0.0.1:$LAB_PORT"
  identity "$PKI/api" /O=system:masters/CN=kube-apiserver "$API_IP"
  identity "$PKI/kcm" /CN=system:kube-controller-manager "$API_IP"
  identity "$PKI/scheduler" /CN=system:kube-scheduler "$API_IP"
  cat >"$LAB_DIR/audit.yaml" <<EOT
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Request, verbs: [update, patch], resources: [{resources: [nodes, nodes/status]}]}
- {level: Metadata}
EOT

  local inside=(nsenter "--net=/run/netns/$NET")
  start etcd "${inside[@]}" etcd --data-dir "$LAB_DIR/etcd" \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  start apiserver "${inside[@]}" kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --advertise-address 10.77.0.1 --secure-port 443 --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file "$PKI/api.crt" --tls-private-key-file "$PKI/api.key" \
    --client-ca-file "$PKI/ca.crt" --authorization-mode Node,RBAC \
    --enable-admission-plugins NodeRestriction --allow-privileged ${ADMISSION_CONFIG:+--admission-control-config-file "$ADMISSION_CONFIG"} \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$PKI/sa.key" --service-account-signing-key-file "$PKI/sa.key" \
    --kubelet-client-certificate "$PKI/api.crt" --kubelet-client-key "$PKI/api.key" \
    --kubelet-preferred-address-types InternalIP \
    --audit-policy-file "$LAB_DIR/audit.yaml" --audit-log-path "$LAB_DIR/audit.log"
  start relay socat "TCP-LISTEN:$LAB_PORT,bind=127.0.0.1,fork,reuseaddr,nodelay" \
    "EXEC:${inside[*]} socat STDIO TCP\:$API_IP\:443\,nodelay"
  await 60 cmd_kubectl get --raw /readyz
  start controller-manager "${inside[@]}" kube-controller-manager \
    --kubeconfig "$PKI/kcm.kubeconfig" --leader-elect=false --secure-port 0 \
    --use-service-account-credentials --service-account-private-key-file "$PKI/sa.key" \
    --root-ca-file "$PKI/ca.crt" --flex-volume-plugin-dir "$LAB_DIR/flex" \
    --kube-api-qps 200 --kube-api-burst 200 --node-monitor-grace-period "${LAB_GRACE:-20s}"
  start scheduler "${inside[@]}" kube-scheduler \
    --kubeconfig "$PKI/scheduler.kubeconfig" --leader-elect=false --secure-port 0
  await 60 cmd_kubectl get serviceaccount default
}
