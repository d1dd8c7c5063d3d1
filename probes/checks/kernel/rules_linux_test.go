package kernel

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs/kernlog"
	"nodevet/probes/node"
	"nodevet/probes/runner"
)

const (
	lockup       = "watchdog: BUG: soft lockup - CPU#0 stuck for 22s! [insmod:7]"
	tableFull    = "nf_conntrack: table full, dropping packet"
	nullPointer  = "BUG: kernel NULL pointer dereference, address: 0000000000000000"
	counterRound = 40 * time.Second
)

func hung(name string, pid int) string {
	return fmt.Sprintf("INFO: task %s:%d blocked for more than 120 seconds.", name, pid)
}

func TestAHungTaskClearsWhenItRunsAgain(t *testing.T) {
	withAgent(t, blockedTask(70, "containerd", "/system.slice/containerd.service", 5), func(_ *testing.T, a *agent) {
		a.logs(hung("containerd", 70))
		a.wait(2 * time.Minute)
		a.logs(hung("containerd", 70))
		a.restart()
		a.expect("kernel.tasks fail TaskHung")
		a.expectCounted("TaskHung containerd")
		a.Write(blockedTask(70, "containerd", "/system.slice/containerd.service", 6))
		a.expect("")
		a.logs(hung("containerd", 70))
		a.expectCounted("TaskHung containerd x2")
		a.Remove("/proc/70")
		a.expect("")
	})
}

func TestHungTasksAreTheNodesFaultOnlyBeyondOnePod(t *testing.T) {
	withAgent(t, nil, func(_ *testing.T, a *agent) {
		a.Write(blockedTask(70, "java", podCgroup+"/"+containerID, 5))
		a.Write(blockedTask(71, "jbd2/sdb-8", "/", 5))
		a.Write(blockedTask(72, "nginx", "/kubepods/pod"+otherPodUID, 5))
		a.Write(blockedTask(73, "reused", "/", 5))
		a.logs(hung("java", 70), hung("jbd2/sdb-8", 71), hung("sync", 73))
		a.expect("")
		a.logs(hung("nginx", 72))
		a.expect("kernel.tasks fail TaskHung")
		a.expectCounted("TaskHung jbd2/sdb-8, TaskHung shop/cart-7d9f, TaskHung shop/web-1, TaskHung sync")
	})
}

func TestTasksThatWaitForAServerAreNotTheNodesFault(t *testing.T) {
	withAgent(t, nil, func(_ *testing.T, a *agent) {
		for pid, cgroup := range []string{podCgroup, "/kubepods/pod" + otherPodUID, "/system.slice/backup.service"} {
			a.expect("")
			a.Write(blockedTask(70+pid, "cp", cgroup, 5))
			a.logs(hung("cp", 70+pid), " folio_wait_bit_common+0x1/0x2", " folio_wait_writeback+0x1/0x2", " __filemap_fdatawait_range+0x1/0x2",
				" filemap_write_and_wait_range+0x1/0x2", " nfs_wb_all+0x1/0x2 [nfs]")
		}
		a.expect("kernel.tasks warn TaskHung")
	})
}

func TestHungTasksAreFoundOnceTheKernelStopsReportingThem(t *testing.T) {
	files := blockedTask(70, "sync", "/", 5)
	files["/proc/70/task/70/stat"] = "70 (sync) D 1"
	files["/proc/sys/kernel/hung_task_warnings"], files["/proc/sys/kernel/hung_task_timeout_secs"] = "3", "120"
	withAgent(t, files, func(_ *testing.T, a *agent) {
		a.wait(5 * time.Minute)
		a.expect("")
		a.Write(hosttest.Files{"/proc/sys/kernel/hung_task_warnings": "0"})
		a.wait(10 * time.Minute)
		a.expect("kernel.tasks fail TaskHung")
		a.expectCounted("TaskHung sync")
	})
}

func TestLockupsMustRepeatAndClearInTime(t *testing.T) {
	withAgent(t, nil, func(_ *testing.T, a *agent) {
		for range 3 {
			a.logs(lockup)
			a.expect("")
			a.wait(6 * time.Minute)
		}
		a.logs(lockup)
		a.restart()
		a.logs(lockup)
		a.expect("kernel.faults fail SoftLockup")
		a.logs(nullPointer)
		a.expect("kernel.faults fail SoftLockup") // The reason stays while its fault lasts.
		a.wait(11 * time.Minute)
		a.expect("kernel.faults fail KernelOops")
	})
}

