package kernel

import (
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs/eventlog"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/node"
)

const (
	killed     = "Killed process 4242 (java) total-vm:327128kB, anon-rss:306328kB, file-rss:11132kB, shmem-rss:0kB"
	summary    = "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=x,mems_allowed=0-1,oom_memcg="
	victim     = ",task_memcg=" + podCgroup + "/" + containerID + ",task=java,pid=4242,uid=0"
	xid        = "NVRM: Xid (PCI:0000:3b:00): "
	failedRoot = "disk.filesystems fail FilesystemReadOnly"
)

func windowsEvent(provider string, id, level int, data ...string) string {
	return eventlog.Event{Provider: provider, ID: id, Level: level, Data: data}.String()
}

// wordings are written from the formats in the kernel's and the drivers' source, old and new. | parts the records.
var wordings = []struct{ records, counted, says, problems string }{
	{"memory: usage 262144kB, limit 262144kB, failcnt 81|" + summary + podCgroup + "/" + containerID + victim + "|Memory cgroup out of memory: " + killed,
		"OOMKill shop/cart-7d9f", "java (PID 4242) in container app of pod shop/cart-7d9f because it reached its own memory limit of 256 MiB", ""},
	{summary + podCgroup + victim, "OOMKill shop/cart-7d9f", "the pod reached its own memory limit", ""},
	{summary + "/kubepods" + victim, "OOMKill shop/cart-7d9f", "the node ran out of memory for pods", ""},
	{"oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),cpuset=/,mems_allowed=0,global_oom" + victim + "|Out of memory: " + killed,
		"OOMKill shop/cart-7d9f", "the node ran out of memory", ""},
	{summary + podCgroup + victim + "|Memory cgroup out of memory: " + killed + "|Tasks in " + podCgroup + " are going to be killed due to memory.oom.group set" +
		"|Memory cgroup out of memory: Killed process 4200 (sh) total-vm:4kB, anon-rss:0kB|Memory cgroup out of memory: " + killed, "OOMKill shop/cart-7d9f", "java", ""},
	{"Task in " + podCgroup + "/" + containerID + " killed as a result of limit of " + podCgroup + "|memory: usage 1024kB, limit 1024kB, failcnt 3" +
		"|Memory cgroup out of memory: Kill process 4242 (java) score 1035 or sacrifice child|" + killed, "OOMKill shop/cart-7d9f", "own memory limit of 1 MiB", ""},
	{"Out of memory: Kill process 4242 (java) score 912 or sacrifice child|Killed process 4242 (java), UID 0, total-vm:327128kB, anon-rss:4kB", "OOMKill java", "the node ran out", ""},
	{summary + "/system.slice,task_memcg=/system.slice/cron.service,task=sh,pid=7,uid=0", "OOMKill cron.service", "the cgroup /system.slice reached", ""},
	{"cgroup: fork rejected by pids controller in " + podCgroup + "/" + containerID, "PIDLimitReached shop/cart-7d9f", "container app", ""},
	{"SLUB: Unable to allocate memory on node -1 (gfp=0x20)|SLUB: Unable to allocate memory on CPU 3 (of node 0) on node -1, gfp=0x820(GFP_ATOMIC)", "KernelAllocationFailed kernel memory", "SLUB", ""},
	{"EDAC MC0: 1 UE : page allocation failure: order:4, mode:0x40cc0(GFP_KERNEL), nodemask=(null)", "KernelAllocationFailed kernel memory", "", ""},
	{"iptables-restor: vmalloc error: size 8192, failed to allocate pages, mode:0xdc2(GFP_KERNEL)", "KernelAllocationFailed kernel memory", "", ""},
	{"TCP: out of memory -- consider tuning tcp_mem", "TCPMemoryExhausted net.ipv4.tcp_mem", "", ""},
	{"VFS: file-max limit 9000 reached|VFS: file-max limit 9001 reached", "FileLimitReached fs.file-max", "", ""},

	{"INFO: task kworker/u8:2:311 blocked for more than 120 seconds.| [<ffffffff81510f9c>] __schedule+0x2ac/0x6e0| ? noise+0x1/0x2| jbd2_log_wait_commit+0xaf/0x120 [jbd2]",
		"TaskHung kworker/u8:2", "(PID 311) was blocked for more than 120 seconds, waiting for a filesystem's journal in jbd2_log_wait_commit", ""},
	{"INFO: task Web Content:99 blocked in I/O wait for more than 122 seconds.", "TaskHung Web Content", "", ""},
	{"nfs: server 10.0.0.9 not responding, still trying|nfs: server 10.0.0.9 not responding, timed out", "NFSServerStalled 10.0.0.9", "a volume of pod shop/cart-7d9f", ""},
	{"nfs: server nas not responding, still trying|nfs: server nas OK|nfs: server nas not responding, still trying", "NFSServerStalled nas x2", "", ""},
	{"watchdog: BUG: soft lockup - CPU#3 stuck for 22s! [kworker/3:1:88]", "SoftLockup CPU 3", "22 seconds, running kworker/3:1 (PID 88)", ""},
	{"NMI watchdog: BUG: soft lockup - CPU#0 stuck for 23s! [a:1]|BUG: soft lockup - CPU#1 stuck for 23s! [b:2]|BUG: soft lockup - CPU#2 stuck for 23s! [c:3]",
		"SoftLockup CPU 0, SoftLockup CPU 1, SoftLockup CPU 2", "", ""},
	{"NMI watchdog: Watchdog detected hard LOCKUP on cpu 5", "HardLockup CPU 5", "", "kernel.faults fail HardLockup"},
	{"watchdog: CPU2: Watchdog detected hard LOCKUP on cpu 5", "HardLockup CPU 5", "", "kernel.faults fail HardLockup"},
	{"watchdog: CPU 8 self-detected hard LOCKUP @ plpar_hcall+0x38/0x58", "HardLockup CPU 8", "", "kernel.faults fail HardLockup"},
	{"rcu: INFO: rcu_sched detected stalls on CPUs/tasks:|rcu: \t7-...0: (1 GPs behind) idle=5a2/1/0x4000000000000000 softirq=1/2 fqs=7", "RCUStall CPU 7", "", ""},
	{"rcu: INFO: rcu_preempt detected stalls on CPUs/tasks:|rcu: rcu_preempt kthread starved for 752 jiffies! g3 f0x2 ->state=0x0 ->cpu=4", "RCUStall CPU 4", "", ""},
	{"INFO: rcu_sched self-detected stall on CPU { 2}  (t=5250 jiffies g=1 c=0 q=3)", "RCUStall CPU", "", ""},
	{"rcu: INFO: rcu_preempt detected expedited stalls on CPUs/tasks: { 1-.... } 21 jiffies s: 9 root: 0x2/.", "RCUStall CPU", "", ""},
	{"BUG: unable to handle kernel NULL pointer dereference at 0000000000000078|IP: [<ffffffff810a2c38>] pick_next_task_fair+0x6b8/0x820|Oops: 0000 [#1] SMP ",
		"KernelOops pick_next_task_fair", "", "kernel.faults fail KernelOops"},
	{"BUG: unable to handle page fault for address: ffffc90000a3b000|Oops: Oops: 0002 [#1] SMP NOPTI|RIP: 0010:memcpy+0xc/0x20", "KernelOops memcpy", "", "kernel.faults fail KernelOops"},
	{"Unable to handle kernel paging request at virtual address ffff800008000000|Internal error: Oops: 96000004 [#1] SMP|pc : ena_com_io+0x1c/0x80 [ena]",
		"KernelOops ena_com_io", "", "kernel.faults fail KernelOops"},
	{"kernel BUG at mm/slub.c:306!|invalid opcode: 0000 [#1] SMP PTI", "KernelOops kernel", "", "kernel.faults fail KernelOops"},
	{"general protection fault, probably for non-canonical address 0xdead000000000108: 0000 [#1] SMP|RIP: 0010:list_del+0x1/0x9", "KernelOops list_del", "", "kernel.faults fail KernelOops"},
	{"divide error: 0000 [#1] SMP ", "KernelOops kernel", "", "kernel.faults fail KernelOops"},
	{"WARNING: CPU: 1 PID: 0 at net/core/dev.c:2400 skb_warn_bad_offload+0xd1/0x120", "KernelWarning net/core/dev.c:2400", "", ""},
	{"WARNING: at fs/inode.c:280 drop_nlink+0x3e/0x50()", "KernelWarning fs/inode.c:280", "", ""},
	{"WARNING: mm/gup.c:755 at follow_page+0x674/0x9d0, CPU#1: qemu/771", "KernelWarning mm/gup.c:755", "", ""},
	{"systemd[1]: segfault at 18 ip 000055d1 sp 00007ffc error 4 in systemd[55d1+ed000]", "InitFailed PID 1", "", "kernel.faults fail InitFailed"},
	{"traps: systemd[1] general protection fault ip:7f sp:7f error:0 in libc.so.6[7f+1]|systemd[1]: Freezing execution.", "InitFailed PID 1", "", "kernel.faults fail InitFailed"},
	{"systemd[1]: Caught <ABRT>, dumped core as pid 7.", "InitFailed PID 1", "", "kernel.faults warn InitFailed"},
	{"WARNING: Pool 'tank' has encountered an uncorrectable I/O failure and has been suspended.", "StoragePoolSuspended tank", "ZFS", "disk.filesystems warn StoragePoolSuspended"},
	{"NVRM: GPU 0000:0a:00.0: RmInitAdapter failed! (0x24:0x72:1568)|NVRM: GPU 0000:0a:00.0: rm_init_adapter failed, device minor number 5",
		"GPUInitFailed GPU 0000:0a:00", "", "hardware.gpu warn GPUInitFailed"},
	{"e1000e 0000:00:19.0 eth0: Detected Hardware Unit Hang:\n  TDH <13>|ixgbe 0000:04:00.0 eth1: Detected Tx Unit Hang", "NetworkCardHang eth0, NetworkCardHang eth1", "", ""},
	{"unregister_netdevice: waiting for lo to become free. Usage count = 1", "NetDeviceStuck lo", "", ""},

	{"EXT4-fs error (device sda1): ext4_lookup:1855: inode #2: comm ls: deleted inode referenced: 12", "FilesystemError sda1",
		"mounted at /, and holds the kubelet's directory, the pods' logs and the root filesystem", "disk.filesystems warn FilesystemError"},
	{"EXT4-fs error (device sda1) in ext4_reserve_inode_write:5787: Journal has aborted|Aborting journal on device sda1-8.|EXT4-fs (sda1): Remounting filesystem read-only" +
		"|EXT4-fs error (device sda1): ext4_journal_check_start:83: comm kubelet: Detected aborted journal", "FilesystemFailed sda1", "", failedRoot},
	{"EXT4-fs (sda1): Remounting filesystem read-only|EXT4-fs (sda1): mounted filesystem with ordered data mode. Opts: (null)", "FilesystemFailed sda1", "", ""},
	{"EXT4-fs (sdb): shut down requested (2)", "FilesystemFailed sdb", "a volume of pod shop/cart-7d9f, and neither the kubelet nor the runtime", ""},
	{`XFS (dm-0): metadata I/O error in "xfs_imap_to_bp+0x5c/0x70 [xfs]" at daddr 0x80 len 32 error 5|XFS (dm-0): Log I/O Error Detected.  Shutting down filesystem`,
		"FilesystemFailed dm-0", "mounted at /var/lib/containerd, and holds the runtime's images", "disk.filesystems fail FilesystemBroken"},
	{"XFS (dm-0): Filesystem has been shut down due to log error (0x2).|XFS (dm-0): Ending recovery (logdev: internal)", "FilesystemFailed dm-0", "", ""},
	{"XFS (sdb): Metadata CRC error detected at xfs_agf_read_verify+0xd0/0xf0 [xfs], xfs_agf block 0x1", "FilesystemError sdb", "", ""},
	{"BTRFS: error (device sdc: state A) in btrfs_commit_transaction:2460: errno=-5 IO failure|BTRFS info (device sdc: state EA): forced readonly",
		"FilesystemFailed sdc", "mounted at /backup", "disk.filesystems warn FilesystemReadOnly"},
	{"BTRFS info (device sdc): forced readonly|BTRFS info (device sdc): has skinny extents", "FilesystemFailed sdc", "", ""},
	{"BTRFS error (device sdc): bdev /dev/sdc errs: wr 1, rd 0, flush 0, corrupt 0, gen 0", "FilesystemError sdc", "", "disk.filesystems warn FilesystemError"},

	{"blk_update_request: critical medium error, dev sda, sector 4660 op 0x0:(READ) flags 0x0 phys_seg 1 prio class 0|Buffer I/O error on dev sda1, logical block 582, async page read",
		"DiskMediumError sda", "holds the kubelet's directory", "hardware.disks fail DiskMediumError"},
	{"critical medium error, dev sdaa, sector 1 op 0x0:(READ)", "DiskMediumError sdaa", "nothing is mounted", "hardware.disks warn DiskMediumError"},
	{"end_request: I/O error, dev sdb, sector 8|print_req_error: I/O error, dev sdb, sector 16|timeout error, dev sdb, sector 24 op 0x1:(WRITE)", "DiskError sdb x3", "", ""},
	{"I/O error, dev nvme0n1, sector 64 op 0x1:(WRITE) flags 0x800 phys_seg 1 prio class 2", "DiskError nvme0n1", "the runtime's images", "hardware.disks fail DiskError"},
	{"Buffer I/O error on device sdc, logical block 9", "DiskError sdc", "", "hardware.disks warn DiskError"},
	{"sd 2:0:0:0: rejecting I/O to offline device", "DiskOffline 2:0:0:0", "", ""},
	{"device offline error, dev sda, sector 0 op 0x0:(READ)", "DiskOffline sda", "", "hardware.disks fail DiskOffline"},
	{"nvme nvme0: I/O 12 QID 3 timeout, aborting|nvme nvme0: I/O 13 (Read) QID 3 timeout, aborting|nvme nvme0: I/O tag 12 (100c) opcode 0x2 (Read) QID 3 timeout, reset controller",
		"DiskTimeout nvme0", "the runtime's images", ""},
	{"nvme nvme0: controller is down; will reset: CSTS=0xffffffff, PCI_STATUS=0xffff|nvme nvme0: Disabling device after reset failure: -19", "DiskOffline nvme0", "", "hardware.disks fail DiskOffline"},
	{"md/raid1:md127: Disk failure on sdd1, disabling device.\nmd/raid1:md127: Operation continuing on 1 devices.", "RAIDDegraded md127", "sdd1", "hardware.disks fail RAIDDegraded"},
	{"md/raid:md0: Disk failure on nvme3n1, disabling device.", "RAIDDegraded md0", "", "hardware.disks fail RAIDDegraded"},

	{"mce: [Hardware Error]: Machine check events logged", "MachineCheckCorrected CPU", "", ""},
	{"mce: [Hardware Error]: Machine check events logged|mce: [Hardware Error]: CPU 4: Machine Check: 0 Bank 7: 8c00004000010090", "MachineCheckCorrected CPU 4", "", ""},
	{"mce: Uncorrected hardware memory error in user-access at 3710b3400|mce: [Hardware Error]: CPU 4: Machine Check Exception: f Bank 1: bd80000000100134",
		"MachineCheck CPU 4", "", "hardware.errors fail MachineCheck"},
	{"mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 6: ee0000000040110a|Freeing unused kernel image (initmem) memory: 2800K", "MachineCheck CPU 0", "", ""},
	{"[Hardware Error]: Corrected error, no action required.", "MachineCheckCorrected CPU", "", ""},
	{"[Hardware Error]: Uncorrected, software restartable error.", "MachineCheck CPU", "", "hardware.errors fail MachineCheck"},
	{"mce: [Hardware Error]: Machine check events logged|EDAC MC0: 2 CE memory read error on CPU_SrcID#0_Ha#0_Chan#1_DIMM#0 (channel:1 slot:0 page:0x4a0d75 offset:0x900 grain:32 syndrome:0x0)",
		"MemoryErrorCorrected CPU_SrcID#0_Ha#0_Chan#1_DIMM#0 x2", "", ""},
	{"EDAC MC1: 1 UE on mc#1csrow#0channel#2 (csrow:0 channel:2 page:0x0 offset:0x0 grain:64)", "MemoryError mc#1csrow#0channel#2", "", "hardware.errors fail MemoryError"},
	{`EDAC MC0: CE page 0x283, offset 0xce0, grain 8, syndrome 0x6ec3, row 0, channel 1, label "": amd76x_edac`, "MemoryErrorCorrected MC0", "", ""},
	{`EDAC MC0: UE row 2, channel-a= 0 channel-b= 1 labels "-"`, "MemoryError MC0", "", "hardware.errors fail MemoryError"},
	{"Memory failure: 0x3710b3: Sending SIGBUS to java:4242 due to hardware memory corruption|Memory failure: 0x3710b3: recovery action for dirty LRU page: Recovered",
		"MemoryPagePoisoned memory page 0x3710b3", "", "hardware.errors fail MemoryPagePoisoned"},
	{"MCE 0x3710b3: dirty LRU page recovery: Recovered", "MemoryPagePoisoned memory page 0x3710b3", "", "hardware.errors fail MemoryPagePoisoned"},
	{"{1}[Hardware Error]: event severity: corrected|{1}[Hardware Error]:   section_type: memory error", "HardwareErrorCorrected firmware", "(memory error)", ""},
	{"{2}[Hardware Error]: event severity: recoverable|{2}[Hardware Error]:   section_type: PCIe error", "HardwareError firmware", "(PCIe error)", "hardware.errors fail HardwareError"},
	{"BERT: Error records from previous boot:|[Hardware Error]: event severity: fatal|Freeing unused kernel memory: 2480K", "HardwareError firmware", "", ""},
	{"pcieport 0000:00:1c.0: AER: Corrected error received: 0000:02:00.0|igb 0000:02:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)",
		"PCIeErrorCorrected 0000:02:00.0", "", ""},
	{"nvme 10000:01:00.0: PCIe Bus Error: severity=Correctable, type=Data Link Layer, (Transmitter ID)", "PCIeErrorCorrected 10000:01:00.0", "", ""},
	{"pcieport 0000:00:01.0: AER: Multiple Uncorrected (Fatal) error received: 0000:01:00.0|ixgbe 0000:01:00.0: AER: PCIe Bus Error: severity=Uncorrected (Fatal), type=Inaccessible",
		"PCIeError 0000:01:00.0", "", "hardware.errors fail PCIeError"},

	{xid + "13, pid='<unknown>', name=<unknown>, Graphics Exception: ESR 0x546fb0=0x11f000e", "GPUApplicationError GPU 0000:3b:00", "Xid 13: the application needs a restart", ""},
	{"NVRM: Xid (0000:3b:00): 31, Ch 00000003, engmask 00000101, intr 10000000", "GPUApplicationError GPU 0000:3b:00", "", ""},
	{"NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 94, pid=7194, Contained: CE User Channel (0x9). RST: No, D-RST: No", "GPUApplicationError GPU 0000:3b:00", "", ""},
	{xid + "43, pid=2924, name=python, Ch 00000008|" + xid + "63, Row Remapper: New row marked|" + xid + "999, new", "GPUNotice GPU 0000:3b:00 x3", "", ""},
	{xid + "119, pid=1240, name=nvidia-smi, Timeout after 6s of waiting for RPC response", "GPUNeedsReset GPU 0000:3b:00", "for nvidia-smi (PID 1240)", "hardware.gpu fail GPUNeedsReset"},
	{xid + "48, An uncorrectable double bit error|" + xid + "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", "GPUNeedsReset GPU 0000:3b:00", "", ""},
	{xid + "145, pid=1, name=x Fatal XC0 y, RLW_RXPIPE Nonfatal XC0 i0 Link 12 (0x040980c2)", "GPUNotice GPU 0000:3b:00", "", ""},
	{xid + "149, NETIR_LINK_EVT  Fatal   XC0 i0 Link 00 (0x021405c6)", "GPUNeedsReset GPU 0000:3b:00", "", "hardware.gpu fail GPUNeedsReset"},
	{xid + "154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", "GPUNeedsReboot GPU 0000:3b:00", "", "hardware.gpu fail GPUNeedsReboot"},
	{xid + "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.|NVRM: GPU 0000:3B:00.0: GPU has fallen off the bus.", "GPULost GPU 0000:3b:00", "", "hardware.gpu fail GPULost"},
	{"NVRM: The NVIDIA GPU 0000:3b:00.0\nNVRM: (PCI ID: 10de:2901) installed in this system has\nNVRM: fallen off the bus and is not responding to commands.",
		"GPULost GPU 0000:3b:00", "", "hardware.gpu fail GPULost"},

	{"nf_conntrack: table full, dropping packet|nf_conntrack: nf_conntrack: table full, dropping packet|ip_conntrack: table full, dropping packet.",
		"ConntrackTableFull nf_conntrack", "", "network.tables fail ConntrackTableFull"},
	{"nf_conntrack: nf_conntrack: table full in netns 4026532315, dropping packet", "ConntrackTableFull network namespace 4026532315", "", ""},
	{"neighbour: ndisc_cache: neighbor table overflow!", "NeighborTableFull ndisc_cache", "", "network.tables fail NeighborTableFull"},
	{"ipv4: Neighbour table overflow.", "NeighborTableFull arp_cache", "", "network.tables fail NeighborTableFull"},
	{"NETDEV WATCHDOG: eth0 (ixgbe): transmit queue 3 timed out|WARNING: CPU: 0 PID: 0 at net/sched/sch_generic.c:467 dev_watchdog+0x24d/0x260", "TransmitTimeout eth0", "", ""},
	{"ena 0000:00:05.0 ens5: NETDEV WATCHDOG: CPU: 2: transmit queue 1 timed out 5120 ms", "TransmitTimeout ens5", "", ""},
	{"e1000e 0000:00:1f.6 eno1: NIC Link is Down|e1000e: eno2 NIC Link is Down|igb 0000:01:00.0 eno3: igb: eno3 NIC Link is Down|mlx5_core 0000:3b:00.0 ens1f0np0: Link down" +
		"|tg3 0000:02:00.0 em1: Link is down|mlx4_en: eth2: Link Down", "LinkDown em1, LinkDown eno1, LinkDown eno2, LinkDown eno3, LinkDown ens1f0np0, LinkDown eth2", "", ""},
	{"ixgbe 0000:04:00.0 eth1: NIC Link is Down|bond0: (slave eth1): link status definitely down, disabling slave", "LinkDown eth1", "", ""},
	{"bonding: bond0: link status definitely down for interface eth1, disabling it", "LinkDown eth1", "", ""},
	{strings.Repeat("r8169 0000:02:00.0 eth0: Link is Down|r8169 0000:02:00.0 eth0: Link is Up - 1Gbps/Full|", 3), "LinkDown eth0 x3", "", "network.cards fail LinkFlapping"},

	{windowsEvent("EventLog", 6008, 2, "3:04:05 AM") + "|" + windowsEvent("Microsoft-Windows-Kernel-Power", 41, 1, "BugcheckCode=209"), "UncleanReboot host", "", ""},
	{windowsEvent("stornvme", 129, 3, `\Device\RaidPort0`), `DiskTimeout \Device\RaidPort0`, "", ""},
	{windowsEvent("disk", 153, 3, `\Device\Harddisk1\DR1`, "0x1a2b", "1", `\Device\0000002c`), "DiskError disk 1", "", ""},
	{windowsEvent("disk", 154, 2, `\Device\Harddisk1\DR1`, "0x1a2b", "1", `\Device\0000002c`), "DiskError disk 1", "", ""},
	{windowsEvent("Disk", 7, 2, `\Device\Harddisk3\DR3`), "DiskMediumError disk 3", "", "hardware.disks warn DiskMediumError"},
	{windowsEvent("iScsiPrt", 20, 2), "StorageDeviceError iScsiPrt", "", ""},
	{windowsEvent("mlx5", 356, 2, "adapter"), "NetworkDeviceError mlx5", "", ""},
	{windowsEvent("disk", 157, 3, `\Device\Harddisk2\DR2`, "2"), "DiskOffline disk 2", "", ""},
	{windowsEvent("Ntfs", 55, 2, "DriveName=C:", "CorruptionState=0x0"), "FilesystemError C:", "", ""},
	{windowsEvent("Microsoft-Windows-WHEA-Logger", 18, 2, "ErrorSource=3"), "HardwareError firmware", "", "hardware.errors fail HardwareError"},
	{windowsEvent("Microsoft-Windows-WHEA-Logger", 19, 3, "ErrorSource=1"), "HardwareErrorCorrected firmware", "", ""},
	{windowsEvent("Microsoft-Windows-Resource-Exhaustion-Detector", 2004, 3, "SystemCommitLimit=8"), "MemoryExhausted memory", "", ""},
	{windowsEvent("Tcpip", 4231, 3), "PortsExhausted ports", "", ""},
	{windowsEvent("Service Control Manager", 7031, 2, "param1=Print Spooler", "param2=1"), "ServiceCrashed Print Spooler", "", ""},
}

