package pressure

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

const mib = 1 << 20

func checkOn(t *testing.T, h *hosttest.Fixture, id health.ID, version, flags string) health.Check {
	t.Helper()
	h.Write(hosttest.Process(7, time.Hour, strings.Fields("kubelet --root-dir=/var/lib/kubelet "+flags)...))
	profile := distro.Profile{Runtime: distro.Runtime{ImageDirs: []string{"/images"}}}
	// In the agent a check does not wait for the names of the consumers.
	all := nodetest.OpenAs(t, h.Host, profile, node.Options{KubeletVersion: version, Continuous: true}).
		Bind(Memory, PodMemory, NodeFS, NodeFSInodes, ImageFS, ImageFSInodes, PIDs)
	return all[slices.IndexFunc(all, func(c health.Check) bool { return c.ID == id })]
}

func inMiB(n int) string { return fmt.Sprintln(n * mib) }

func TestMemoryIsMeasuredAsTheKubeletMeasuresIt(t *testing.T) {
	meminfo := hosttest.Files{"/proc/meminfo": "MemTotal: 1024000 kB\nMemFree: 102400 kB\nMemAvailable: 1 kB\n"}
	v1 := hosttest.Files{
		"/sys/fs/cgroup/memory/memory.usage_in_bytes":          inMiB(700),
		"/sys/fs/cgroup/memory/memory.stat":                    "inactive_file 1\ntotal_inactive_file " + inMiB(200),
		"/sys/fs/cgroup/memory/kubepods/memory.usage_in_bytes": inMiB(300),
		"/sys/fs/cgroup/memory/kubepods/memory.limit_in_bytes": inMiB(800),
		"/sys/fs/cgroup/memory/kubepods/memory.stat":           "total_inactive_file " + inMiB(50),
	}
	v2 := hosttest.Files{
		"/sys/fs/cgroup/cgroup.controllers":            "memory",
		"/sys/fs/cgroup/memory.stat":                   "anon_thp 9\nanon " + inMiB(400) + "file " + inMiB(350) + "inactive_file " + inMiB(150),
		"/sys/fs/cgroup/kubepods.slice/memory.current": inMiB(300),
		"/sys/fs/cgroup/kubepods.slice/memory.max":     "max\n",
		"/sys/fs/cgroup/kubepods.slice/memory.stat":    "inactive_file " + inMiB(100),
	}
	for _, c := range []struct {
		name                string
		files               hosttest.Files
		id                  health.ID
		version             string
		available, capacity int64
	}{
		{"v1", v1, health.MemoryAvailable, "", 500, 1000},
		{"v1 pods", v1, health.AllocatableMemoryAvailable, "", 550, 800},
		{"v2", v2, health.MemoryAvailable, "1.28.1", 400, 1000},
		{"v2 through 1.28.0", v2, health.MemoryAvailable, "1.28.0", 250, 1000},
		{"v2 pods with no limit", v2, health.AllocatableMemoryAvailable, "", 700, 900},
	} {
		got := checkOn(t, hosttest.New(t, meminfo, c.files), c.id, c.version, "--kube-reserved=memory=100Mi").Run(t.Context())
		if s := got.Facts.Signal; s == nil || s.Available != c.available*mib || s.Capacity != c.capacity*mib {
			t.Errorf("%s: got %+v, %+v", c.name, got, s)
		}
	}
	if got := checkOn(t, hosttest.New(t, meminfo), health.MemoryAvailable, "", "").Run(t.Context()); got.Status != health.Unknown {
		t.Errorf("with no cgroup: %+v", got)
	}
}

func freePIDs(free int) hosttest.Files {
	return hosttest.Files{
		"/proc/loadavg":                fmt.Sprintf("0.1 0.1 0.1 2/%d 77\n", 1000-free),
		"/proc/sys/kernel/pid_max":     "32768\n",
		"/proc/sys/kernel/threads-max": "1000\n",
	}
}