func TestAnUncorrectedErrorLastsUntilAReboot(t *testing.T) {
	withAgent(t, nil, func(_ *testing.T, a *agent) {
		a.logs("Memory failure: 0x1: recovery action for dirty LRU page: Recovered")
		for i := range 40 {
			a.logs(fmt.Sprintf("critical medium error, dev sdz%d, sector 1", i))
		}
		a.stop()
		a.Write(hosttest.Files{"/dev/kmsg": ""}) // Its record has left the log.
		a.restart()
		a.expect("hardware.disks warn DiskMediumError, hardware.errors fail MemoryPagePoisoned")
		a.Write(hosttest.Files{"/proc/sys/kernel/random/boot_id": "second"})
		a.restart()
		a.expect("")
	})
}

func TestARestartNeitherReplaysNorMisses(t *testing.T) {
	withAgent(t, hosttest.Files{"/proc/vmstat": "oom_kill 0\n"}, func(_ *testing.T, a *agent) {
		a.Write(hosttest.Files{"/proc/vmstat": "oom_kill 1\n"})
		a.logs(killed)
		a.stop()
		a.Write(hosttest.Files{"/proc/vmstat": "oom_kill 2\n"})
		a.logs(killed)
		a.restart()
		a.restart()
		a.wait(counterRound)
		a.expectCounted("OOMKill java x2")
	})
}

func TestADamagedCheckpointIsNoError(t *testing.T) {
	for _, checkpoint := range []string{"{", `{"boot":"first","readers":{"faults":{"faults":[null,{"reason":"OOMKill","applies":true,"seen":{}},{"reason":"Gone"}]}}}`} {
		withAgent(t, nil, func(_ *testing.T, a *agent) {
			a.stop()
			a.checkpoint = checkpoint
			a.restart()
			a.logs(nullPointer)
			a.expect("kernel.faults fail KernelOops")
		})
	}
}

func TestACounterCatchesWhatTheLogMissed(t *testing.T) {
	withAgent(t, hosttest.Files{"/proc/vmstat": "oom_kill 0\n", "/sys/kernel/oops_count": "0", "/proc/sys/kernel/tainted": "0"}, func(_ *testing.T, a *agent) {
		a.Write(hosttest.Files{"/proc/vmstat": "pgfault 9\noom_kill 3\n", "/sys/kernel/oops_count": "1", "/proc/sys/kernel/tainted": "128"})
		a.logs(killed)
		a.wait(counterRound)
		a.expectCounted("KernelOops kernel, OOMKill java, OOMKill unknown process x2")
		a.expect("kernel.faults fail KernelOops")

		a.Remove("/proc/vmstat") // One reading fails.
		a.wait(counterRound)
		a.Write(hosttest.Files{"/proc/vmstat": "oom_kill 3\n"})
		a.wait(10 * time.Minute)
		a.expectCounted("KernelOops kernel, OOMKill java, OOMKill unknown process x2")
	})
}

func TestCountersAlone(t *testing.T) {
	const edac, aer = "/sys/devices/system/edac/mc/mc0/", "/sys/bus/pci/devices/0000:01:00.0/aer_dev_"
	stats := "entries drop\n00000010 0000016d\n00000010 00000000\n"
	for _, c := range []struct {
		files             hosttest.Files
		counted, problems string
	}{
		{hosttest.Files{"/proc/sys/kernel/tainted": "16896"}, "KernelWarning kernel, SoftLockup CPU", ""},
		{hosttest.Files{"/sys/kernel/rcu_stall_count": "9"}, "RCUStall CPU", ""},
		{hosttest.Files{edac + "ue_count": "1"}, "MemoryError memory", "hardware.errors fail MemoryError"},
		{hosttest.Files{"/proc/meminfo": "HardwareCorrupted:     4 kB\n"}, "MemoryPagePoisoned memory page", "hardware.errors fail MemoryPagePoisoned"},
		{hosttest.Files{"/proc/meminfo": "HardwareCorrupted:     4 kB\n", edac + "ce_count": "60"}, "MemoryErrorCorrected memory x60", ""},
		{hosttest.Files{aer + "fatal": "TOTAL_ERR_FATAL 0\n", aer + "nonfatal": "TLP 1\nTOTAL_ERR_NONFATAL 1\n"}, "PCIeError 0000:01:00.0", "hardware.errors fail PCIeError"},
		{hosttest.Files{"/sys/block/md0/md/degraded": "1"}, "RAIDDegraded md0", "hardware.disks fail RAIDDegraded"},
		{hosttest.Files{"/sys/block/md0/md/degraded": "1", "/sys/block/md0/md/sync_action": "recover"}, "RAIDDegraded md0", "hardware.disks warn RAIDDegraded"},
		{hosttest.Files{"/sys/class/nvme/nvme0/state": "dead"}, "DiskOffline nvme0", "hardware.disks fail DiskOffline"},
		{hosttest.Files{"/sys/fs/ext4/sda1/errors_count": "2"}, "", "disk.filesystems warn FilesystemError"},
		{hosttest.Files{"/sys/class/net/eth0/carrier_down_count": "1", "/sys/class/net/eth0/device/vendor": ""}, "", ""},
		{hosttest.Files{"/proc/1/net/stat/arp_cache": "entries table_fulls\n00000001 0000000a\n"}, "NeighborTableFull arp_cache", ""},
		{hosttest.Files{conntrackStats: stats, conntrackMax: "1000", "/proc/sys/net/netfilter/nf_conntrack_count": "16"}, "", ""},
		{hosttest.Files{conntrackStats: stats, conntrackMax: "16", "/proc/sys/net/netfilter/nf_conntrack_count": "16"}, "ConntrackTableFull nf_conntrack", "network.tables fail ConntrackTableFull"},
	} {
		once := checkOnce(t, "", c.files)
		if counted, problems := tally(once.past()), once.problems(); counted != c.counted || problems != c.problems {
			t.Errorf("%v: counted %q with the problems %q, want %q with %q", c.files, counted, problems, c.counted, c.problems)
		}
	}
}

