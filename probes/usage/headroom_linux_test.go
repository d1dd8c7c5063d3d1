package usage

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
)

// memoryInUse is a node with 1000 MiB, of which pods may take 800.
func memoryInUse(all, pods int) hosttest.Files {
	const dir = "/sys/fs/cgroup/memory/"
	return hosttest.Files{
		"/proc/meminfo":                        "MemTotal: 1024000 kB\n",
		dir + "memory.stat":                    "total_inactive_file 0\n",
		dir + "memory.usage_in_bytes":          strconv.Itoa(all * mib),
		dir + "kubepods/memory.stat":           "total_inactive_file 0\n",
		dir + "kubepods/memory.usage_in_bytes": strconv.Itoa(pods * mib),
		dir + "kubepods/memory.limit_in_bytes": strconv.Itoa(800 * mib),
	}
}

func TestAScanMayFillAQuarterOfTheHeadroom(t *testing.T) {
	settings := kubelet.Settings{
		Hard: kubelet.Thresholds{health.MemoryAvailable: {Amount: kubelet.Amount{Quantity: 100 * mib}}},
		Soft: kubelet.Thresholds{health.MemoryAvailable: {Amount: kubelet.Amount{Quantity: 250 * mib}}},
	}
	for _, c := range []struct {
		name string
		host hosttest.Files
		want int64
	}{
		{"the soft threshold and the margin are kept", memoryInUse(300, 0), (1000 - 300 - 250 - 50) * mib / 4},
		{"the pods' share is tighter", memoryInUse(640, 620), (800 - 620 - 100 - 40) * mib / 4},
		{"none to spare", memoryInUse(900, 0), leastCache},
		{"unreadable", nil, blindCache},
	} {
		if got := newNode(t, c.host).finder.cacheLimit(settings); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestWithNoMemoryToSpareFilesAreCountedButNotWeighed(t *testing.T) {
	n := newNode(t, memoryInUse(950, 0), manyFiles(webScratch, 3000))
	n.fill(t, batchLogs+"/main/0.log", 1)
	facts := shortOf(4000, "/var/lib/kubelet")
	space := n.check(health.NodeFSAvailable, health.Disk, facts).Facts.Usage
	if space.Incomplete != outOfMemory || indexOf(space.Consumers, owner{health.ConsumerPod, "jobs/batch"}) < 0 {
		t.Errorf("got %+v", space)
	}
	if got := n.check(health.NodeFSInodesFree, health.Disk, facts).Facts.Usage; got.Consumers[0].Parts[0].Amount != 3004 {
		t.Errorf("got %+v", got)
	}
}

func TestHardLinksAreNotCountedByName(t *testing.T) {
	n := newNode(t, memoryInUse(950, 0), hosttest.Files{webScratch + "/file": ""})
	for i := range 200 {
		hosttest.Must(t, os.Link(n.Prepare(webScratch+"/file"), n.Prepare(fmt.Sprint(webScratch, "/link", i))))
	}
	if got := n.check(health.NodeFSInodesFree, health.Disk, shortOf(20, "/var/lib/kubelet")).Facts.Usage; got.Consumers[0].Amount > 100 {
		t.Errorf("got %+v", got)
	}
}
