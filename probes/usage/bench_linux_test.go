package usage

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"nodevet/probes"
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
		case <-time.After(5 * time.Millisecond):
			peak = max(peak, max(live(), before)-before)
		}
	}
}

func benchmarkScan(b *testing.B, n node, id probes.ID, atLeast int) {
	b.Helper()
	scan := func() {
		if got := n.scan(id, shortOf(1, "/var/lib/kubelet"), 2*scanEntries).Consumers[0]; got.Amount < int64(atLeast) {
			b.Errorf("found %+v, want %d", got, atLeast)
		}
	}
	peak := peakLiveHeap(scan)
	for b.Loop() {
		scan()
	}
	b.ReportMetric(float64(peak)/1024, "peak-KiB")
}

func BenchmarkFiles(b *testing.B) {
	for _, count := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			n := newNode(b)
			// One directory for all of them is the worst case for a scan's memory.
			dir := n.Prepare(webScratch + "/file")
			for i := range count {
				must(b, os.WriteFile(fmt.Sprint(dir, i), nil, 0o600))
			}
			benchmarkScan(b, n, probes.NodeFSInodesFree, count)
			start := time.Now()
			must(b, exec.Command("du", "-sx", n.Root).Run())
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/time.Since(start).Seconds(), "x-du")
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
			benchmarkScan(b, n, probes.PIDAvailable, count)
		})
	}
}
