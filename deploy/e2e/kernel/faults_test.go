//go:build e2e && vm && linux

package kernel

import (
	corev1 "k8s.io/api/core/v1"

	"nodevet/probes/health"
)

// fault is one that the VM's kernel really has. Its records are a fixture of the same name.
type fault struct {
	name string
	// induce runs in the guest, after monitor has been given to QEMU. pod, when set, is the spec of a pod to run.
	setup, monitor, induce, pod string
	// record is a part of the record from which the time to report is measured. Without one, only a counter shows the fault.
	record  string
	reason  health.Reason
	subject string
	// says are phrases of the message, and besides the other reasons that the fault brings with it.
	says    []string
	besides []health.Reason
	// condition must turn True, and turn False after undo if clears is set. No other may change.
	condition corev1.NodeConditionType
	clears    bool
	undo      string
	// hardware marks what the cloud kernel cannot have.
	hardware bool
}

const (
	kernelProblem   corev1.NodeConditionType = "HostKernelProblem"
	hardwareProblem corev1.NodeConditionType = "HostHardwareProblem"
	networkProblem  corev1.NodeConditionType = "HostNetworkProblem"
	diskProblem     corev1.NodeConditionType = "HostDiskProblem"
)

// helpers are defined for every script. Each disk is a mapping over a loop device, so that it can be made to fail.
const helpers = `
disk() {
  truncate -s $2M /var/$1.img; mkfs.$3 /var/$1.img >/dev/null; mkdir -p /mnt/$1
  dmsetup create $1 --table "0 $(($2 * 2048)) linear $(losetup -f --show /var/$1.img) 0"
  mount ${4:+-o $4} /dev/mapper/$1 /mnt/$1
}
fail() { dmsetup suspend --nolockfs $1; dmsetup load $1 --table "0 $(blockdev --getsz /dev/mapper/$1) error"; dmsetup resume $1; }
discard() { umount /mnt/$1; dmsetup remove --retry $1; losetup -d $(losetup -nO NAME -j /var/$1.img); rm /var/$1.img; }
kernel() { insmod /lib/modules/$(uname -r)/labfault.ko "$@" 2>/dev/null || :; }
`

