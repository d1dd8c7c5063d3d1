# A node in a qemu VM, with its own kernel, systemd and cgroup v2.
# shellcheck shell=bash

VM=$LAB_TOOLS/vm

cmd_install-vm() {
  local root=$VM/root
  cmd_install
  apt_install qemu-system-x86 debootstrap openssh-client
  debian_unpack apparmor bookworm apparmor
  [[ -f $VM/root.img ]] && return
  if [[ ! -f $VM/bootstrapped ]]; then
    rm -rf --one-file-system "$VM" && mkdir -p "$VM"
    unshare --mount --pid --fork debootstrap --variant=minbase \
      --include=systemd-sysv,dbus,udev,containerd,runc,containernetworking-plugins,busybox-static,linux-image-cloud-amd64,iproute2,procps,openssh-server \
      bookworm "$root"
    touch "$VM/bootstrapped"
  fi
  rm -rf "$root"/var/cache/apt/* "$root"/var/lib/apt/lists/* "$root"/etc/{hostname,resolv.conf}
  [[ -f $VM/key ]] || ssh-keygen -q -t ed25519 -N '' -C lab -f "$VM/key"
  install -D -m 600 "$VM/key.pub" "$root/root/.ssh/authorized_keys"
  install "$LAB_TOOLS/k8s/bin/kubelet" "$root/usr/local/bin/"
  # A small task limit makes PID pressure cheap, once systemd's per-unit share is lifted.
  echo 'kernel.threads-max = 1000' >"$root/etc/sysctl.d/99-lab.conf"
  printf '[Manager]\nDefaultTasksMax=infinity\n' >"$root/etc/systemd/system.conf"
  cat >"$root/etc/systemd/system/kubelet.service" <<'EOT'
[Service]
ExecStart=kubelet --config /lab/kubelet.yaml --kubeconfig /lab/kubelet.kubeconfig --cgroup-driver systemd --node-ip ${NODE_IP}
Restart=always
EOT
  cat >"$root/etc/systemd/system/lab-net.service" <<'EOT'
[Service]
Type=oneshot
ExecStart=ip address add ${NODE_IP}/24 dev eth0
ExecStart=ip link set eth0 up
ExecStart=ip route add default via 10.77.0.1
[Install]
WantedBy=multi-user.target
EOT
  cat >"$root/usr/local/bin/svc" <<'EOT'
#!/bin/sh
case $1 in
  start | stop) systemctl "$1" "$2" ;;
  pause) systemctl kill --kill-whom main --signal STOP "$2" ;;
  resume) systemctl kill --kill-whom main --signal CONT "$2" ;;
  *) exit 2 ;;
esac
EOT
  chmod +x "$root/usr/local/bin/svc"
  ln -sf /lab/containerd.toml "$root/etc/containerd/config.toml"
  ln -sf ../lab-net.service "$root/etc/systemd/system/multi-user.target.wants/"
  rm -f "$root"/etc/systemd/system/{*.wants/{containerd,e2scrub_reap}.service,timers.target.wants/*}
  cp "$root"/boot/vmlinuz-* "$VM/vmlinuz"
  cp "$root"/boot/initrd.img-* "$VM/initrd"
  mkfs.ext4 -q -F -m 0 -d "$root" "$VM/root.tmp" 2G
  mv "$VM/root.tmp" "$VM/root.img"
}

# A second disk, for kernel and hardware faults. It adds a kernel that has machine checks and
# PCIe errors, more filesystems, and the helpers in guest/.
cmd_install-vm-faults() {
  local root=$VM/faults/root release
  cmd_install-vm
  [[ -f $VM/faults/root.img ]] && return
  rm -rf --one-file-system "$VM/faults" && mkdir "$VM/faults" && cp -a "$VM/root" "$root"
  cp -r "$HERE/guest" "$root/usr/src/"
  cp /etc/{resolv.conf,hosts} "$root/etc/"
  sed -Ei 'p; s/ bookworm /-security bookworm-security /' "$root/etc/apt/sources.list"
  DEBIAN_FRONTEND=noninteractive unshare --mount --pid --fork --mount-proc --root "$root" bash -e <<'EOT'
apt-get update
mkdir -p /etc/initramfs-tools/conf.d
printf 'MODULES=list\nCOMPRESS=gzip\n' >/etc/initramfs-tools/conf.d/lab
printf 'virtio_pci\nvirtio_blk\nvirtio_net\next4\ncrc32c_generic\n' >>/etc/initramfs-tools/modules
build="gcc libc6-dev make linux-headers-6.12-amd64 linux-headers-$(ls /lib/modules)"
apt-get install -y --no-install-recommends linux-image-6.12-amd64 xfsprogs btrfs-progs dmsetup iptables nfs-kernel-server $build </dev/null
cd /usr/src/guest
gcc -O1 -static -o /usr/local/bin/poke poke.c
echo 'obj-m := labfault.o' >Kbuild
for modules in /lib/modules/*; do
  make -C "$modules/build" "M=$PWD" modules
  cp labfault.ko "$modules/"
  make -C "$modules/build" "M=$PWD" clean
done
apt-get purge -y --autoremove $build </dev/null
systemctl disable nfs-server rpcbind rpcbind.socket nfs-client.target
rm -rf /var/cache/apt/* /var/lib/apt/lists/* /etc/resolv.conf
: >/etc/hosts
EOT
  for release in 6.1 6.12; do
    cp "$root/boot/vmlinuz-$release".* "$VM/faults/vmlinuz-$release"
    cp "$root/boot/initrd.img-$release".* "$VM/faults/initrd-$release"
  done
  mkfs.ext4 -q -F -m 0 -d "$root" "$VM/faults/root.tmp" 6G
  mv "$VM/faults/root.tmp" "$VM/faults/root.img"
}

# monitor NAME COMMAND: give a command to the monitor of a VM that was booted with VM_KERNEL.
cmd_monitor() { echo "$2" | socat -t 1 - "UNIX-CONNECT:$LAB_DIR/$1/monitor"; }

# Commands share one connection, since a key exchange takes an emulated CPU several seconds.
vm_exec() {
  nsenter "--net=/run/netns/$NET" ssh -F /dev/null -i "$VM/key" -o BatchMode=yes \
    -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error \
    -o ControlMaster=auto -o "ControlPath=$LAB_DIR/$1/ssh" -o ControlPersist=60 -o ServerAliveInterval=20 \
    -o ConnectTimeout=30 "root@$(<"$LAB_DIR/$1/vm")" "$(printf '%q ' "${@:2}")"
}

# vm_boot NAME N. Software emulation is the default: a nested /dev/kvm may open and yet
# never boot this kernel. Set VM_ACCEL=kvm where it is known to work.
# VM_KERNEL=6.1 or 6.12 boots the disk for faults, with an NVMe drive whose sector 23456 is bad.
# VM_APPARMOR=1 adds Debian's apparmor, and lets containerd use it.
vm_boot() {
  local dir=$LAB_DIR/$1 ip=10.77.0.$2 from=$VM suffix='' hardware=()
  [[ -f $VM/root.img ]] || die "run install-vm first"
  if [[ -n ${VM_KERNEL:-} ]]; then
    from=$VM/faults suffix=-$VM_KERNEL
    [[ -f $from/root.img ]] || die "run install-vm-faults first"
    truncate -s 32M "$dir/nvme.img"
    printf '[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "23456"\n' >"$dir/nvme.rules"
    hardware=(-M q35 -global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off
      -monitor "unix:$dir/monitor,server,nowait" -device "pcie-root-port,id=rp1,chassis=1"
      -drive "file=blkdebug:$dir/nvme.rules:$dir/nvme.img,format=raw,if=none,id=nv" -device "nvme,drive=nv,serial=lab")
  fi
  echo "$ip" >"$dir/vm"
  [[ -z ${VM_APPARMOR:-} ]] || sed -i /^disable_apparmor/d "$dir/containerd.toml"
  cat >>"$dir/containerd.toml" <<EOT
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
EOT
  TMPDIR=$dir start "$1" nsenter "--net=/run/netns/$NET" qemu-system-x86_64 \
    -accel "${VM_ACCEL:-tcg}" -m "$NODE_MEM_MB" -nodefaults -display none "${hardware[@]}" \
    -serial "file:$dir/console.log" -device virtio-rng \
    -drive "file=$from/root.img,format=raw,if=virtio,snapshot=on" \
    -nic "tap,ifname=tap$2,script=no,model=virtio,mac=02:00:00:00:01:$(printf %02x "$2")" \
    -kernel "$from/vmlinuz$suffix" -initrd "$from/initrd$suffix" -append "root=/dev/vda rw console=ttyS0 quiet \
      mitigations=off pcie_ports=native net.ifnames=0 systemd.hostname=$1 systemd.setenv=NODE_IP=$ip"
  await 10 ip -n "$NET" link set "tap$2" up master br0
  await 300 vm_exec "$1" mkdir -p /lab
  (cd "$dir" && tar -c ca.crt cni containerd.toml fault kubelet.*) | vm_exec "$1" tar -xmC /lab
  [[ -z ${VM_APPARMOR:-} ]] || tar -cC "$LAB_TOOLS/apparmor" etc sbin usr/share/apparmor-features |
    vm_exec "$1" tar -xmC / --keep-directory-symlink
}