func TestASignalIsHeldToTheLimitThatCounts(t *testing.T) {
	const hard = "--eviction-hard=pid.available<100"
	for _, c := range []struct {
		flags     string
		free      int
		status    health.Status
		threshold int64
		says      string
	}{
		{hard, 200, health.Pass, 100, "200 of 1000 PIDs free (kernel.threads-max)"},
		{hard, 100, health.Warn, 100, "only 0 above"},
		{hard, 99, health.Fail, 100, "below the kubelet's threshold of 100 (from the --eviction-hard flag)"},
		{hard + " --eviction-soft=pid.available<25%", 249, health.Fail, 250, "soft threshold of 25% (250, from the --eviction-soft flag)"},
		{"", 49, health.Fail, 0, "neither taint nor evict"},
		{"", 900, health.Pass, 0, "neither taint nor evict"},
		{"--config=/missing", 900, health.Unknown, 0, "cannot read the kubelet's thresholds"},
		{"--config=/missing", 1, health.Fail, 0, "1 of 1000"},
	} {
		got := checkOn(t, hosttest.New(t, freePIDs(c.free)), health.PIDAvailable, "", c.flags).Run(t.Context())
		if got.Status != c.status || got.Facts.Threshold != c.threshold || !strings.Contains(got.Message, c.says) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestATrippedSignalMustWinBackTheMinimumReclaim(t *testing.T) {
	h := hosttest.New(t)
	probe := checkOn(t, h, health.PIDAvailable, "", "--eviction-hard=pid.available<100 --eviction-minimum-reclaim=pid.available=300")
	for _, step := range []struct {
		free int
		want health.Reason
	}{{300, "OK"}, {90, health.ReasonBelowEvictionThreshold}, {300, health.ReasonBelowMinimumReclaim}, {400, "OK"}, {300, "OK"}} {
		h.Write(freePIDs(step.free))
		if got := probe.Run(t.Context()); got.Reason != step.want {
			t.Errorf("at %d: got %+v", step.free, got)
		}
	}
}

func TestAMinimumReclaimOutlastsTheAgent(t *testing.T) {
	for last, want := range map[health.Reason]health.Reason{
		health.ReasonBelowEvictionThreshold: health.ReasonBelowMinimumReclaim,
		health.ReasonBelowMinimumReclaim:    health.ReasonBelowMinimumReclaim,
		health.ReasonBelowFloor:             "OK",
	} {
		h := hosttest.New(t, freePIDs(300))
		probe := checkOn(t, h, health.PIDAvailable, "", "--eviction-hard=pid.available<100 --eviction-minimum-reclaim=pid.available=300")
		probe.Resume(health.Failed(last, ""))
		if got := probe.Run(t.Context()); got.Reason != want {
			t.Errorf("after %s: got %+v", last, got)
		}
	}
}

func TestEachFilesystemIsJudgedWhereItIs(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{
		"/images/x": "", "/proc/1/mountinfo": "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 8:2 / /images rw - ext4 /dev/sdb ro\n",
	})
	root := checkOn(t, h, health.NodeFSAvailable, "", "--eviction-hard=nodefs.available<1").Run(t.Context())
	images := checkOn(t, h, health.ImageFSAvailable, "", "").Run(t.Context())
	if root.Status == health.Fail || root.Facts.Device != "/dev/sda" || images.Reason != reasonReadOnly || images.Facts.Device != "/dev/sdb" {
		t.Errorf("got %+v and %+v", root, images)
	}
}

func TestFilesystemsWithNoFigures(t *testing.T) {
	if _, got := judgeFilesystem(nodeFS, inodes, "/", host.Filesystem{Capacity: mib}, nil); got == nil || got.Status != health.Skip {
		t.Errorf("with no inode count: %+v", got)
	}
	_, size := judgeFilesystem(nodeFS, space, "/", host.Filesystem{}, health.ErrHung)
	_, count := judgeFilesystem(nodeFS, inodes, "/", host.Filesystem{}, health.ErrHung)
	size.ID, count.ID = health.NodeFSAvailable, health.NodeFSInodesFree
	if linked := health.Diagnose([]health.Result{nodeFS.failures().Classify(*size), *count}); linked[0].Reason != reasonHung || linked[1].CausedBy != health.NodeFSAvailable {
		t.Errorf("a hung mount should raise one alarm: %+v", linked)
	}
}