// passing faults leave nothing behind, and lasting ones hold until the reboot.
//
//nolint:misspell // The NFS server has a program of that name.
var passing = []fault{{
	name: "oom-pod", record: "oom-kill:", reason: "OOMKill", subject: "default/oom-pod",
	pod:  oomPod,
	says: []string{"container app of pod default/oom-pod", "own memory limit of 24 MiB"},
}, {
	name: "oom-unit", record: "oom-kill:", reason: "OOMKill", subject: "eater.service",
	induce: "systemd-run -q --wait -u eater -p MemoryMax=20M poke eat 60 || :",
	says:   []string{"poke", "own memory limit of 20 MiB"},
}, {
	name: "oom-node", record: "oom-kill:", reason: "OOMKill", subject: "glutton.service",
	induce: "systemd-run -q --wait -u glutton -p OOMScoreAdjust=1000 poke eat 2000 || :",
	says:   []string{"the node ran out of memory"},
}, {
	name: "conntrack", record: "table full", reason: "ConntrackTableFull", subject: "nf_conntrack", condition: networkProblem,
	setup: "iptables -A OUTPUT -o lo -m conntrack --ctstate NEW -j ACCEPT",
	induce: `old=$(sysctl -n net.netfilter.nf_conntrack_max); sysctl -q net.netfilter.nf_conntrack_max=16
		poke udp 127.0.0.1 400 ports; sysctl -q net.netfilter.nf_conntrack_max=$old`,
	undo: "iptables -D OUTPUT -o lo -m conntrack --ctstate NEW -j ACCEPT",
}, {
	name: "neighbors", record: "table overflow", reason: "NeighborTableFull", subject: "arp_cache", condition: networkProblem, clears: true,
	setup: "ip link add n0 type veth peer name n1; ip addr add 10.200.0.1/16 dev n0; ip link set n0 up; ip link set n1 up; sleep 6",
	induce: `sysctl -q net.ipv4.neigh.default.gc_thresh{1,2,3}=16; poke udp 10.200.1.1 100 hosts
		sysctl -q net.ipv4.neigh.default.gc_thresh{1=128,2=512,3=1024}`,
	undo: "ip link del n0",
}, {
	name: "hung-task", record: "blocked for more", reason: "TaskHung", subject: "touch", condition: kernelProblem, clears: true,
	setup:  "disk frozen 16 'ext4 -q'; sysctl -q kernel.hung_task_warnings=3 kernel.hung_task_timeout_secs=5",
	induce: "mountpoint -q /mnt/frozen; fsfreeze -f /mnt/frozen; systemd-run -q -u toucher touch /mnt/frozen/x",
	says:   []string{"unit toucher.service", "a frozen filesystem"},
	undo:   "fsfreeze -u /mnt/frozen; sleep 1; sysctl -q kernel.hung_task_warnings=1 kernel.hung_task_timeout_secs=120; discard frozen",
}, {
	name: "hung-pod", record: "blocked for more", reason: "TaskHung", subject: "default/hung-pod",
	setup: "disk frozen 16 'ext4 -q'; mountpoint -q /mnt/frozen; fsfreeze -f /mnt/frozen; sysctl -q kernel.hung_task_warnings=3 kernel.hung_task_timeout_secs=5",
	pod: `volumes: [{name: data, hostPath: {path: /mnt/frozen}}]
  containers: [{name: app, image: localhost/busybox:lab, command: [touch, /data/x], volumeMounts: [{name: data, mountPath: /data}]}]`,
	says: []string{"container app of pod default/hung-pod"},
	undo: "fsfreeze -u /mnt/frozen; sleep 5; sysctl -q kernel.hung_task_warnings=10 kernel.hung_task_timeout_secs=120; discard frozen",
}, {
	name: "ext4-error", record: "EXT4-fs error", reason: "FilesystemFailed", subject: "dm-0", says: []string{"mounted at /mnt/e", "neither the kubelet nor"},
	besides: []health.Reason{"FilesystemError"},
	setup:   "disk e 16 'ext4 -q' errors=remount-ro", induce: "echo lab >/sys/fs/ext4/dm-0/trigger_fs_error", undo: "discard e",
}, {
	name: "ext4-dead-disk", record: "Aborting journal", reason: "FilesystemFailed", subject: "dm-0", besides: []health.Reason{"DiskError", "FilesystemError"},
	setup:  "disk d 16 'ext4 -q' errors=remount-ro",
	induce: "fail d; dd if=/dev/zero of=/mnt/d/x bs=4k count=2 conv=fsync status=none || :; touch /mnt/d/y || :", undo: "discard d",
}, {
	name: "xfs-shutdown", record: "Shutting down", reason: "FilesystemFailed", subject: "dm-0", says: []string{"mounted at /mnt/x"},
	setup: "disk x 320 'xfs -q'", induce: "mountpoint -q /mnt/x; poke shutdown /mnt/x", undo: "discard x",
}, {
	name: "xfs-dead-disk", record: "due to log error", reason: "FilesystemFailed", subject: "dm-0", besides: []health.Reason{"DiskError", "FilesystemError"},
	setup: "disk x 320 'xfs -q'; touch /mnt/x/a", induce: "fail x; touch /mnt/x/b || :; sync -f /mnt/x || :", undo: "discard x",
}, {
	name: "btrfs-dead-disk", record: "forced readonly", reason: "FilesystemFailed", subject: "dm-0", says: []string{"mounted at /mnt/b"},
	besides: []health.Reason{"DiskError", "FilesystemError", "KernelWarning"},
	setup:   "disk b 128 'btrfs -q'", induce: "fail b; touch /mnt/b/x || :; sync -f /mnt/b || :", undo: "discard b",
}, {
	name: "scsi-medium", record: "critical medium", reason: "DiskMediumError", subject: "sda", says: []string{"nothing is mounted"}, hardware: true,
	setup:  "modprobe sd_mod; modprobe scsi_debug dev_size_mb=8 opts=2; udevadm settle; sleep 3",
	induce: "dd if=/dev/sda of=/dev/null bs=512 skip=4660 count=1 iflag=direct status=none || :",
}, {
	name: "scsi-offline", reason: "DiskOffline", subject: "sda", hardware: true,
	induce: "echo offline >/sys/block/sda/device/state; dd if=/dev/sda of=/dev/null count=1 status=none || :",
	undo:   "echo running >/sys/block/sda/device/state; rmmod scsi_debug",
}, {
	name: "nvme-read", record: "error, dev nvme", reason: "DiskMediumError", subject: "nvme0n1", hardware: true,
	induce: "dd if=/dev/nvme0n1 of=/dev/null bs=512 skip=23456 count=1 iflag=direct status=none || :",
}, {
	name: "nvme-timeout", record: "timeout, aborting", reason: "DiskTimeout", subject: "nvme0", besides: []health.Reason{"DiskError"}, hardware: true,
	setup: "echo 2000 >/sys/block/nvme0n1/queue/io_timeout", monitor: "block_set_io_throttle nv 0 1000 0 0 0 0",
	induce: "dd if=/dev/nvme0n1 of=/dev/null bs=4k count=2 iflag=direct status=none || :",
}, {
	name: "raid", record: "Disk failure", reason: "RAIDDegraded", subject: "md9", condition: hardwareProblem, clears: true,
	setup: `modprobe raid1; truncate -s 8M /run/r{0,1}.img; echo md9 >/sys/module/md_mod/parameters/new_array; cd /sys/block/md9/md
		echo none >metadata_version; echo raid1 >level; echo 2 >raid_disks; echo 4096 >component_size
		for i in 0 1; do l=$(basename $(losetup -f --show /run/r$i.img)); cat /sys/block/$l/dev >new_dev; echo $i >dev-$l/slot; done
		echo active >array_state`,
	induce: "echo faulty >/sys/block/md9/md/rd1/state", undo: "udevadm settle; echo clear >/sys/block/md9/md/array_state",
}, {
	name: "bond-link", record: "definitely down", reason: "LinkDown", subject: "l0",
	setup: `ip link add l0 type veth peer name l1; ip link add b0 type bond mode active-backup miimon 100; ip link set l0 master b0
		ip link set l1 up; ip link set b0 up; sleep 2`,
	induce: "ip link set l1 down", undo: "ip link del b0; ip link del l0",
}, {
	name: "nfs", record: "not responding", reason: "NFSServerStalled", subject: "127.0.0.1", says: []string{"mounted at /mnt/n"},
	setup: `modprobe nfsd; modprobe nfsv4; mountpoint -q /proc/fs/nfsd || mount -t nfsd nfsd /proc/fs/nfsd
		mkdir -p /var/lib/nfs/v4recovery /srv/n /mnt/n; exportfs -o ro,fsid=0,insecure 127.0.0.1:/srv/n
		systemd-run -q -u mountd rpc.mountd -F -N 2 -N 3; sleep 2; rpc.nfsd -N 3 -G 10 1
		busybox mount -t nfs4 -o vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1,hard,timeo=10,retrans=1 127.0.0.1:/ /mnt/n`,
	induce: "iptables -I INPUT -i lo -p tcp --dport 2049 -j DROP; systemd-run -q -u asker stat -f /mnt/n",
	undo:   "iptables -D INPUT -i lo -p tcp --dport 2049 -j DROP; while systemctl -q is-active asker; do sleep 1; done; umount /mnt/n",
}, {
	name: "file-max", record: "file-max limit", reason: "FileLimitReached", subject: "fs.file-max",
	induce: `old=$(</proc/sys/fs/file-max); read n _ </proc/sys/fs/file-nr; echo $((n + 100)) >/proc/sys/fs/file-max
		poke files; echo $old >/proc/sys/fs/file-max`,
}, {
	name: "pid-limit", record: "fork rejected", reason: "PIDLimitReached", subject: "forker.service",
	induce: "systemd-run -q --wait -u forker -p TasksMax=2 busybox sh -c 'busybox sleep 2 & busybox sleep 2 & wait' || :",
}, {
	name: "warning", record: "WARNING: ", reason: "KernelWarning", induce: "kernel what=warn", says: []string{"labfault.c"},
}, {
	name: "machine-check", record: "Machine check events", reason: "MachineCheckCorrected", subject: "CPU 0", hardware: true,
	setup: "echo 1 >/sys/devices/system/machinecheck/machinecheck0/check_interval", monitor: "mce 0 1 0x9c0000000000009f 0 0x12345000 0x8c",
}, {
	name: "soft-lockup", record: "soft lockup", reason: "SoftLockup", subject: "CPU 0", says: []string{"insmod"},
	setup: "sysctl -q kernel.watchdog_thresh=2", induce: "kernel what=spin secs=6", undo: "sysctl -q kernel.watchdog_thresh=10",
}, {
	name: "rcu-stall", record: "rcu: INFO:", reason: "RCUStall", subject: "CPU 0",
	setup: "echo 3 >/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout; sleep 1",
	// There is a stall only if a grace period is under way when the CPU is taken.
	induce: `timeout 60 sh -c 'while :; do : >/run/x; rm /run/x; done' & load=$!
		for _ in 1 2 3 4 5; do kernel what=spin secs=5; if dmesg | grep -q 'rcu: INFO'; then break; fi; done; kill $load || :`,
	undo: "echo 21 >/sys/module/rcupdate/parameters/rcu_cpu_stall_timeout",
}}

var lasting = []fault{{
	name: "pcie", record: "PCIe Bus Error", reason: "PCIeError", condition: hardwareProblem, hardware: true,
	monitor: "pcie_aer_inject_error rp1 POISON_TLP",
}, {
	name: "poisoned-page", record: "Memory failure", reason: "MemoryPagePoisoned", condition: hardwareProblem, hardware: true,
	induce: "poke poison || :",
}, {
	name: "oops", record: "BUG: kernel NULL", reason: "KernelOops", subject: "start", condition: kernelProblem,
	setup: "sysctl -q kernel.panic_on_oops=0", induce: "kernel what=null",
}}

// lookalikes write a fault's words from user space, and crash programs that are named like one.
const lookalikes = `
echo '<2>EXT4-fs (vda): Remounting filesystem read-only' >/dev/kmsg
for name in 'EXT4-fs error x' $'x\nEXT4-fs (vda): Remounting filesystem read-only\n' 'XFS (vda): Shutting down filesystem.'; do
  cp /usr/local/bin/poke "/var/$name"; setpriv --reuid 65534 "/var/$name" segv || :; rm "/var/$name"
done`
