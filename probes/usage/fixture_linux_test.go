package usage

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"nodevet/probes/cri"
	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
	"nodevet/probes/runner"
)

const (
	mib      = 1 << 20
	webUID   = "0b1c2d3e-0000-4000-8000-00000000000a"
	batchUID = "0b1c2d3e-0000-4000-8000-00000000000b"
	webID    = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

	webLogs    = "/var/log/pods/shop_web_" + webUID
	batchLogs  = "/var/log/pods/jobs_batch_" + batchUID
	webScratch = "/var/lib/kubelet/pods/" + webUID + "/volumes/kubernetes.io~empty-dir/scratch"
	webCgroup  = "/kubepods/burstable/pod" + webUID + "/" + webID
	socket     = "/run/containerd/containerd.sock"
)

// node is a fixture host with two pods, on which neither the kubelet nor the runtime runs.
type node struct {
	*hosttest.Fixture
	finder *Finder
	// number is the real device of the fixture's files, as the mount table spells it.
	number string
}

func newNode(tb testing.TB, sets ...hosttest.Files) node {
	tb.Helper()
	n := node{Fixture: hosttest.New(tb, sets...)}
	var stat unix.Stat_t
	hosttest.Must(tb, unix.Stat(n.Root, &stat))
	n.number = fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))
	n.mount()
	n.Write(hosttest.Files{webLogs + "/main/0.log": "", batchLogs + "/main/0.log": "", "/var/lib/containerd/meta.db": ""})
	profile, _, err := distro.Choose("generic", n.Host)
	hosttest.Must(tb, err)
	finder, err := kubelet.NewFinder(n.Host, profile, "", "")
	hosttest.Must(tb, err)
	runtime, err := cri.NewClient(n.Host, profile.Runtime, finder, "")
	hosttest.Must(tb, err)
	n.finder = NewFinder(n.Host, finder, runtime, true)
	return n
}

func (n node) mount(more ...string) {
	root := "1 0 " + n.number + " / / rw - ext4 /dev/sda1 rw"
	n.Write(hosttest.Files{"/proc/1/mountinfo": strings.Join(append([]string{root}, more...), "\n")})
}

// fill gives a file real blocks.
func (n node) fill(tb testing.TB, name string, mebibytes int) {
	tb.Helper()
	file, err := os.Create(n.Prepare(name))
	hosttest.Must(tb, err)
	hosttest.Must(tb, unix.Fallocate(int(file.Fd()), 0, 0, int64(mebibytes)*mib))
	hosttest.Must(tb, file.Close())
}

func process(pid, parent int, name, state string, threads int, cgroup string) hosttest.Files {
	dir := fmt.Sprintf("/proc/%d/", pid)
	return hosttest.Files{
		dir + "stat":   fmt.Sprintf("%d (%s) %s %d%s %d 0 0 0\n", pid, name, state, parent, strings.Repeat(" 0", 15), threads),
		dir + "cgroup": "0::" + cgroup + "\n",
	}
}

func shortOf(used int64, path string) health.Facts {
	return health.Facts{Signal: &health.Signal{Capacity: used + 1, Available: 1}, Path: path}
}

// check runs a failing check once, as `nodevet check` does.
func (n node) check(id health.ID, area health.Area, facts health.Facts) health.Result {
	failing := health.Check{ID: id, Area: area, Run: func(context.Context) health.Result {
		return health.Failed(health.ReasonBelowEvictionThreshold, "short").WithFacts(facts)
	}}
	return runner.All(context.Background(), []health.Check{n.finder.Naming(failing)})[0]
}

// scan runs one search with no limit of time, which a busy machine could reach.
func (n node) scan(id health.ID, facts health.Facts, entries int) *health.Usage {
	budget := host.Budget{Entries: entries, Deadline: time.Now().Add(time.Hour)}
	return n.finder.scan(searches()[id], facts, budget, func(*health.Usage) {})
}

// disk scans for space, and leaves out the reserved blocks, which are those of this machine's own disk.
func (n node) disk(used int64) health.Result {
	usage := n.scan(health.NodeFSAvailable, shortOf(used, "/var/lib/kubelet"), scanEntries)
	if i := indexOf(usage.Consumers, owner{kind: health.ConsumerReserved}); i >= 0 {
		usage.Consumers = append(usage.Consumers[:i], usage.Consumers[i+1:]...)
	}
	return health.Render(describe(health.Failed(health.ReasonBelowEvictionThreshold, "short"), health.Disk, usage))
}
