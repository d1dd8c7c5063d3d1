//go:build e2e && linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// outOfMemory runs the node into its OOM killer several times. The hog asks to be the victim, as a best-effort pod does.
func outOfMemory(t *testing.T, s *fixture) {
	s.start(t)
	repair := s.node.FillMemory(t)
	raised := s.history.Await(t, rig.MemoryProblem, corev1.ConditionTrue)
	s.node.Sh(t, `echo 1000 >/proc/self/oom_score_adj
		for i in 1 2 3; do bash -c 'exec dd if=/dev/zero of=/dev/null bs=2G count=1' || :; done`)
	control, err := os.ReadFile(filepath.Join(rig.Cgroup(t, s.node, "memory"), "memory.oom_control"))
	lab.Must(t, err)
	if strings.Contains(string(control), "oom_kill 0\n") {
		t.Fatalf("the node never ran out of memory:\n%s", control)
	}
	s.agent.RequireAlive(t)
	// The OOM killer also empties the page cache, which may end the shortage, but only in that order.
	if changes := s.history.Since(raised.Seen, rig.MemoryProblem); len(changes) > 0 && changes[0].Status != corev1.ConditionFalse {
		t.Errorf("the condition was disturbed: %v", changes)
	}
	repair()
	s.history.AwaitHealthy(t)
}

func outOfDisk(t *testing.T, s *fixture) {
	s.start(t)
	repair := s.node.Fault(t, `/lab/fault fill disk; ! cat /dev/zero >/var/lib/last`, `rm /var/lib/last; /lab/fault free disk`)
	requireMention(t, s.node.Exec(t, "fallocate", "-l", "1M", "/var/lib/last-too").Stderr, "No space left")
	s.history.Await(t, rig.DiskProblem, corev1.ConditionTrue)

	// An agent must also be able to start there.
	before := time.Now()
	s.agent.Kill(t)
	s.agent = s.agent.Another(t)
	s.agent.AwaitMetric(t, "nodevet_publish_writes_total", true)
	s.requireUnchanged(t, before, rig.DiskProblem)
	s.node.Sh(t, "rm -f /var/lib/last-too")
	repair()
	s.history.AwaitHealthy(t)
}

// outOfPIDs lets nothing on the node create a thread, and then gives the agent the most to do.
func outOfPIDs(t *testing.T, s *fixture) {
	s.start(t)
	s.node.FillPIDs(t)
	raised := s.history.Await(t, rig.PIDProblem, corev1.ConditionTrue)
	// The daemons are frozen first, since they would die of it.
	s.node.Freeze(t, lab.Kubelet)
	s.node.Freeze(t, lab.Containerd)
	limit := filepath.Join(rig.Cgroup(t, s.node, "pids"), "pids.max")
	usual, err := os.ReadFile(limit)
	lab.Must(t, err)
	lab.Must(t, os.WriteFile(limit, []byte("1"), 0))
	t.Cleanup(func() { lab.Must(t, os.WriteFile(limit, usual, 0)) })
	if s.node.Exec(t, "true").Exit == 0 {
		t.Fatal("the node can still start a process")
	}

	filler, err := os.Create(fmt.Sprintf("/proc/%d/root/var/lib/filler", s.agent.PID))
	lab.Must(t, err)
	defer filler.Close()
	_ = unix.Fallocate(int(filler.Fd()), 0, 0, 1<<30) // It fails, having taken all that there is.
	scrapeAtOnce(t, s, 50)
	for _, kind := range []corev1.NodeConditionType{rig.DiskProblem, rig.KubeletProblem, rig.RuntimeProblem} {
		s.history.Await(t, kind, corev1.ConditionTrue)
	}
	s.requireUnchanged(t, raised.Seen, rig.PIDProblem)
}

// outOfFileHandles lowers the agent's own limit, since fs.file-max belongs to the whole machine.
func outOfFileHandles(t *testing.T, s *fixture) {
	s.start(t)
	start := time.Now()
	var usual unix.Rlimit
	lab.Must(t, unix.Prlimit(s.agent.PID, unix.RLIMIT_NOFILE, nil, &usual))
	lab.Must(t, unix.Prlimit(s.agent.PID, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))
	// This breaks the connections that the agent holds, and it cannot open others.
	s.node.Sh(t, "svc stop containerd; svc start containerd; svc stop kubelet; svc start kubelet")
	for _, kind := range []corev1.NodeConditionType{rig.MemoryProblem, rig.PIDProblem, rig.KubeletProblem, rig.RuntimeProblem} {
		requireMention(t, s.history.Await(t, kind, corev1.ConditionUnknown).Message, "too many open files")
	}
	s.node.Sh(t, "until busybox wget -qO- http://127.0.0.1:10248/healthz; do sleep 0.5; done")
	lab.Must(t, unix.Prlimit(s.agent.PID, unix.RLIMIT_NOFILE, &usual, nil))
	s.history.AwaitHealthy(t)
	s.agent.AwaitHealthy(t)
	s.requireNeverTrue(t, start, rig.Watched()...)
}

// hungMount puts a FUSE mount that nobody serves over the kubelet's directory.
func hungMount(t *testing.T, s *fixture) {
	s.start(t)
	start := time.Now()
	holder := rig.Launch(t, s.node, "bash", "-ec", `[[ -e /dev/fuse ]] || mknod /dev/fuse c 10 229; exec 3<>/dev/fuse
		mount -cin -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 hung /var/lib/kubelet; exec sleep 3600`)
	raised := s.history.Await(t, rig.DiskProblem, corev1.ConditionTrue)
	requireMention(t, raised.Reason+raised.Message, "FilesystemHung", "/var/lib/kubelet")

	// Each check that called the mount again would hold one more thread.
	threads := s.agent.Usage(t).Threads
	time.Sleep(15 * time.Second)
	if now := s.agent.Usage(t).Threads; now > threads {
		t.Errorf("the agent's threads went from %d to %d", threads, now)
	}
	s.requireUnchanged(t, raised.Seen, rig.DiskProblem)
	s.requireUnchanged(t, start, rig.MemoryProblem, rig.PIDProblem, rig.RuntimeProblem)
	_, err := lab.Fetch(s.Client(), "http://"+s.agent.Address+"/healthz")
	lab.Must(t, err)

	holder.Kill(t)
	s.node.Sh(t, "umount -cl /var/lib/kubelet")
	s.history.Await(t, rig.DiskProblem, corev1.ConditionFalse)
}
