//go:build e2e && linux

package usage_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/probes/health"
)

const diskProblem = "HostDiskProblem"

func TestConsumersAndForecast(t *testing.T) {
	cluster := lab.Start(t, lab.DiskMiB(400))
	first := node{cluster.AddNode(t, "w1", lab.KubeletArgs("--container-log-max-size=1Gi")), cluster}
	second := node{cluster.AddNode(t, "w2", lab.KubeletArgs("--eviction-pressure-transition-period=5m")), cluster}
	// A lab node's nodefs is /var/lib alone, and a real one's holds the logs too.
	first.Sh(t, "mkdir -p /var/lib/logs /var/log/pods; mount --bind /var/lib/logs /var/log/pods")
	cluster.LoadImage(t)
	// At this horizon a decline must last a minute, not twelve.
	cluster.Apply(t, strings.Replace(lab.ReadFile(t, "deploy/nodevet.yaml"), "config.yaml: |\n", "config.yaml: |\n    forecastHorizon: 5m\n", 1))
	for _, n := range []node{first, second} {
		n.AwaitAgent(t)
		n.run(t, "innocent-"+n.Name, critical, "echo hello; fallocate -l 5M /scratch/a; fallocate -l 3M /tmp/b")
	}

	t.Run("w1", func(t *testing.T) {
		t.Parallel()
		t.Run("a pod that fills an emptyDir", first.fillsAnEmptyDir)
		t.Run("a pod that holds memory", first.holdsMemory)
		t.Run("a pod that floods its log", first.floodsItsLog)
		t.Run("a pod that leaks threads", first.leaksThreads)
		t.Run("a host process that holds a deleted file", first.holdsADeletedFile)
		t.Run("a writable layer while the daemons are down", first.fillsItsLayer)
	})
	t.Run("w2", func(t *testing.T) {
		t.Parallel()
		t.Run("a slow leak into an emptyDir", second.leaksSlowly)
	})
}

// diskExcess waits until the agent has seen the last fault end, so that each is a problem of its own.
func (n node) diskExcess(t *testing.T) int64 {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		metrics, err := n.Get("/metrics")
		if err == nil && !strings.Contains(metrics, `nodevet_check_status{check="nodefs.available",status="pass"} 1`) {
			return errors.New("the agent has not seen the disk recover")
		}
		return err
	})
	return n.excess(t, health.NodeFSAvailable, 0.6)
}

func (n node) fillsAnEmptyDir(t *testing.T) {
	n.run(t, "hoarder", critical, fmt.Sprintf("fallocate -l %d /scratch/big", n.diskExcess(t)))
	n.awaitNamedFirst(t, health.NodeFSAvailable, diskProblem, "pod default/hoarder", "in emptyDir scratch", "sizeLimit")
}

func (n node) floodsItsLog(t *testing.T) {
	excess := n.diskExcess(t)
	n.run(t, "chatty", critical, fmt.Sprintf("yes $(printf %%015000d 0) | head -c %d", excess))
	n.awaitNamedFirst(t, health.NodeFSAvailable, diskProblem, "pod default/chatty", "in logs", "containerLogMaxSize")
}

func (n node) holdsMemory(t *testing.T) {
	excess := n.excess(t, health.MemoryAvailable, 0.6)
	n.run(t, "hungry", critical, fmt.Sprintf("dd if=/dev/zero bs=%sM count=1 | sleep 3600", mebibytes(excess)))
	result := n.awaitNamedFirst(t, health.MemoryAvailable, "HostMemoryProblem", "pod default/hungry", "give its workload a memory limit")
	if got := result.Facts.Usage.Consumers[0].Amount; got < excess*8/10 || got > excess*11/10 {
		t.Errorf("the pod holds %d bytes, and is said to hold %d", excess, got)
	}
}

func (n node) leaksThreads(t *testing.T) {
	build := exec.Command("go", "build", "-o", n.Dir, "./testdata/threads")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	lab.Run(t, build).OK(t)
	n.run(t, "threads", critical, fmt.Sprint("/lab/threads ", n.excess(t, health.PIDAvailable, 0.7)))
	n.awaitNamedFirst(t, health.PIDAvailable, "HostPIDProblem", "pod default/threads", "podPidsLimit")
}

