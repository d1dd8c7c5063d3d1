package starvation_test

import (
	"maps"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/checks/starvation"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

type files = hosttest.Files

var (
	quota     = files{unit + "cpu.max": "1000 100000\n", unit + "cpu.stat": "usage_usec 1\nnr_periods {10}\nnr_throttled {10}\nthrottled_usec 0\n"}
	saturated = diskRates{requests: 1800, mebibytes: 100, milliseconds: 140, inFlight: 250}
	writeCap  = files{unit + "io.max": "8:16 rbps=1 wbps=max riops=max wiops=max\n8:0 rbps=max wbps=max riops=max wiops=120\n", unit + "io.stat": "8:16 wios=0\n8:0 rbytes=0 wbytes=0 rios=0 wios={120}\n"}
)

// heldBack is a kubelet that waits for I/O all the time, over ten requests a second, with more files.
func heldBack(more files) files {
	all := files{unit + "io.pressure": "some avg10=95.00 avg60=9.00 avg300=2.00 total={950000}\n", slice + "io.stat": "8:0 rbytes=0 wbytes=0 rios={4} wios={6} dbytes=0 dios=0\n"}
	maps.Copy(all, more)
	return all
}

const (
	protected = "/sys/fs/cgroup/kubepods.slice/io.latency"
	costs     = "/sys/fs/cgroup/io.cost.qos"
	costsOn   = "8:0 enable=1 ctrl=auto rpct=0.00 rlat=5000 wpct=0.00 wlat=5000 min=1.00 max=10000.00\n"
)

var prompt = diskRates{requests: 900, mebibytes: 50, milliseconds: 2, inFlight: 2}

func describe(r health.Result) string {
	return string(r.Status) + " " + string(r.Reason) + " " + r.Message + " | " + r.Remedy
}

func expect(t *testing.T, got health.Result, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(describe(got)) {
		t.Errorf("%s is %s\nwant %s", got.ID, describe(got), pattern)
	}
}

func TestWhatADaemonWaitsFor(t *testing.T) {
	const starved, hung, fine = "^fail KubeletStarved .*will not help$", "^fail KubeletHung .*systemctl restart kubelet", "^pass"
	for name, c := range map[string]struct {
		scene
		kubelet, daemons, disks string
	}{
		"idle": {scene{threads: "SSS"}, fine, fine, "^pass .*sda .under the kubelet. is idle"},
		"a quota, with answers that still come": {
			scene{threads: "SRR", cpu: 0.01, files: quota}, fine,
			`^fail CPUThrottled the kubelet .pid 7. waits for a CPU 100% .* 0.01 CPUs in ` + unit + "cpu.max .*set-property kubelet.service CPUQuota=`", fine,
		},
		"a quota, and silence": {scene{threads: "SRR", cpu: 0.01, answer: silence, files: quota}, starved, "^fail CPUThrottled", fine},
		"a quota on v1": {scene{threads: "RRS", answer: silence, files: files{
			"/proc/7/cgroup": inV1, "/sys/fs/cgroup/cpu/system.slice/kubelet.service/cpu.cfs_quota_us": "-1\n", "/sys/fs/cgroup/cpu/system.slice/cpu.cfs_quota_us": "5000\n",
			"/sys/fs/cgroup/cpu/system.slice/cpu.cfs_period_us": "100000\n", "/sys/fs/cgroup/cpu/system.slice/cpu.stat": "nr_throttled {9}\n",
		}}, starved, "0.05 CPUs in /sys/fs/cgroup/cpu/system.slice/cpu.cfs_quota_us", fine},
		"a neighbour spends the slice's quota, seen from a pod's cgroup namespace": {scene{threads: "RRS", podCPU: 0.2, files: files{
			"/proc/7/cgroup": "0::/../../../kubelet.service\n", "/proc/9/cgroup": "0::/../../../system.slice/backup.service\n", unit + "cgroup.procs": "7\n",
			slice + "cpu.max": "20000 100000\n", slice + "cpu.stat": "nr_throttled {10}\n",
		}}, fine, "^fail CPUThrottled .*" + slice + "cpu.max; the program miner in backup.service takes the most CPU", fine},
		"a pod outside the quota is not named":  {scene{threads: "RRS", podCPU: 4, files: quota}, fine, `cpu.max \|`, fine},
		"a quota that is never met":             {scene{threads: "RSS", cpu: 0.9, files: files{unit + "cpu.max": "200000 100000\n", unit + "cpu.stat": "nr_throttled 7\n"}}, fine, fine, fine},
		"a pod throttled by its own limit":      {scene{threads: "SSS", files: files{"/proc/pressure/cpu": "some avg10=99.00 total={990000}\n"}}, fine, fine, fine},
		"a full run queue, with prompt answers": {scene{threads: "RRS", cpu: 0.1, podCPU: 8}, fine, fine, fine},
		"a full run queue, with slow ones": {
			scene{threads: "RRS", cpu: 0.01, podCPU: 8, answer: 2 * time.Second}, fine, "^fail CPUContended .*2 seconds.*the pod shop/miner takes the most CPU", fine,
		},
		"a low weight": {scene{threads: "RRS", answer: silence, files: files{slice + "cpu.weight": "1\n"}}, starved, "^fail CPUContended .*weight of only 1.*CPUWeight=100", fine},
		"stolen time": {
			scene{threads: "RRS", answer: silence, files: files{"/proc/stat": "cpu  {30} 0 {10} {5} 0 0 0 {160} 0 0\n"}}, starved, "^fail CPUStolen .*steals 80%", fine,
		},
		"memory.high": {scene{threads: "SDS", answer: silence, files: files{
			unit + "memory.high": "67108864\n", unit + "memory.max": "max\n", unit + "memory.events": "low 0\nhigh {40}\nmax 0\n",
			unit + "memory.pressure": "some avg10=90.00 avg60=1.00 avg300=1.00 total={900000}\nfull avg10=0.00 total=0\n",
		}}, starved, "^fail MemoryThrottled .*64 MiB in " + unit + "memory.high;.*MemoryHigh=infinity", fine},
		"memory.high without PSI": {
			scene{threads: "SDS", files: files{unit + "memory.high": "67108864\n", unit + "memory.events": "high {40}\n"}}, fine, "^fail MemoryThrottled", fine,
		},
		"page cache that fills a limit": {scene{threads: "SSS", files: files{unit + "memory.max": "67108864\n", unit + "memory.events": "max {40}\n"}}, fine, fine, fine},
		"thrashing at a limit on v1": {scene{threads: "SDS", faults: 300, files: files{
			"/proc/7/cgroup": inV1, "/sys/fs/cgroup/memory/system.slice/memory.limit_in_bytes": "67108864\n", "/sys/fs/cgroup/memory/system.slice/memory.failcnt": "{900}\n",
		}}, fine, "^fail MemoryThrottled .*memory.limit_in_bytes", fine},
		"reclaim on the whole host": {
			scene{threads: "SDS", faults: 300, disk: saturated, files: files{"/proc/meminfo": "MemTotal: 8388608 kB\nMemFree: 1024 kB\nMemAvailable: 51200 kB\n"}},
			fine, "^fail MemoryReclaim .*host has 50 MiB available.*shop/miner has the most memory, 1 GiB", fine,
		},
		"io.max":                        {scene{threads: "SDS", files: writeCap}, fine, "^fail DiskThrottled .*sda .*120 writes a second by " + unit + "io.max", "^warn DiskThrottled"},
		"io.max, while no daemon waits": {scene{threads: "SSS", files: writeCap}, fine, fine, "^warn DiskThrottled .*IOWriteIOPSMax="},
		"a tight limit that one request outlasts": {scene{threads: "SDS", files: files{
			"/proc/7/cgroup": inV1, "/sys/fs/cgroup/blkio/system.slice/kubelet.service/blkio.throttle.write_bps_device": "8:0 10240\n",
		}}, fine, "^fail DiskThrottled .*10 KiB of writes.*echo '8:0 0' >", fine},
		"a saturated disk":                     {scene{threads: "SDS", disk: saturated, podIO: 1e8}, fine, "^fail DiskSaturated .*takes 140 ms.*shop/miner does the most I/O", fine},
		"a saturated disk, and nobody waits":   {scene{threads: "SSS", disk: saturated}, fine, fine, "^pass .*140 ms"},
		"a volume whose burst credit is spent": {scene{threads: "SDS", disk: diskRates{100, 2, 900, 90}}, fine, "^fail DiskThrottled .*below this host.*burst credit", "^warn DiskThrottled"},
		"pods that outweigh the daemons": {
			scene{threads: "RRS", answer: silence, files: files{
				"/proc/7/cgroup": inV1, "/sys/fs/cgroup/cpu/system.slice/cpu.shares": "1024\n", "/sys/fs/cgroup/cpu/kubepods/cpu.shares": "32768\n",
			}}, starved, "^fail CPUContended .*weight of 1024, where kubepods has 32768.*set-property system.slice CPUWeight=3200`", fine,
		},
		"a count of stolen time that runs backwards": {
			scene{threads: "RRS", answer: silence, files: files{"/proc/stat": "cpu  {90} 0 {10} 0 0 0 0 {-50000} 0 0\n"}}, starved, "^fail CPUContended", fine,
		},
		"a limit that the kubelet enforces": {scene{threads: "SDS", faults: 300, files: files{
			"/proc/7/cmdline":    "kubelet\x00--enforce-node-allocatable=pods,system-reserved\x00--system-reserved-cgroup=/system\x00",
			slice + "memory.max": "67108864\n", slice + "memory.events": "max {40}\n",
		}}, fine, "^fail MemoryThrottled .*MemoryMax=infinity` for now, and raise the kubelet's systemReserved", fine},
		"a pod that thrashes at its own limit, and saturates the disk": {scene{threads: "SDS", disk: saturated, podIO: 1e8, files: files{
			"/proc/9/stat": "9 (miner) D 1 0 0 0 0 0 0 0 {800} 0 0 0 0 0 20 0 1 0 100 0 9\n", podGroup + "/memory.max": "33554432\n", podGroup + "/memory.events": "max 9000\n",
		}}, fine, `^fail DiskSaturated .*memory limit of 32 MiB \| raise the memory limit of the pod shop/miner`, fine},
		"a pod's slow volume": {scene{threads: "SDS", answer: silence, disk: prompt, files: files{
			"/proc/1/mountinfo":  "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 8:16 / /var/lib/kubelet/pods/" + podUID + "/volumes/kubernetes.io~csi/pv-7/mount rw - ext4 /dev/sdb rw\n",
			"/sys/block/sdb/dev": "8:16\n", "/sys/block/sdb/stat": "{100} 0 {2000} {40000} 0 0 0 0 40 {1000} 0\n",
		}}, starved, "^fail DiskSaturated .*sdb .under the volume pv-7. is saturated: it takes 400 ms", fine},
		"a neighbour's io.latency": {
			scene{threads: "SDS", answer: silence, disk: prompt, files: heldBack(files{protected: "8:0 target=1000\n"})},
			starved, "^fail DiskThrottled .*" + protected + " puts others first.*set-property kubepods.slice IODeviceLatencyTargetSec=`", fine,
		},
		"an io.latency that is looser than the daemon's": {
			scene{threads: "SDS", answer: silence, disk: prompt, files: heldBack(files{protected: "8:0 target=9000\n", slice + "io.latency": "8:0 target=1000\n"})}, hung, fine, fine,
		},
		"io.cost": {
			scene{threads: "SDS", answer: silence, disk: prompt, files: heldBack(files{costs: costsOn})}, starved, "^fail DiskThrottled .*echo '8:0 enable=0' > " + costs, fine,
		},
		"io.cost, and a daemon that is just busy": {
			scene{threads: "SDS", answer: 2 * time.Second, disk: prompt, files: heldBack(files{costs: costsOn, slice + "io.stat": "8:0 rios={450} wios=0\n"})}, fine, fine, fine,
		},
		"io.cost, and a dead file server": {
			scene{threads: "SDS", answer: silence, disk: prompt, files: heldBack(files{costs: costsOn, slice + "io.stat": "8:0 rios=7 wios=7\n"})}, hung, fine, fine,
		},
		"a deadlock":                             {scene{threads: "SSS", answer: silence}, hung, fine, fine},
		"a deadlock under a quota that is met":   {scene{threads: "SSS", answer: silence, files: quota}, hung, fine, fine},
		"a spin":                                 {scene{threads: "RRS", cpu: 2, answer: silence}, hung, fine, fine},
		"a signal, under a quota":                {scene{threads: "TTR", answer: silence, files: quota}, hung, fine, fine},
		"a dead file server, and a healthy disk": {scene{threads: "SDD", answer: silence, disk: diskRates{50, 1, 2, 0}}, hung, fine, fine},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h, env := c.build(t, false)
				c.play(t, h)
				got := runner.All(t.Context(), env.Bind(c.scene.kubelet, starvation.Daemons, starvation.Disks))
				for i, pattern := range []string{c.kubelet, c.daemons, c.disks} {
					expect(t, got[i], pattern)
				}
				if c.kubelet == starved && (got[0].CausedBy != starvation.DaemonsID || got[0].Type.Repair != health.NoRepair) {
					t.Errorf("a starved kubelet is caused by %q, and calls for the repair %s", got[0].CausedBy, got[0].Type.Repair)
				}
				time.Sleep(time.Second)
			})
		})
	}
}

func TestAnAgentSeesStarvationComeAndGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := scene{threads: "SRR"}
		h, env := now.build(t, true)
		kubelet, daemons := nodetest.Start(t, env, now.kubelet), nodetest.Start(t, env, starvation.Daemons)
		expect(t, daemons(), "^pass")
		time.Sleep(16 * time.Second)
		began := time.Now()
		if expect(t, daemons(), "^pass"); time.Since(began) > 0 {
			t.Error("the threads were watched with no reason to")
		}

		now.files = quota
		h.Write(quota)
		burst := now.play(t, h)
		time.AfterFunc(3*time.Second, func() {
			burst()
			h.Write(files{"/proc/7/task/101/stat": stat(101, "kubelet", "S", 0, 0, 0), "/proc/7/task/102/stat": stat(102, "kubelet", "S", 0, 0, 0)})
		})
		expect(t, daemons(), "^pass")

		h.Write(files{"/proc/7/task/101/stat": stat(101, "kubelet", "R", 0, 0, 0)})
		stop := now.play(t, h)
		time.Sleep(16 * time.Second)
		expect(t, daemons(), "^fail CPUThrottled")

		stop()
		h.Write(files{"/proc/7/task/101/stat": stat(101, "kubelet", "S", 0, 0, 0)})
		now.answer = silence
		expect(t, kubelet(), "^fail KubeletStarved")
		expect(t, daemons(), "^pass")
		time.Sleep(30 * time.Second)
		expect(t, kubelet(), "^fail KubeletHung")
	})
}

