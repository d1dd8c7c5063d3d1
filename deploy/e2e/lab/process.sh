# Background processes and the directory that records them.
# shellcheck shell=bash

die() { echo "lab: $*" >&2; exit 1; }

# await SECONDS CMD...: retry CMD until it succeeds.
await() {
  local end=$((SECONDS + $1)); shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || die "timed out on: $* (logs are under $LAB_DIR)"
    sleep 0.3
  done
}

# A pid is recorded with its start time, so that a reused pid is never signalled.
birth() { awk '$3 != "Z" { print $22 }' "/proc/$1/stat" 2>/dev/null; }
pid_of() { cut -d' ' -f1 "$LAB_DIR/$1.pid"; }
running() {
  local pid born
  [[ -f $LAB_DIR/$1.pid ]] && read -r pid born <"$LAB_DIR/$1.pid" &&
    [[ -n $born && $(birth "$pid") == "$born" ]]
}
stopped() { ! running "$1"; }

# start NAME CMD...: run CMD in the background as its own process group.
start() {
  local name=$1; shift
  running "$name" && return
  setsid "$@" >>"$LAB_DIR/$name.log" 2>&1 </dev/null &
  echo "$! $(birth $!)" >"$LAB_DIR/$name.pid"
}

# The marker lets "down" refuse to delete a directory that is not a lab.
state_dir() {
  [[ -f $LAB_DIR/.lab ]] && return
  [[ -z $(ls -A "$LAB_DIR" 2>/dev/null) ]] || die "$LAB_DIR is not empty and is not a lab"
  install -d -m 700 "$LAB_DIR" && touch "$LAB_DIR/.lab"
}

# The inside of the lab's network is the only place from which nodes can be reached.
cmd_daemon() { start "$1" nsenter "--net=/run/netns/$NET" "${@:2}"; }

# A test that is killed cannot clean up, but its end of a pipe always closes.
cmd_guard() {
  cat >/dev/null
  cmd_down
}

cmd_down() {
  local file name cg
  [[ -f $LAB_DIR/.lab ]] || return 0
  shopt -s nullglob
  # Killing a box's PID 1 ends all that it holds, and releases its mounts and loop device.
  for file in "$LAB_DIR"/*.pid; do
    name=$(basename "$file" .pid)
    if running "$name"; then kill -KILL -- "-$(pid_of "$name")"; fi
    await 30 stopped "$name"
  done
  for file in "$LAB_DIR"/*/cgroups; do
    while read -r _ cg; do
      [[ ! -d $cg ]] || await 30 find "$cg" -depth -type d -delete
    done <"$file"
  done
  [[ ! -f $LAB_DIR/netns ]] || ip netns delete "$(<"$LAB_DIR/netns")" || :
  rm -rf --one-file-system "$LAB_DIR"
}
