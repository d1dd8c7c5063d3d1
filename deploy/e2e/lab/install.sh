# The packages that a lab is made of.
# shellcheck shell=bash

apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y \
    --no-install-recommends "$@"
}

# conda_install DIR PACKAGE...: install under $LAB_TOOLS/DIR, once.
conda_install() {
  [[ -d $LAB_TOOLS/$1/bin ]] || micromamba create -q -y -p "$LAB_TOOLS/$1" -c conda-forge "${@:2}"
}

cmd_install() {
  apt_install containerd runc docker.io containernetworking-plugins busybox-static \
    iproute2 iptables nftables procps socat jq openssl e2fsprogs wine wine64 gcc-mingw-w64-x86-64-win32 buildah podman
  conda_install k8s kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
  conda_install dns coredns=1.8.4
  conda_install k8s-1.17 kubernetes-server=1.17.5 kubernetes-client=1.17.5
}

# What the lint, the packages and the tests of the chart and the alerts need besides.
cmd_install-dev() {
  apt_install prometheus prometheus-alertmanager rpm unzip
  conda_install prometheus prometheus=2.34.0 # Debian's build cannot discover Nodes.
  conda_install dev golangci-lint=2.12.2 kubernetes-helm=4.2.0
  conda_install helm-3.14 kubernetes-helm=3.14 # The oldest that the manual names.
  conda_install release --file "$HERE/../../package/tools.yaml"
}

# For the long test of the release workflow.
cmd_install-registry() { apt_install docker-registry; }

# debian_unpack DIR SUITE PACKAGE: unpack one package of another Debian suite under $LAB_TOOLS/DIR, once.
debian_unpack() {
  [[ -d $LAB_TOOLS/$1/usr ]] && return
  local state=$LAB_TOOLS/$1/apt mirror apt
  apt-get update
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | head -1)
  mkdir -p "$state/lists/partial"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
  apt=(apt-get -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
    -o APT::Sandbox::User=root)
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" download "$3/$2" && dpkg -x "$3"_*.deb ..)
  rm -r "$state"
}

# Newer runtimes, for a node that is added with CONTAINERD=trixie or CONTAINERD=sid.
cmd_install-runtimes() {
  debian_unpack containerd-trixie trixie containerd
  debian_unpack containerd-sid sid containerd
}

# A kubelet of every other minor version on conda-forge, for the long tests of deploy/e2e/reboot.
cmd_install-kubelets() {
  local version
  for version in 1.18.8 1.20.3 1.21.2 1.22.4 1.23.6 1.24.3 1.25.3 1.29.4 1.30.3 1.31.4 1.32.3 1.33.4; do
    conda_install "kubelet-${version%.*}" "kubernetes-node=$version"
  done
}