// harmless records look like a fault and are none.
var harmless = []string{
	"EXT4-fs error x[812]: segfault at 0 ip 0000000000401a2b sp 00007ffc error 6 in EXT4-fs error x[401000+78000]",
	"XFS (sda1): [812]: segfault at 0 ip 1 sp 2 error 6 in Shutting down filesystem.\n[401000+78000]",
	"int3: 0 [#1]\n invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0",
	"Oops: 0000 [#1] (812): drop_caches: 3",
	"MCE 0x1: x invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0",
	"EDAC MC0: UE x invoked oom-killer: gfp_mask=0xcc0(GFP_KERNEL), order=0, oom_score_adj=0",
	"x[1]: segfault [812]: segfault at 0 ip 1 sp 2 error 6 in x[1]: segfault at 0 ip 1 sp 2",
	"traps: x[1] trap a ip:[812] general protection fault ip:7f sp:7f error:0 in libc.so.6[7f+1]",
	"I/O error, dev loop0, sector 0 op 0x0:(READ) flags 0x80700 phys_seg 1 prio class 0",
	"overlayfs: failed to get metacopy (x\nEXT4-fs (sda1): Remounting filesystem read-only\n)",
	"traps: app[812] general protection fault ip:7f sp:7f error:0 in libc.so.6[7f+1]",
	"ata2: SATA link down (SStatus 0 SControl 300)",
	"pcieport 0000:00:02.0: pciehp: Slot(1): Link Down",
	"blk_update_request: I/O error, dev fd0, sector 0 op 0x0:(READ) flags 0x0",
	"critical target error, dev sda, sector 2048 op 0x9:(WRITE_ZEROES) flags 0x800",
	"operation not supported error, dev loop0, sector 8 op 0x3:(DISCARD)",
	"nvme nvme0: I/O 7 QID 2 timeout, completion polled",
	"EXT4-fs (sda1): re-mounted. Opts: errors=remount-ro",
	"EDAC MC: Ver: 3.0.0", "mce: CPU supports 10 MCE banks", "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  535.129.03",
	windowsEvent("Microsoft-Windows-Time-Service", 129, 3), windowsEvent("Microsoft-Windows-Ntfs", 98, 4, "DriveName=C:"),
}

