//go:build e2e && bench && linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// requireNoAlarm returns how many times a condition changed, for the table.
func requireNoAlarm(t *testing.T, history *rig.History, since time.Time) string {
	t.Helper()
	changes := history.Since(since, rig.Watched()...)
	if len(changes) > 0 {
		t.Errorf("false alarms: %v", changes)
	}
	return strconv.Itoa(len(changes))
}

func restarts(t *testing.T, r *rig.Rig) {
	// More often than this is a restart loop, which is a fault.
	const tries, apart = 10, 25 * time.Second
	node := r.AddNode(t, "restarts")
	history, agent := r.Follow(t, node.Name), r.StartAgent(t, node, rig.Settings{})
	history.AwaitHealthy(t)
	start := time.Now()
	answers := map[lab.Service]string{
		lab.Kubelet:    "busybox wget -qO/dev/null http://127.0.0.1:10248/healthz",
		lab.Containerd: "test -S /run/containerd/containerd.sock && ctr version",
	}
	away := map[lab.Service][]float64{}
	for range tries {
		for _, service := range []lab.Service{lab.Kubelet, lab.Containerd} {
			time.Sleep(apart / 2)
			began := induce(t, node, fmt.Sprintf("svc stop %s; svc start %[1]s; until %s; do sleep 0.1; done", service, answers[service]))
			away[service] = append(away[service], time.Since(began).Seconds())
		}
	}
	time.Sleep(apart)
	agent.RequireAlive(t)
	newTable(t, "Clean restarts", "Restarts of each", "Kubelet away for", "containerd away for", "Changes of a condition").
		add(strconv.Itoa(tries), spread(away[lab.Kubelet]), spread(away[lab.Containerd]), requireNoAlarm(t, history, start))
}

// saturation has the agent compete as an equal with four busy loops for each core, all at the niceness in $NICE.
func saturation(t *testing.T, r *rig.Rig) {
	const period, loopsForCore = 10 * time.Minute, 4
	nice := cmp.Or(os.Getenv("NICE"), "0")
	node := r.AddNode(t, "saturation")
	history, agent := r.Follow(t, node.Name), r.StartAgent(t, node, rig.Settings{})
	history.AwaitHealthy(t)
	scrapes := scrape(t, r, agent.MetricsURL())

	// Niceness counts only within one cgroup, so the agent leaves its node's for the one that the loops are in.
	pid := strconv.Itoa(agent.PID)
	lab.Must(t, os.WriteFile(filepath.Join(rig.Cgroup(t, node, "cpu"), "../cgroup.procs"), []byte(pid), 0))
	lab.Run(t, exec.Command("sh", "-c", `renice --priority "$0" --pid $(ls /proc/$1/task)`, nice, pid)).OK(t)
	loops := loopsForCore * runtime.NumCPU()
	for range loops {
		lab.Background(t, exec.Command("nice", "-n", nice, "sh", "-c", "while :; do :; done"))
	}
	start, idleBefore := time.Now(), idleSeconds(t)
	time.Sleep(period)
	busy := 1 - (idleSeconds(t)-idleBefore)/period.Seconds()/float64(runtime.NumCPU())
	agent.RequireAlive(t)
	newTable(t, "Saturated cores", "Minutes", "Busy loops", "Niceness", "Cores busy", "Scrapes answered", "Changes of a condition").
		add(fmt.Sprint(period.Minutes()), strconv.Itoa(loops), nice, fmt.Sprintf("%.1f%%", 100*busy),
			fmt.Sprint(scrapes.Load()), requireNoAlarm(t, history, start))
}

func idleSeconds(t *testing.T) float64 {
	t.Helper()
	proc, err := procfs.NewDefaultFS()
	lab.Must(t, err)
	stat, err := proc.Stat()
	lab.Must(t, err)
	return stat.CPUTotal.Idle + stat.CPUTotal.Iowait
}
