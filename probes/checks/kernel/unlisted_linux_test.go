package kernel

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"nodevet/probes/host/hosttest"
)

// logged spells records that each begin with their level and a space, an hour after the boot or at another time.
func logged(after time.Duration, records string) string {
	var log strings.Builder
	for i, record := range strings.Split(records, "|") {
		fmt.Fprintf(&log, "%s,%d,%d,-;%s\n", record[:1], i, after.Microseconds()+int64(i), record[2:])
	}
	return log.String()
}

// withoutLevels is the same log as dmesg prints it.
func withoutLevels(after time.Duration, records string) string {
	var log strings.Builder
	for record := range strings.SplitSeq(records, "|") {
		fmt.Fprintf(&log, "[%12.6f] %s\n", after.Seconds(), record[2:])
	}
	return log.String()
}

// No pattern has these records. They are written from the formats in the drivers' source.
func TestUnlistedErrorsNameTheirDeviceAndFailNothing(t *testing.T) {
	for records, want := range map[string]string{
		"3 mpt3sas_cm0: fault_state(0x5862)!|4 mpt3sas_cm0: sending diag reset !!":                                                                              "StorageDeviceError mpt3sas_cm0",
		"3 ata3.00: exception Emask 0x10 SAct 0x0 action 0x6 frozen|6 ata3: hard resetting link":                                                                "StorageDeviceError ata3",
		"6  connection2:0: detected conn error (1022)":                                                                                                          "StorageDeviceError connection2",
		"4 qla2xxx [0000:05:00.0]-801c:1: Abort command issued nexus=1:0:2 -- 2002.":                                                                            "StorageDeviceError 0000:05:00.0",
		"3 bnxt_en 0000:3b:00.0 eno1np0: hwrm_ring_free type 1 failed. rc:fffffff0 err:0":                                                                       "NetworkDeviceError eno1np0",
		"3 mlx5_core 0000:5e:00.1: poll_health:835:(pid 0): device's health compromised - reached miss count":                                                   "NetworkDeviceError 0000:5e:00.1",
		"3 amdgpu 0000:c3:00.0: amdgpu: ring sdma0 timeout, signaled seq=1, emitted seq=3":                                                                      "GPUError GPU 0000:c3:00.0",
		"3 newdriver 0000:17:00.0: queue 3 failed":                                                                                                              "DeviceError 0000:17:00.0",
		"1 BUG: Bad page state in process java  pfn:1a2b3c":                                                                                                     "KernelError BUG",
		"4 XFS (sdb): xfs_log_force: error -5 returned.":                                                                                                        "KernelError sdb",
		"3 sd 0:0:0:0: [sda] tag#1 FAILED Result: hostbyte=DID_OK|3 I/O error, dev sda, sector 0 op 0x3:(DISCARD)|3 I/O error, dev sdb, sector 8 op 0x0:(READ)": "DiskError sdb, StorageDeviceError sda",
		"3 sd 0:0:1:0: [sdb] tag#1 FAILED Result: hostbyte=DID_OK|3 I/O error, dev sdb, sector 8 op 0x0:(READ)":                                                 "DiskError sdb",

		"4 sd 12:0:0:1: Power-on or device reset occurred|6 IPv6: ADDRCONF(NETDEV_UP): veth1: link is not ready":              "",
		"6 pstore: Using crash dump compression: deflate|6 bcache: register_bcache() error : device already registered":       "",
		"3 I/O error, dev loop11, sector 0 op 0x1:(WRITE) flags 0x800 phys_seg 0 prio class 0":                                "",
		"3 usb 1-4: device descriptor read/64, error -71|3 ACPI Error: Aborting method \\_SB.X due to previous error":         "",
		"3 sd 2:0:1:0: [sdd] Assuming drive cache: write through|3 IPVS: rr: TCP 10.96.0.10:53 - no destination available":    "",
		"3 i915 0000:00:02.0: [drm] *ERROR* CPU pipe A FIFO underrun|4 TCP: error x invoked oom-killer: gfp_mask=0xcc0":       "",
		"6 ixgbe 0000:04:00.0 eth1: NIC Link is Up 10 Gbps, Flow Control: RX/TX|6 cni0: port 3(veth1) entered disabled state": "",
	} {
		for _, log := range []string{logged(time.Hour, records), withoutLevels(time.Hour, records)} {
			c := checkOnce(t, log)
			past := c.past()
			if got := tally(past); got != want || got != "" && !strings.Contains(past[0].Message, "; the log says: ") {
				t.Errorf("%s counts as %q, want %q: %+v", log, got, want, past)
			}
			c.expect("")
		}
	}
}

func TestTheLevelAloneMakesAnErrorButNotAtBoot(t *testing.T) {
	const words = " ena 0000:00:05.0 ens5: Found a Tx that wasn't completed on time"
	for log, want := range map[string]string{
		logged(time.Hour, "3"+words): "NetworkDeviceError ens5", logged(time.Hour, "6"+words): "", logged(5*time.Second, "3"+words): "",
		withoutLevels(5*time.Second, "6 i915 0000:00:02.0: [drm] 4 planes with drm panic"): "",
		withoutLevels(5*time.Second, "3 amdgpu 0000:03:00.0: Fatal error during GPU init"): "GPUError GPU 0000:03:00.0",
		logged(5*time.Second, "3 megaraid_sas 0000:02:00.0: FW in FAULT state"):            "StorageDeviceError 0000:02:00.0",
		logged(time.Hour, "3 oops\n SUBSYSTEM=usb\n DEVICE=+usb:1-4"):                      "", logged(time.Hour, "3 oops\n SUBSYSTEM=vmbus\n DEVICE=+vmbus:f8b3"): "DeviceError f8b3",
	} {
		if got := tally(checkOnce(t, log).past()); got != want {
			t.Errorf("%s counts as %q, want %q", log, got, want)
		}
	}
}