func TestOldAndNewWordings(t *testing.T) {
	for _, w := range wordings {
		c := checkOnce(t, kmsg(0, time.Millisecond, strings.Split(w.records, "|")...))
		past := c.past()
		if got := tally(past); got != w.counted || !strings.Contains(past[0].Message, w.says) {
			t.Errorf("%q\ncounted %q, want %q saying %q: %+v", w.records, got, w.counted, w.says, past)
		}
		if got := c.problems(); got != w.problems {
			t.Errorf("%q\nthe problems are %q, want %q", w.records, got, w.problems)
		}
	}
}

func TestEveryPatternHasAWording(t *testing.T) {
	for i := range patterns {
		p := &patterns[i]
		expression := p.compile()
		if !slices.ContainsFunc(wordings, func(w struct{ records, counted, says, problems string }) bool {
			return slices.ContainsFunc(strings.Split(strings.ReplaceAll(w.records, "\n", " "), "|"), func(record string) bool {
				return strings.Contains(record, p.hint) && expression.MatchString(strings.TrimRight(record, " "))
			})
		}) {
			t.Errorf("no wording fits %s", p.expression)
		}
		if _, err := syntax.Parse(p.expression, syntax.Perl); err != nil || !slices.Contains(kinds, p.kind) {
			t.Errorf("%s is not whole (%v), or its kind is not listed", p.expression, err)
		}
	}
}

