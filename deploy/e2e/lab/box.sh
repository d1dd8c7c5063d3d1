# A box: the namespaces and cgroups in which a kubelet or dockerd can do no harm.
# shellcheck shell=bash

# box NAME: a small machine on this kernel. It has its own namespaces, its own disk and a
# copy-on-write view of /. Its cgroups nest under the caller's, whose limits still apply.
# BOX_SHARES lists directories that it shares with the host instead.
box() {
  local dir=$LAB_DIR/$1 c parent cg
  running "$1" && return
  [[ -d /sys/fs/cgroup/memory ]] || die "a box needs cgroup v1"
  mkdir -p "$dir"
  rm -f "$dir/booted"
  [[ -f $dir/disk.img ]] || mkfs.ext4 -q -m 0 "$dir/disk.img" "${NODE_DISK_MB}M" >/dev/null
  [[ -f $dir/cgroups ]] || for c in cpu cpuacct cpuset memory devices freezer blkio pids systemd; do
    parent=/sys/fs/cgroup/$c$(awk -F: -v c="$c" '$2 ~ "(^|,|=)" c "(,|$)" { print $3 }' /proc/self/cgroup)
    cg=${parent%/}/$NET-$1
    mkdir -p "$cg"
    echo "$c $cg" >>"$dir/cgroups"
    case $c in
      cpuset) cat "$parent/cpuset.cpus" >"$cg/cpuset.cpus"; cat "$parent/cpuset.mems" >"$cg/cpuset.mems" ;;
      memory) echo "${NODE_MEM_MB}M" >"$cg/memory.limit_in_bytes" ;;
      pids) echo "$NODE_PIDS" >"$cg/pids.max" ;;
    esac
  done
  start "$1" "$SELF" _join "$1" unshare --net --mount --pid --uts --ipc --cgroup \
    --fork --kill-child "$SELF" _init "$1"
  await 20 test -f "$dir/booted"
}

# _join NAME CMD...: become CMD inside the box's cgroups.
cmd__join() {
  local cg
  while read -r _ cg; do echo $$ >"$cg/cgroup.procs"; done <"$LAB_DIR/$1/cgroups"
  exec "${@:2}"
}

# _init NAME: PID 1 of a box.
cmd__init() {
  (($$ == 1)) || die "_init is internal"
  local dir=$LAB_DIR/$1 c cg f
  hostname "$1"
  ip link set lo up
  mkdir -p "$dir/mnt" && mount -t tmpfs -o size=256m tmpfs "$dir/mnt" && cd "$dir/mnt"
  mkdir upper work root disk
  mount -t overlay -o lowerdir=/,upperdir=upper,workdir=work overlay root
  cd root
  mkdir -p lab old && mount --bind "$dir" lab
  for f in ${BOX_SHARES:-}; do mkdir -p ".$f" && mount --bind "$f" ".$f"; done
  mount -o loop "$dir/disk.img" var/lib
  mount -t tmpfs tmpfs run
  mount -t tmpfs tmpfs dev
  cp -a /dev/{null,zero,full,random,urandom,tty,ptmx,fd,stdin,stdout,stderr} dev/
  mkdir dev/pts dev/shm && mount -t devpts -o newinstance devpts dev/pts
  ln -s null dev/kmsg
  mount -t sysfs -o ro sysfs sys
  mount -t tmpfs tmpfs sys/fs/cgroup
  while read -r c cg; do
    mkdir "sys/fs/cgroup/$c" && mount --bind "$cg" "sys/fs/cgroup/$c"
  done <"$dir/cgroups"

  # Only the (per-namespace) network sysctls stay writable. The machine-wide ones that
  # the kubelet sets, and the figures that it sizes the node by, become plain files.
  mount -t proc proc proc
  mount --bind proc/sys/net proc/sys/net
  mount --rbind proc/sys proc/sys && mount -o remount,bind,ro proc/sys
  for f in meminfo loadavg sys/vm/{overcommit_memory,panic_on_oom} \
    sys/kernel/{panic,panic_on_oops,pid_max,keys/root_maxkeys,keys/root_maxbytes}; do
    cat "proc/$f" >"run/${f##*/}" && mount --bind "run/${f##*/}" "proc/$f"
  done
  echo "$NODE_PIDS" >run/pid_max
  pivot_root . old && cd / && umount -l /old && mount --make-rshared /

  # Keep meminfo and loadavg true to the box. Fixed widths allow rewriting in place, and
  # builtins alone keep the loop alive when the box is out of PIDs.
  local total=$((NODE_MEM_MB * 1024)) used idle key value tasks
  : >/run/meminfo; : >/run/loadavg; mkfifo /run/tick
  while :; do
    read -r used </sys/fs/cgroup/memory/memory.usage_in_bytes
    read -r tasks </sys/fs/cgroup/pids/pids.current
    while read -r key value; do
      if [[ $key == total_inactive_file ]]; then idle=$value; fi
    done </sys/fs/cgroup/memory/memory.stat
    printf '%-14s%10d kB\n' MemTotal: $total MemFree: $((total - used / 1024)) \
      MemAvailable: $((total - (used - idle) / 1024)) SwapTotal: 0 SwapFree: 0 1<>/run/meminfo
    printf '%-40s\n' "0.00 0.00 0.00 1/$tasks 1" 1<>/run/loadavg
    [[ -f /lab/booted ]] || : >/lab/booted
    read -rt 0.5 <>/run/tick || :
  done
}

cmd_exec() {
  running "$1" || die "$1 is not running"
  if [[ -f $LAB_DIR/$1/vm ]]; then vm_exec "$@"; return; fi
  "$SELF" _join "$1" nsenter --target "$(pgrep -P "$(pid_of "$1")")" --all \
    env -i "PATH=/lab:$PATH" HOME=/root "${@:2}"
}
