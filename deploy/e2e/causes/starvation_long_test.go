//go:build e2e && linux && long

package causes

import (
	"strings"
	"testing"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
	"nodevet/probes/health"
)

// TestOtherWaysToStarve makes a kubelet thrash, so it is not for a machine that runs other tests.
func TestOtherWaysToStarve(t *testing.T) {
	r := rig.Start(t)
	p := patient{r.AddNode(t, "slow"), r}
	// check asks the daemons too, since a full run queue counts only if their answers are slow.
	check := func(t *testing.T) map[health.ID]health.Result {
		t.Helper()
		var report health.Report
		p.Nodevet(t, "check", "--only", "starvation,kubelet.health,runtime.health", "-o", "json").JSON(t, &report)
		results := map[health.ID]health.Result{}
		for _, result := range report.Checks {
			t.Logf("%s %s: %s; next: %s", result.Status, result.ID, result.Message, result.Remedy)
			if results[result.ID] = result; strings.HasSuffix(string(result.Reason), "Hung") {
				t.Errorf("%s is called hung", result.ID)
			}
		}
		return results
	}
	expect := func(t *testing.T, reason health.Reason, says string) {
		t.Helper()
		for range 4 {
			if got := check(t)[starvedDaemons]; got.Reason == reason && strings.Contains(got.Message, says) {
				return
			}
		}
		t.Errorf("%s never gave %s with %q", starvedDaemons, reason, says)
	}

	t.Run("a frozen runtime is still hung", func(t *testing.T) {
		p.Freeze(t, lab.Containerd)
		p.says(t, health.RuntimeHealth, health.Fail, "is hung.*restart")
	})

	t.Run("a pod that its own limit throttles", func(t *testing.T) {
		r.Apply(t, p.pod("limited", "command: [sh, -c, 'while :; do :; done'], resources: {limits: {cpu: 10m}}", ""))
		p.awaitRunning(t, "limited")
		expect(t, "OK", "no want of CPU")
	})

	t.Run("a quota on the kubelet", func(t *testing.T) {
		p.Fault(t, capped("kubelet"), "echo -1 >/sys/fs/cgroup/cpu/kubelet/cpu.cfs_quota_us")
		expect(t, "CPUThrottled", "the kubelet")
	})

	t.Run("a memory limit that the kubelet's own pages do not fit", func(t *testing.T) {
		// A copy of the program has pages that no other kubelet shares.
		p.Fault(t, `svc stop kubelet; mkdir /var/lib/own; dd if=$(realpath $(which kubelet)) of=/var/lib/own/kubelet bs=1M oflag=direct status=none; chmod +x /var/lib/own/kubelet
			mkdir /sys/fs/cgroup/memory/small; cd $_; echo $$ >cgroup.procs; PATH=/var/lib/own:$PATH svc start kubelet
			until busybox wget -qO- http://127.0.0.1:10248/healthz; do sleep 0.5; done; sleep 3
			echo $$ >../cgroup.procs; echo 1 >memory.oom_control
			echo $(($(awk '$1 == "rss" { print $2 }' memory.stat) + $(<memory.kmem.usage_in_bytes) + (3 << 20))) >memory.limit_in_bytes`,
			"echo -1 >/sys/fs/cgroup/memory/small/memory.limit_in_bytes")
		expect(t, "MemoryThrottled", "/sys/fs/cgroup/memory/small/memory.limit_in_bytes")
	})
}