func (n node) holdsADeletedFile(t *testing.T) {
	n.awaitCheck(t, health.PIDAvailable, health.Pass)
	n.Fault(t, fmt.Sprintf(`fallocate -l %d /var/lib/old.log
		sleep 3600 </var/lib/old.log &>/dev/null & echo $! >/run/holder
		until [[ /proc/$!/fd/0 -ef /var/lib/old.log ]]; do sleep 0.1; done
		rm /var/lib/old.log`, n.diskExcess(t)), "kill $(</run/holder)")
	holder := "sleep[" + strings.TrimSpace(n.Sh(t, "cat /run/holder")) + "]"
	n.awaitNamedFirst(t, health.NodeFSAvailable, diskProblem, "process sleep", "deleted file /var/lib/old.log, held open by "+holder, "restart "+holder)
}

func (n node) fillsItsLayer(t *testing.T) {
	n.run(t, "untidy", critical, fmt.Sprintf("fallocate -l %d /tmp/big", n.diskExcess(t)))
	n.awaitNamedFirst(t, health.NodeFSAvailable, diskProblem, "pod default/untidy", "in writable layers")
	n.Stop(t, lab.Kubelet)
	n.Stop(t, lab.Containerd)
	usage := n.awaitCheck(t, health.NodeFSAvailable, health.Fail, "largest: pod default/untidy (", "in writable layers").Facts.Usage
	if usage.Incomplete != "" || usage.Unaccounted > usage.Consumers[0].Amount/10 {
		t.Errorf("want nearly all of the disk accounted for, got %+v", usage)
	}
}

// leaksSlowly follows one fault from the forecast, through the taint and the eviction, to the explanation afterwards.
func (n node) leaksSlowly(t *testing.T) {
	const taint, seconds, culprit = "node.kubernetes.io/disk-pressure", 110, "largest: pod default/leaky ("
	excess := n.excess(t, health.NodeFSAvailable, 1)
	// The size follows the clock, so that the leak is steady on a busy machine too.
	n.run(t, "leaky", ordinary, fmt.Sprintf(`start=$(date +%%s); while sleep 1; do
		age=$(($(date +%%s) - start)); [ $age -gt %d ] || fallocate -l $((age * %d)) /scratch/cache; done`, seconds+8, excess/seconds))

	forecast := n.AwaitCondition(t, diskProblem, corev1.ConditionFalse, "at this rate the node is tainted in about", culprit)
	left, forecastAt := n.secondsToThreshold(t), time.Now()
	if n.HasTaint(t, taint) {
		t.Fatalf("the forecast came after the taint: %s", forecast.Message)
	}
	n.AwaitCondition(t, diskProblem, corev1.ConditionTrue, culprit, "in emptyDir scratch", "ephemeral-storage limit")
	took := time.Since(forecastAt).Seconds()
	t.Logf("forecast %.0f s, and the check failed after %.0f s: %s", left, took, forecast.Message)
	if left < took/2 || left > took*2 {
		t.Errorf("the forecast was %.0f s, and the threshold came after %.0f s", left, took)
	}

	n.AwaitTaint(t, taint, true)
	n.AwaitCondition(t, diskProblem, corev1.ConditionFalse, "no disk check finds a problem")
	explanation := strings.Join(strings.Fields(n.cluster.Nodevet(t, "explain", "node", n.Name).Stdout), " ")
	t.Log(explanation)
	if !strings.Contains(explanation, taint) || !strings.Contains(explanation, culprit) {
		t.Errorf("after the eviction, the lingering taint's explanation does not name the pod: %s", explanation)
	}
}

func (n node) secondsToThreshold(t *testing.T) float64 {
	t.Helper()
	metrics, err := n.Get("/metrics")
	match := regexp.MustCompile(`nodevet_signal_time_to_threshold_seconds\{signal="nodefs.available"\} (\S+)`).FindStringSubmatch(metrics)
	if match == nil || strings.Contains(metrics, "leaky") {
		t.Fatalf("want a forecast, and no pod's name, in the metrics (%v):\n%s", err, metrics)
	}
	seconds, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		t.Fatal(err)
	}
	return seconds
}
