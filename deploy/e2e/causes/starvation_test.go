//go:build e2e && linux

package causes

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/probes/health"
)

const (
	starvationProblem corev1.NodeConditionType = "HostStarvationProblem"
	starvedDaemons    health.ID                = "starvation.daemons"
)

// capped leaves a daemon a thousandth of a CPU.
func capped(daemon string) string {
	return `mkdir -p /sys/fs/cgroup/cpu/` + daemon + `; cd $_; echo 1000000 >cpu.cfs_period_us; echo 1000 >cpu.cfs_quota_us; cat /run/` + daemon + `.pid >cgroup.procs`
}

const throttledDisk = `echo "$(findmnt -no MAJ:MIN /var/lib | head -1 | tr -d ' ') 2" >/sys/fs/cgroup/blkio/blkio.throttle.write_iops_device
setsid sh -c 'echo $$ >/run/writer.pid; while dd if=/dev/zero of=/var/lib/busy bs=4k count=8 oflag=direct status=none; do :; done' &>/dev/null </dev/null &`

func testSlowIsNotHung(t *testing.T, p patient) {
	agent := p.startAgent(t)
	p.AwaitCondition(t, conditions.Unfit, corev1.ConditionFalse)
	fitSince := p.Condition(t, conditions.Unfit).LastTransitionTime
	// starved waits for the condition, and returns the command that it advises.
	starved := func(t *testing.T, phrases ...string) string {
		t.Helper()
		began := time.Now()
		message := p.AwaitCondition(t, starvationProblem, corev1.ConditionTrue, phrases...).Message
		t.Logf("after %s: %s", time.Since(began).Round(time.Second), message)
		return group(t, health.Result{Remedy: message}, "`(echo [^`]+)`")
	}

	t.Run("a CPU quota on the runtime", func(t *testing.T) {
		p.Sh(t, capped("containerd"))
		p.run(t, "throttled")
		lift := starved(t, "containerd", "quota of 0.001 CPUs in /sys/fs/cgroup/cpu/containerd/cpu.cfs_quota_us")
		p.says(t, health.RuntimeHealth, health.Fail, "containerd is starved.*quota.*restarting the daemon will not help")
		p.Sh(t, lift)
		p.awaitRunning(t, "throttled")
	})

	t.Run("a throttled disk", func(t *testing.T) {
		p.Sh(t, throttledDisk)
		p.run(t, "slowly")
		lift := starved(t, "waits for a disk", "throttled to 2 writes a second by /sys/fs/cgroup/blkio/blkio.throttle.write_iops_device")
		p.Sh(t, "kill $(</run/writer.pid); "+lift)
		p.awaitRunning(t, "slowly")
		p.AwaitCondition(t, starvationProblem, corev1.ConditionFalse)
	})

	if log := agent.Log(t); strings.Contains(log, "is hung") || !p.Condition(t, conditions.Unfit).LastTransitionTime.Time.Equal(fitSince.Time) {
		t.Errorf("a starved node was called hung or unfit:\n%s", log)
	}
}
