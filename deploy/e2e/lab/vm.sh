# A node in a qemu VM, with its own kernel, systemd and cgroup v2.
# shellcheck shell=bash

VM=$LAB_TOOLS/vm

cmd_install-vm() {
  local root=$VM/root
  cmd_install
  apt_install qemu-system-x86 debootstrap openssh-client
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

vm_exec() {
  nsenter "--net=/run/netns/$NET" ssh -F /dev/null -i "$VM/key" -o BatchMode=yes \
    -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error \
    -o ConnectTimeout=30 "root@$(<"$LAB_DIR/$1/vm")" "$(printf '%q ' "${@:2}")"
}

# vm_boot NAME N. Software emulation is the default: a nested /dev/kvm may open and yet
# never boot this kernel. Set VM_ACCEL=kvm where it is known to work.
vm_boot() {
  local dir=$LAB_DIR/$1 ip=10.77.0.$2
  [[ -f $VM/root.img ]] || die "run install-vm first"
  echo "$ip" >"$dir/vm"
  cat >>"$dir/containerd.toml" <<EOT
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
EOT
  TMPDIR=$dir start "$1" nsenter "--net=/run/netns/$NET" qemu-system-x86_64 \
    -accel "${VM_ACCEL:-tcg}" -m "$NODE_MEM_MB" -nodefaults -display none \
    -serial "file:$dir/console.log" -device virtio-rng \
    -drive "file=$VM/root.img,format=raw,if=virtio,snapshot=on" \
    -nic "tap,ifname=tap$2,script=no,model=virtio,mac=02:00:00:00:01:$(printf %02x "$2")" \
    -kernel "$VM/vmlinuz" -initrd "$VM/initrd" -append "root=/dev/vda rw console=ttyS0 quiet \
      mitigations=off net.ifnames=0 systemd.hostname=$1 systemd.setenv=NODE_IP=$ip"
  await 10 ip -n "$NET" link set "tap$2" up master br0
  await 300 vm_exec "$1" mkdir -p /lab
  (cd "$dir" && tar -c ca.crt cni containerd.toml fault kubelet.*) | vm_exec "$1" tar -xmC /lab
}
