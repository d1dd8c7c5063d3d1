# A Docker engine in a box, and image builds that pull nothing.
# shellcheck shell=bash

cmd_dockerd() {
  local host=unix://$LAB_DIR/docker/docker.sock
  state_dir
  box docker
  docker -H "$host" version >/dev/null 2>&1 || cmd_exec docker setsid -f sh -c \
    'exec dockerd -H unix:///lab/docker.sock --iptables=false --bridge=none $0 >>/lab/dockerd.log 2>&1' \
    "${DOCKERD_ARGS:-}" </dev/null
  await 60 docker -H "$host" version
  echo "DOCKER_HOST=$host"
}

# The stand-in for the golang image holds only a shell. Its engine's runtime mounts this
# machine's Go toolchain and caches into each build step, so nothing is compiled twice.
cmd_builder() {
  local dir=$LAB_DIR/docker shares
  shares=$(go env GOROOT GOMODCACHE GOCACHE)
  state_dir
  mkdir -p "$dir"
  jq -R '{source: ., destination: ., type: "bind", options: ["rbind"]}' <<<"$shares" >"$dir/mounts.json"
  cp "$HERE/runc-with-go" "$dir/"
  BOX_SHARES=$shares NODE_MEM_MB=4096 NODE_DISK_MB=4096 \
    DOCKERD_ARGS='--add-runtime go=/lab/runc-with-go --default-runtime go' cmd_dockerd
  busybox_root "$LAB_DIR/builder"
  tar -C "$LAB_DIR/builder" -c . | docker -H "unix://$dir/docker.sock" import \
    --change "ENV PATH=$(go env GOROOT)/bin:/bin GOMODCACHE=$(go env GOMODCACHE) GOCACHE=$(go env GOCACHE)" \
    --change "ENV GOPROXY=off GOTOOLCHAIN=local" - localhost/golang:lab >/dev/null
}
