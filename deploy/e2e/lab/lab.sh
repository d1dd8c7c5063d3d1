#!/usr/bin/env bash
# A disposable Kubernetes lab made of real components. Needs root; pulls no images.
#
#   install                    install the packages that the lab needs
#   install-dev                install the linter, Helm, Prometheus and the release tools
#   install-registry           install an image registry
#   install-runtimes           install newer builds of containerd, for CONTAINERD=trixie or sid
#   install-kubelets           install the kubelets between the oldest and the newest
#   up                         control plane; writes $LAB_DIR/admin.kubeconfig
#   node NAME                  kubelet + containerd in a box (namespaces and cgroups)
#   dns                        CoreDNS on the nodes so far, in a lab with LAB_NETWORK
#   install-vm, vm NAME        the same in a VM: slower, but with a kernel of its own
#   install-vm-faults          a second VM disk, booted with VM_KERNEL=6.12 or 6.1
#   monitor NAME COMMAND       give a command to that VM's QEMU monitor
#   exec NAME CMD...           run CMD on a node; "svc start|stop|pause|resume
#                              kubelet|containerd" controls its daemons, and
#                              "/lab/fault" exhausts its resources
#   image TAG DIR OUT.tar CMD...  pack DIR as an image whose entry point is CMD
#   load NAME IMAGE.tar        import an image on a node
#   dockerd                    Docker engine in a box, on $LAB_DIR/docker/docker.sock
#   builder                    the same, with the stand-in Go image localhost/golang:lab
#   daemon NAME CMD...         run CMD in the background on the lab's network
#   kubectl ARGS...            kubectl as the cluster's admin
#   guard                      wait for the end of standard input, then go down
#   down                       stop and remove everything
#
# With LAB_NETWORK=routed or vxlan at "up", each node runs kube-proxy, and Services work only through it.
# Two labs coexist if they differ in LAB_DIR and LAB_PORT.
set -euo pipefail

LAB_DIR=${LAB_DIR:-/tmp/lab}
LAB_PORT=${LAB_PORT:-16443}         # the API server on 127.0.0.1: the only host port
LAB_TOOLS=${LAB_TOOLS:-/opt/lab}
K8S_BIN=${K8S_BIN:-$LAB_TOOLS/k8s/bin}
NODE_MEM_MB=${NODE_MEM_MB:-1024}
NODE_DISK_MB=${NODE_DISK_MB:-1024}
NODE_PIDS=${NODE_PIDS:-1000}

PATH=$K8S_BIN:$LAB_TOOLS/k8s/bin:$PATH:/usr/sbin
SELF=$(realpath "$0")
HERE=$(dirname "$SELF")
NET=lab$LAB_PORT                    # network namespace with no route to the outside
API_IP=10.96.0.1                    # also the "kubernetes" Service, so no kube-proxy
LAB_NETWORK=${LAB_NETWORK:-$(cat "$LAB_DIR/network" 2>/dev/null || :)}
[[ -z $LAB_NETWORK ]] || API_IP=10.77.0.1
PKI=$LAB_DIR/pki

for part in process install control-plane box image network node vm docker; do
  # shellcheck source=/dev/null
  source "$HERE/$part.sh"
done
declare -F "cmd_${1:-}" >/dev/null || { sed -n '2,/^set /s/^# \?//p' "$SELF" >&2; exit 2; }
"cmd_$1" "${@:2}"