func TestOnlyTheErrorsOfDevicesInUseCount(t *testing.T) {
	c := checkOnce(t, logged(time.Hour, "3 new 0000:01:00.0: bad|3 new 0000:02:00.0: bad|3 new 0000:03:00.0: bad|3 new 0000:04:00.0: bad|"+
		"3 igb 0000:05:00.0 eth0: bad|3 igb 0000:05:00.1 eth1: bad"), hosttest.Files{
		"/sys/bus/pci/devices/0000:01:00.0/class": "0x010400", "/sys/bus/pci/devices/0000:02:00.0/class": "0x010601",
		"/sys/bus/pci/devices/0000:03:00.0/class": "0x040300", "/sys/bus/pci/devices/0000:04:00.0/class": "0x030200",
		"/sys/devices/0000:01:00.0/block/sda/stat": "9 0 0 0 9 0 0 0 0", "/sys/devices/0000:02:00.0/block/sdz/stat": "9 0 0 0 0 0 0 0 0",
		"/sys/class/net/eth0/flags": "0x1003", "/sys/class/net/eth1/flags": "0x1002",
	})
	hosttest.Must(t, os.Symlink("../devices/0000:01:00.0/block/sda", c.Prepare("/sys/block/sda")))
	hosttest.Must(t, os.Symlink("../devices/0000:02:00.0/block/sdz", c.Prepare("/sys/block/sdz")))
	if got := tally(c.past()); got != "GPUError GPU 0000:04:00.0, NetworkDeviceError eth0, StorageDeviceError 0000:01:00.0" ||
		!strings.Contains(c.past()[0].Message, "may affect sda; it is mounted at /") {
		t.Errorf("got %+v", c.past())
	}
}

func TestAnUnlistedErrorFailsOnlyWhileTheNodesDiskStalls(t *testing.T) {
	stat := func(disk string, writes, inFlight int) hosttest.Files {
		return hosttest.Files{"/sys/block/" + disk + "/stat": fmt.Sprint("9 0 0 0 ", writes, " 0 0 0 ", inFlight)}
	}
	withAgent(t, stat("sda", 1, 4), func(_ *testing.T, a *agent) {
		a.wait(2 * time.Minute)
		a.expect("")
		a.Write(stat("sda", 1, 0))
		a.Write(stat("sdb", 1, 4))
		a.logs("mpt3sas_cm0: fault_state(0x5862)!")
		a.wait(2 * time.Minute)
		a.expect("")
		a.Write(stat("sda", 1, 4))
		a.wait(70 * time.Second)
		a.expect("hardware.disks fail StorageDeviceError")
		a.wait(time.Hour)
		a.restart()
		a.expect("hardware.disks fail StorageDeviceError")
		a.Write(stat("sda", 2, 4))
		a.expect("")
	})
}

func TestACardsErrorFailsOnlyWhileTheUplinkCarriesNothing(t *testing.T) {
	const dir = "/sys/class/net/eth0/"
	for _, silence := range []hosttest.Files{{dir + "carrier": "0"}, {dir + "queues/tx-0/byte_queue_limits/inflight": "66"}, {dir + "statistics/tx_packets": "99"}} {
		working := hosttest.Files{
			dir + "carrier": "1", dir + "statistics/tx_packets": "5", dir + "statistics/rx_packets": "5", dir + "queues/tx-0/byte_queue_limits/inflight": "0",
			"/proc/1/net/route": "Iface\tDestination\neth0\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n",
		}
		withAgent(t, working, func(_ *testing.T, a *agent) {
			a.logs("e1000e 0000:00:19.0 eth0: Detected Hardware Unit Hang:")
			a.wait(2 * time.Minute)
			a.expect("")
			a.Write(silence)
			a.wait(70 * time.Second)
			a.expect("network.cards fail NetworkCardHang")
			a.Write(working)
			a.Write(hosttest.Files{dir + "statistics/rx_packets": "6"})
			a.expect("")
		})
	}
}

func TestAFrozenSystemdIsSeenWithNoRecord(t *testing.T) {
	const claim = "24,1,3600000000,-;systemd[1]: Freezing execution.\n"
	frozen := hosttest.Files{"/proc/1/comm": "systemd\n", "/proc/1/fd/0": "", "/proc/1/fd/1": "", "/proc/1/fd/2": ""}
	checkOnce(t, "", frozen).expect("kernel.faults fail InitFailed")
	checkOnce(t, claim, frozen).expect("kernel.faults fail InitFailed")
	checkOnce(t, claim, frozen, hosttest.Files{"/proc/1/fd/3": ""}).expect("")
}

func TestASuspendedPoolFailsIfTheNodeLivesOnIt(t *testing.T) {
	log := logged(time.Hour, "4 WARNING: Pool 'rpool' has encountered an uncorrectable I/O failure and has been suspended.")
	onPool := hosttest.Files{"/proc/1/mountinfo": "20 1 0:27 / / rw - zfs rpool/ROOT/pve-1 rw\n"}
	checkOnce(t, log, onPool).expect("disk.filesystems fail StoragePoolSuspended")
	checkOnce(t, log, onPool, hosttest.Files{"/proc/spl/kstat/zfs/rpool/state": "ONLINE\n"}).expect("")
}