func TestOnABusyHostASilenceMustLastToBeAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy := scene{threads: "RSS", cpu: 0.6, answer: silence}
		h, env := busy.build(t, true)
		busy.play(t, h)
		kubelet := nodetest.Start(t, env, busy.kubelet)
		for range 2 {
			expect(t, kubelet(), "^unknown HostTooBusy")
			time.Sleep(30 * time.Second)
			expect(t, kubelet(), "^fail KubeletHung")
			busy.answer = 0
			expect(t, kubelet(), "^pass")
			busy.answer = silence
		}
	})
}

func TestADiskThatStopsIsNoStarvation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dead := scene{threads: "SDS", answer: silence, disk: diskRates{inFlight: 4}}
		_, env := dead.build(t, true)
		kubelet := nodetest.Start(t, env, dead.kubelet)
		expect(t, kubelet(), "^fail KubeletStarved .*none of its 4 requests")
		time.Sleep(30 * time.Second)
		expect(t, kubelet(), "^fail KubeletHung .*sda .* has finished none of its 4 requests.*check that disk.*will not help")
	})
}

func TestEtcdNeedsAFasterDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scene{threads: "SSS", disk: diskRates{900, 30, 40, 36}, files: hosttest.Process(20, time.Hour, "etcd", "--data-dir", "/var/lib/etcd")}
		h, env := s.build(t, false)
		s.play(t, h)
		nodetest.Expect(t, env, starvation.Disks, health.Warn, "(under the kubelet and etcd) is too slow for etcd, which needs 10 ms or less: it takes 40 ms")
	})
	for rates, says := range map[diskRates]string{{15, 0.1, 60, 1}: "is too slow for etcd", {100, 1, 60, 6}: "burst credit"} {
		synctest.Test(t, func(t *testing.T) {
			s := scene{threads: "SSS", disk: rates, files: hosttest.Process(20, time.Hour, "etcd", "--data-dir", "/var/lib/etcd")}
			h, env := s.build(t, false)
			s.play(t, h)
			nodetest.Expect(t, env, starvation.Disks, health.Warn, says)
		})
	}
}

// BenchmarkIdle is one run of both checks in an agent whose daemon keeps up.
func BenchmarkIdle(b *testing.B) {
	s := scene{threads: "SSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSS"}
	_, env := s.build(b, true)
	checks := env.Bind(s.kubelet, starvation.Daemons, starvation.Disks)[1:]
	run := func() {
		for _, check := range checks {
			check.Run(b.Context())
		}
	}
	for run(); b.Loop(); {
		run()
	}
}