func TestAFullTableIsOneFaultUntilItsDropsStop(t *testing.T) {
	drops := func(n int) hosttest.Files {
		return hosttest.Files{conntrackStats: fmt.Sprintf("entries drop\n00000010 %08x\n", n), conntrackMax: "16", "/proc/sys/net/netfilter/nf_conntrack_count": "16"}
	}
	withAgent(t, drops(0), func(_ *testing.T, a *agent) {
		a.logs(tableFull) // The host dropped nothing, so it was a pod's table.
		a.expect("")
		a.Write(drops(365))
		a.logs(slices.Repeat([]string{tableFull}, 10)...)
		for minute := range 5 {
			a.Write(drops(400 + minute))
			a.wait(time.Minute)
			a.expect("network.tables fail ConntrackTableFull")
		}
		a.wait(2 * time.Minute)
		a.expect("")
		a.expectCounted("ConntrackTableFull nf_conntrack")
	})
}

func TestDisksAndArraysClearOnRecovery(t *testing.T) {
	withAgent(t, nil, func(_ *testing.T, a *agent) {
		a.Write(hosttest.Files{"/sys/block/md0/md/degraded": "1", "/sys/class/nvme/nvme0/state": "resetting"})
		a.logs("nvme nvme0: controller is down; will reset: CSTS=0x3, PCI_STATUS=0x10")
		a.logs("md/raid1:md0: Disk failure on sdd, disabling device.")
		a.expect("hardware.disks fail DiskOffline")
		a.Write(hosttest.Files{"/sys/class/nvme/nvme0/state": "live"})
		a.expect("hardware.disks fail RAIDDegraded")
		a.Write(hosttest.Files{"/sys/block/md0/md/degraded": "0"})
		a.expect("")
		a.logs("I/O error, dev sda, sector 8")
		a.expect("hardware.disks fail DiskError")
		a.wait(diskQuiet)
		a.expect("")
		a.expectCounted("DiskError sda, DiskOffline nvme0, RAIDDegraded md0")
	})
}

func TestOnePathOfSeveralOnlyWarns(t *testing.T) {
	checkOnce(t, kmsg(0, time.Second, "I/O error, dev nvme0n1, sector 8"), hosttest.Files{"/sys/class/block/dm-0/dm/uuid": "mpath-3600"}).
		expect("hardware.disks warn DiskError")
	flaps := kmsg(0, time.Minute, slices.Repeat([]string{"ixgbe 0000:04:00.0 eth1: NIC Link is Down"}, 3)...)
	for slaves, want := range map[string]string{"eth1": "fail", "eth1 eth2": "warn"} {
		checkOnce(t, flaps, hosttest.Files{
			"/proc/1/net/route":              "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\nbr0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\n",
			"/sys/class/net/br0/lower_bond0": "", "/sys/class/net/bond0/lower_eth1": "", "/sys/class/net/bond0/bonding/slaves": slaves,
		}).expect("network.cards " + want + " LinkFlapping")
	}
}

