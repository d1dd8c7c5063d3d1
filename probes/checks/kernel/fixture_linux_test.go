package kernel

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
	"nodevet/probes/runner"
)

const (
	podUID      = "0f3c2a9e-5b1d-4c7a-9e21-6d8f0a4b7c35"
	otherPodUID = "7a1b2c3d-4e5f-4a6b-8c7d-9e0f1a2b3c4d"
	containerID = "3f9a1c0e5b7d42a8b6c4e2f0a1d3c5e7f9b8a6d4c2e0f1a3b5c7d9e8f6a4b2c0"
	podCgroup   = "/kubepods/burstable/pod" + podUID
	// started is the uptime of a fixture's first record.
	started = time.Hour
)

// node has its root on sda1, the runtime on an LVM volume over nvme0n1, a pod's volume on sdb, and sdc at /backup.
var nodeFiles = hosttest.Files{
	"/proc/sys/kernel/random/boot_id": "first\n",
	"/proc/1/mountinfo": `20 1 8:1 / / rw - ext4 /dev/sda1 rw
21 20 253:0 / /var/lib/containerd rw - xfs /dev/mapper/vg-images rw
22 20 8:16 / /var/lib/kubelet/plugins/kubernetes.io/csi/ebs/1a2b/globalmount rw - ext4 /dev/sdb rw
23 20 8:16 / /var/lib/kubelet/pods/` + podUID + `/volumes/kubernetes.io~csi/data/mount rw - ext4 /dev/sdb rw
24 20 0:45 / /backup rw - btrfs /dev/sdc rw
25 20 0:51 / /var/lib/kubelet/pods/` + podUID + `/volumes/kubernetes.io~nfs/media rw - nfs4 10.0.0.9:/media rw
`,
	"/sys/block/nvme0n1/size": "", "/sys/class/block/nvme0n1/holders/dm-0": "",
	"/sys/class/block/dm-0/dev": "253:0\n", "/sys/class/block/dm-0/dm/name": "vg-images\n",
	"/var/lib/kubelet/config.yaml": "", "/var/lib/containerd/meta.db": "",
	"/var/log/pods/shop_cart-7d9f_" + podUID + "/app/0.log":          "",
	"/var/log/pods/shop_cart-7d9f_" + podUID + "/proxy/0.log":        "",
	"/var/log/pods/shop_web-1_" + otherPodUID + "/web/0.log":         "",
	"/var/log/containers/cart-7d9f_shop_app-" + containerID + ".log": "",
}

func blockedTask(pid int, name, cgroup string, switches int) hosttest.Files {
	dir := fmt.Sprintf("/proc/%d/", pid)
	return hosttest.Files{
		dir + "status": fmt.Sprintf("Name:\t%s\nState:\tD (disk sleep)\nvoluntary_ctxt_switches:\t%d\n", name, switches),
		dir + "cgroup": "0::" + cgroup + "\n", dir + "wchan": "folio_wait_bit_common",
	}
}

// kmsg spells records as the device does, a gap apart.
func kmsg(first int, gap time.Duration, texts ...string) string {
	var log strings.Builder
	for i, text := range texts {
		text = strings.NewReplacer("\n", `\x0a`, "\t", `\x09`).Replace(text)
		fmt.Fprintf(&log, "6,%d,%d,-;%s\n", first+i, (started + time.Duration(first+i)*gap).Microseconds(), text)
	}
	return log.String()
}

// checks is the checks on a fixture host.
type checks struct {
	*hosttest.Fixture
	tb  testing.TB
	all []health.Check
}

func newChecks(tb testing.TB, h *hosttest.Fixture, continuous bool) checks {
	return checks{Fixture: h, tb: tb, all: envOf(tb, h, continuous).Bind(Log, Tasks, Faults, Filesystems, Disks, Hardware, GPU, Tables, Cards)}
}

func envOf(tb testing.TB, h *hosttest.Fixture, continuous bool) *node.Env {
	tb.Helper()
	profile := distro.Profile{Kubelet: distro.Kubelet{RootDir: "/var/lib/kubelet"}, Runtime: distro.Runtime{ImageDirs: []string{"/var/lib/containerd"}}}
	return nodetest.OpenAs(tb, h.Host, profile, node.Options{Continuous: continuous})
}

// checkOnce is `nodevet check` on the node, with a saved log.
func checkOnce(tb testing.TB, log string, files ...hosttest.Files) checks {
	return newChecks(tb, hosttest.New(tb, slices.Concat([]hosttest.Files{nodeFiles, {"/dev/kmsg": log}}, files)...), false)
}

func (c checks) past() []health.Occurrence { return c.all[0].Source.Past(c.tb.Context()) }

// problems lists the checks that do not pass, as "id status reason".
func (c checks) problems() string {
	var found []string
	for _, result := range runner.All(c.tb.Context(), c.all) {
		if result.Status.IsProblem() {
			found = append(found, fmt.Sprint(result.ID, " ", result.Status, " ", result.Reason))
		}
	}
	return strings.Join(found, ", ")
}

func (c checks) expect(want string) {
	c.tb.Helper()
	if got := c.problems(); got != want {
		c.tb.Errorf("the problems are %q, want %q", got, want)
	}
}

// tally spells occurrences as "Reason subject xCount", in the order of the alphabet.
func tally(occurrences []health.Occurrence) string {
	var merged []health.Occurrence
	for _, o := range occurrences {
		merged = health.Tally(merged, o)
	}
	var lines []string
	for _, o := range merged {
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s %s x%d", o.Reason, o.Subject, o.Count), " x1"))
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

// agent follows a saved log that grows. It runs in a bubble, whose clock moves only when it is told to.
type agent struct {
	checks
	stop    func()
	log     string
	written int

	mu          sync.Mutex
	occurrences []health.Occurrence
	checkpoint  string
}

func withAgent(t *testing.T, files hosttest.Files, test func(*testing.T, *agent)) {
	synctest.Test(t, func(t *testing.T) {
		a := &agent{stop: func() {}}
		a.Fixture, a.tb = hosttest.New(t, nodeFiles, hosttest.Files{"/dev/kmsg": ""}, files), t
		a.restart()
		test(t, a)
		a.stop()
	})
}

func (a *agent) restart() {
	a.stop()
	a.checks = newChecks(a.tb, a.Fixture, true)
	ctx, cancel := context.WithCancel(a.tb.Context())
	var following sync.WaitGroup
	following.Go(func() {
		a.all[0].Source.Follow(ctx, a.checkpoint, func(batch health.Batch) {
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.occurrences, a.checkpoint = append(a.occurrences, batch.Occurrences...), batch.Checkpoint; len(a.checkpoint) > health.MaxCheckpoint {
				a.tb.Errorf("the checkpoint has %d bytes", len(a.checkpoint))
			}
		})
	})
	a.stop = func() { cancel(); following.Wait() }
	a.wait(3 * time.Second)
}

func (a *agent) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (a *agent) logs(texts ...string) {
	a.log, a.written = a.log+kmsg(a.written, time.Millisecond, texts...), a.written+len(texts)
	a.Write(hosttest.Files{"/dev/kmsg": a.log})
	a.wait(3 * time.Second)
}

func (a *agent) expectCounted(want string) {
	a.tb.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if got := tally(a.occurrences); got != want {
		a.tb.Errorf("counted %q, want %q", got, want)
	}
}
