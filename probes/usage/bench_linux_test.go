package usage

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"syscall"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
)

// peakLiveHeap returns the most memory that work held at once, found by collecting garbage again and again while it runs.
func peakLiveHeap(work func()) (peak uint64) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	live := func() uint64 { runtime.GC(); metrics.Read(sample); return sample[0].Value.Uint64() }
	live() // Pools are emptied by a second collection.
	before, done := live(), make(chan struct{})
	go func() { work(); close(done) }()
	for {
		select {
		case <-done:
			return peak
		case <-time.After(20 * time.Millisecond):
			peak = max(peak, max(live(), before)-before)
		}
	}
}

// cpuTime is what this process has used so far. Unlike the clock, it leaves out the machine's other work.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	hosttest.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchmarkScan returns the CPU time of one scan.
func benchmarkScan(b *testing.B, n node, id health.ID, atLeast int) time.Duration {
	b.Helper()
	scan := func() {
		if got := n.scan(id, shortOf(1, "/var/lib/kubelet"), 2*scanEntries).Consumers[0]; got.Amount < int64(atLeast) {
			b.Errorf("found %+v, want %d", got, atLeast)
		}
	}
	peak := peakLiveHeap(scan)
	before := cpuTime(b)
	for b.Loop() {
		scan()
	}
	b.ReportMetric(float64(peak)/1024, "peak-KiB")
	each := (cpuTime(b) - before) / time.Duration(b.N)
	b.ReportMetric(each.Seconds(), "cpu-s")
	return each
}

func BenchmarkFiles(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			n := newNode(b)
			// One directory for all of them is the worst case for a scan's memory.
			dir := n.Prepare(webScratch + "/file")
			for i := range count {
				hosttest.Must(b, os.WriteFile(fmt.Sprint(dir, i), nil, 0o600))
			}
			each, du := benchmarkScan(b, n, health.NodeFSInodesFree, count), exec.Command("du", "-sx", n.Root)
			hosttest.Must(b, du.Run())
			b.ReportMetric(float64(each)/float64(du.ProcessState.UserTime()+du.ProcessState.SystemTime()), "x-du")
		})
	}
}

// BenchmarkTasks has one thread in each process, which is the dearest way to have so many tasks. Its /proc is a fixture.
func BenchmarkTasks(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			n := newNode(b)
			for pid := range count {
				n.Write(process(pid+2, 1, "worker", "S", 1, webCgroup))
			}
			benchmarkScan(b, n, health.PIDAvailable, count)
		})
	}
}