func TestAnExt4ThatStillShowsRWHasFailed(t *testing.T) {
	for age, want := range map[time.Duration]bool{time.Minute: true, 48 * time.Hour: false} {
		c := checkOnce(t, "", hosttest.Files{
			"/proc/uptime": "86400.00 0.00", "/proc/fs/ext4/sda1/options": "rw\nerrors=remount-ro\n",
			"/sys/fs/ext4/sda1/last_error_time": fmt.Sprint(time.Now().Add(-age).Unix()),
		})
		if filesystem, err := c.Filesystem(t.Context(), "/var/lib/kubelet"); err != nil || filesystem.ReadOnly != want {
			t.Errorf("after an error %s ago: %+v, %v", age, filesystem, err)
		}
	}
}

func flood() string {
	records := make([]string, 100_000)
	for i := range records {
		records[i] = fmt.Sprintf("Buffer I/O error on dev nbd%d, logical block 1, async page read", i)
	}
	records[50_000] = nullPointer
	return kmsg(0, time.Microsecond, records...)
}

func TestAFloodIsBoundedAndHidesNothing(t *testing.T) {
	c := checkOnce(t, flood())
	past, total := c.past(), 0
	for _, o := range past {
		total += o.Count
	}
	if len(past) > 14 || total != 100_000 {
		t.Errorf("%d occurrences count %d", len(past), total)
	}
	c.expect("kernel.faults fail KernelOops")
}

func BenchmarkFlood(b *testing.B) {
	h := hosttest.New(b, nodeFiles, hosttest.Files{"/dev/kmsg": flood()})
	for b.Loop() {
		newChecks(b, h, false).past()
	}
}

func TestUncleanReboots(t *testing.T) {
	wtmp := func(users ...string) hosttest.Files {
		size, secondsAt := 384, 340
		if runtime.GOARCH == "arm64" {
			size, secondsAt = 400, 344
		}
		var file []byte
		for _, user := range users {
			entry := make([]byte, size)
			entry[0] = map[string]byte{"shutdown": 1, "reboot": 2}[user]
			copy(entry[44:], user)
			binary.NativeEndian.PutUint32(entry[secondsAt:], uint32(time.Now().Unix()))
			file = append(file, entry...)
		}
		return hosttest.Files{"/var/log/wtmp": string(file)}
	}
	const dump = "/sys/fs/pstore/dmesg-efi-1"
	pstore := hosttest.Files{dump: "Panic#1 Part1\n<4>[ 9.1] noise\n<0>[ 9.2] Kernel panic - not syncing: Fatal exception\n<4>[ 9.3] Kernel Offset: 0x0\n"}
	for _, c := range []struct {
		wtmp hosttest.Files
		age  time.Duration
		says string
	}{
		{nil, time.Minute, "last words: Kernel panic - not syncing: Fatal exception"},
		{wtmp("reboot", "reboot"), 30 * time.Hour, "wtmp has no shutdown"},
		{wtmp("reboot", "reboot", "shutdown", "reboot"), 30 * time.Hour, ""},
	} {
		once := checkOnce(t, "", pstore, c.wtmp)
		hosttest.Must(t, os.Chtimes(once.Prepare(dump), time.Time{}, time.Now().Add(-c.age)))
		if past := once.past(); len(past) != min(1, len(c.says)) || c.says != "" && !strings.Contains(past[0].Message, c.says) {
			t.Errorf("want %q in %+v", c.says, past)
		}
	}
}

func TestWithoutALog(t *testing.T) {
	newChecks(t, hosttest.New(t, nodeFiles), false).expect("")
	checkOnce(t, "no kernel log\n").expect("kernel.log unknown Unreadable, hardware.errors unknown Unreadable")
}

func TestFilesystemsThatPassSayWhenTheLogWasNotRead(t *testing.T) {
	for log, unread := range map[string]bool{"": false, "no kernel log\n": true} {
		for _, got := range runner.All(t.Context(), checkOnce(t, log).all) {
			if got.ID == checkFilesystems && (got.Status != health.Pass || strings.Contains(got.Message, "log was not read") != unread) {
				t.Errorf("with the log %q: %s %s", log, got.Status, got.Message)
			}
		}
	}
}

// BenchmarkQuietFlush is all that a healthy node pays, twice a minute. It reads this machine's own counters.
func BenchmarkQuietFlush(b *testing.B) {
	h, err := host.New("")
	hosttest.Must(b, err)
	m := newMonitor(&node.Env{Host: h})
	m.layout.Store(&layout{})
	for b.Loop() {
		m.reconciled = time.Time{}
		m.Flush(b.Context(), kernlog.Access{Live: true}, false)
		m.State(health.MaxCheckpoint)
	}
	b.ReportMetric(float64(len(m.reconciler.gauges)), "counters")
}
