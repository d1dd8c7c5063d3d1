//go:build e2e && vm && bench && linux

package kernel

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// raceTries keeps both programs below their limits on Events: 20 of common reasons at once, and 25 for the peer.
const raceTries = 5

// racedFault is one that both programs know. Its scripts get the number of the try as $try, since both merge repeats.
type racedFault struct {
	name, setup, induce, undo string
	// record is a part of the first record that either could report.
	record string
	// ours and theirs begin the reasons of the two Events. Ours says whether the filesystem has stopped by then.
	ours, theirs string
}

var racedFaults = []racedFault{{
	name: "An OOM kill", record: "oom-kill:", ours: "OOMKill", theirs: "OOMKilling",
	induce: "systemd-run -q -u eater-$try -p MemoryMax=20M poke eat 60",
}, {
	name: "A hung task", record: "blocked for more", ours: "TaskHung", theirs: "TaskHung",
	setup:  "cp /usr/bin/touch /var/hung$try; fsfreeze -f /mnt/frozen; sysctl -q kernel.hung_task_warnings=10 kernel.hung_task_timeout_secs=5",
	induce: "systemd-run -q -u toucher-$try /var/hung$try /mnt/frozen/x",
	undo:   "fsfreeze -u /mnt/frozen; sysctl -q kernel.hung_task_timeout_secs=120",
}, {
	name: "A filesystem fails", record: "EXT4-fs error", ours: "Filesystem", theirs: "Ext4Error",
	setup:  "disk e$try 16 'ext4 -q' errors=remount-ro; udevadm settle",
	induce: "echo lab >/sys/fs/ext4/$(basename $(realpath /dev/mapper/e$try))/trigger_fs_error",
}}

// TestKernelRace times both programs from a fault's record to its Event. NPD names the peer's directory: see docs/performance.md.
func TestKernelRace(t *testing.T) {
	peer := os.Getenv("NPD")
	if peer == "" {
		t.Fatal("set NPD to a directory with node-problem-detector's bin/ and config/")
	}
	r := rig.Start(t)
	v := vm{r.AddVM(t, "vm", lab.Option("VM_KERNEL="+*release)), r.Lab}
	v.startRacers(t, r, peer)
	v.Sh(t, helpers+"disk frozen 16 'ext4 -q'")
	events, clock := watchEvents(t, v.lab), v.openClock(t)

	ours, theirs := map[string][]float64{}, map[string][]float64{}
	for try := range raceTries {
		for _, f := range racedFaults {
			script := fmt.Sprintf("%stry=%d; ", helpers, try)
			v.Sh(t, script+f.setup)
			booted, from := clock.read(t)
			time.Sleep(3 * time.Second) // Both have read the clock's records by now, and are idle.
			began := time.Now()
			// The pause keeps the end of the login out of the time that is measured.
			v.Sh(t, script+f.induce+"; sleep 2")
			ourEvent, theirEvent := events.await(t, began, "nodevet", f.ours), events.await(t, began, "kernel-monitor", f.theirs)
			v.Sh(t, script+f.undo)
			uptime, _ := findRecord(t, v.records(t, from), f.record)
			logged := booted.Add(uptime)
			ours[f.name] = append(ours[f.name], ourEvent.Sub(logged).Seconds()*1000)
			theirs[f.name] = append(theirs[f.name], theirEvent.Sub(logged).Seconds()*1000)
		}
	}

	table := []string{"| Fault | nodevet | node-problem-detector | Ratio | nodevet first | Target |\n|---|---|---|---|---|---|\n"}
	for _, f := range racedFaults {
		table = append(table, judgeRace(t, f.name, ours[f.name], theirs[f.name]))
	}
	load, _ := os.ReadFile("/proc/loadavg")
	fmt.Printf("\n### From the kernel's record to the Event: median and range of %d tries\n\n%s\nLoad average: %s\n\n",
		raceTries, strings.Join(table, ""), strings.Join(strings.Fields(string(load))[:3], " "))
}

// startRacers runs both as units of one slice, so that neither has the greater share of the CPU.
func (v vm) startRacers(t *testing.T, r *rig.Rig, peer string) {
	t.Helper()
	for _, file := range []string{"bin/node-problem-detector", "config/kernel-monitor.json"} {
		content, err := os.ReadFile(filepath.Join(peer, file))
		lab.Must(t, err)
		v.WriteFile(t, "/lab/"+filepath.Base(file), string(content))
	}
	agent, err := os.ReadFile(lab.AgentBinary(t))
	lab.Must(t, err)
	v.WriteFile(t, "/lab/nodevet-agent", string(agent))
	r.Kubectl(t, "create", "clusterrolebinding", "peer", "--clusterrole=system:node-problem-detector", "--user=peer")
	v.WriteFile(t, "/lab/peer.kubeconfig", r.KubeconfigFor(rig.APIServer, r.Identity(t, "/CN=peer").User()))
	v.WriteFile(t, "/lab/agent.kubeconfig", r.KubeconfigFor(rig.APIServer, r.AgentIdentity(t, "agent").User()))
	v.Sh(t, `chmod +x /lab/node-problem-detector /lab/nodevet-agent
		systemd-run -q -u peer /lab/node-problem-detector --hostname-override=vm --config.system-log-monitor=/lab/kernel-monitor.json \
			'--apiserver-override=`+rig.APIServer+`?inClusterConfig=false&auth=/lab/peer.kubeconfig'
		systemd-run -q -u nodevet /lab/nodevet-agent agent --node-name vm --kubeconfig /lab/agent.kubeconfig; sync`)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(v.Exec(t, "journalctl", "-o", "short-precise", "-n", "20", "-u", "nodevet", "-u", "peer").Stdout)
		}
	})
	v.awaitHealthy(t)
	v.AwaitCondition(t, "KernelDeadlock", corev1.ConditionFalse)
}

// judgeRace returns a row of the table, and fails the test if nodevet's median is the later one. The times are in milliseconds.
func judgeRace(t *testing.T, name string, ours, theirs []float64) string {
	t.Helper()
	t.Logf("%s: nodevet %.0f, peer %.0f", name, ours, theirs)
	wins := 0
	for try := range ours {
		if ours[try] <= theirs[try] {
			wins++
		}
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	spread := func(times []float64) string {
		return fmt.Sprintf("%.0f ms (%.0f to %.0f)", median(times), slices.Min(times), slices.Max(times))
	}
	ratio, verdict := median(ours)/median(theirs), "met"
	if ratio > 1 {
		verdict = "missed"
		t.Errorf("%s: nodevet takes %.2f of the peer's time, and the target is 1", name, ratio)
	}
	return fmt.Sprintf("| %s | %s | %s | %.2f | %d of %d | 1: %s |\n", name, spread(ours), spread(theirs), ratio, wins, len(ours), verdict)
}
