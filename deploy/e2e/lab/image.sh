# Images made without a registry.
# shellcheck shell=bash

cmd_image() {
  local tag=$1 dir=$2 out=$3 tmp sum; shift 3
  tmp=$(mktemp -d)
  tar -C "$dir" --owner 0 --group 0 -cf "$tmp/layer.tar" .
  sum=$(sha256sum "$tmp/layer.tar" | cut -d' ' -f1)
  printf '%s\n' "$@" | jq -Rn --arg sum "sha256:$sum" --arg arch "$(dpkg --print-architecture)" \
    '{os: "linux", architecture: $arch, config: {Entrypoint: [inputs], Env: ["PATH=/bin"]},
      rootfs: {type: "layers", diff_ids: [$sum]}}' >"$tmp/config.json"
  jq -n --arg tag "$tag" '[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' \
    >"$tmp/manifest.json"
  tar -C "$tmp" -cf "$out" manifest.json config.json layer.tar
  rm -r "$tmp"
}

cmd_load() { cmd_exec "$1" ctr -n k8s.io images import - <"$2"; }

# busybox_root DIR: a root filesystem with a shell.
busybox_root() {
  local applet
  install -D /bin/busybox "$1/bin/busybox"
  install -d -m 1777 "$1/tmp"
  for applet in $(busybox --list | grep -vx busybox); do ln -sf busybox "$1/bin/$applet"; done
}