func TestLookalikesRaiseNothing(t *testing.T) {
	fromUserSpace := "10,900,3700000000,-;EXT4-fs (sda1): Remounting filesystem read-only\n"
	c := checkOnce(t, kmsg(0, time.Minute, harmless...)+fromUserSpace)
	if past := c.past(); len(past) > 0 {
		t.Errorf("%+v", past)
	}
	c.expect("")
}

func TestTheFirstDownOfABootIsNoFault(t *testing.T) {
	const down = "6,1,95000000,-;r8169 0000:02:00.0 eth0: Link is Down\n"
	for downs, want := range map[string]string{"1": "", "2": "LinkDown eth0"} {
		if got := tally(checkOnce(t, down, hosttest.Files{"/sys/class/net/eth0/carrier_down_count": downs}).past()); got != want {
			t.Errorf("after %s downs, counted %q", downs, got)
		}
	}
}

func FuzzAnyRecordIsSafe(f *testing.F) {
	for _, w := range wordings {
		f.Add(w.records)
	}
	h := hosttest.New(f, nodeFiles)
	compiled := newMonitor(&node.Env{}).matcher.compiled
	f.Fuzz(func(t *testing.T, records string) {
		m := newMonitor(&node.Env{Host: h.Host})
		m.matcher.compiled = compiled
		m.layout.Store(&layout{})
		for record := range strings.SplitSeq(records, "|") {
			m.Read(kernlog.Record{Text: record, At: time.Now()})
		}
		for _, o := range m.Flush(t.Context(), kernlog.Access{}, true).Occurrences {
			if o.Count < 1 || o.Subject == "" || strings.ContainsAny(o.Subject+o.Message, "\n\x1b") {
				t.Errorf("%+v", o)
			}
		}
	})
}
