//go:build e2e && bench && linux

package bench

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const (
	warmUp = time.Minute
	// costWindow holds one round of the slow checks and one heartbeat.
	costWindow = 5 * time.Minute
)

// scrape reads a page over a kept connection, as Prometheus does, until the test ends. It counts the successes.
func scrape(t *testing.T, r *rig.Rig, url string) *atomic.Int64 {
	t.Helper()
	client, successes := r.Client(), new(atomic.Int64)
	client.Transport.(*http.Transport).DisableKeepAlives = false
	go func() {
		for ticks := time.Tick(scrapeEvery); ; {
			select {
			case <-t.Context().Done():
				return
			case <-ticks:
			}
			if _, err := lab.Fetch(client, url); err == nil {
				successes.Add(1)
			}
		}
	}()
	return successes
}

// cost is CPU in milliseconds a minute, and the median memory in MiB.
type cost struct{ cpu, rss, anonymous float64 }

// measure scrapes each URL, and takes the costs of all the processes over the same minutes.
func measure(t *testing.T, r *rig.Rig, urls []string, processes []*rig.Process) []cost {
	t.Helper()
	scrapes, samples := map[string]*atomic.Int64{}, make([][]rig.Usage, len(processes))
	for _, url := range urls {
		scrapes[url] = scrape(t, r, url)
	}
	const sampleEvery = 5 * time.Second
	start := time.Now().Add(warmUp)
	for elapsed := time.Duration(0); elapsed <= costWindow; elapsed += sampleEvery {
		sleepUntil(start.Add(elapsed))
		for i, process := range processes {
			samples[i] = append(samples[i], process.Usage(t))
		}
	}
	for url, count := range scrapes {
		if got := count.Load(); got < int64(costWindow/scrapeEvery) {
			t.Errorf("%s answered only %d scrapes", url, got)
		}
	}
	var costs []cost
	for _, usages := range samples {
		costs = append(costs, cost{
			cpu:       (usages[len(usages)-1].CPU - usages[0].CPU).Seconds() * 1000 / costWindow.Minutes(),
			rss:       medianOf(usages, func(u rig.Usage) float64 { return u.RSS }),
			anonymous: medianOf(usages, func(u rig.Usage) float64 { return u.Anonymous }),
		})
	}
	return costs
}

func medianOf[T any](samples []T, figure func(T) float64) float64 {
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = figure(sample)
	}
	return median(values)
}

// idle measures the manifest's two pods on one of three nodes, so that the witness has peers, Services and DNS to test.
func idle(t *testing.T) {
	r := rig.Start(t, lab.Routed)
	node := r.AddNode(t, "idle")
	r.AddNode(t, "second")
	r.AddNode(t, "third")
	r.StartDNS(t)
	r.DeployAgent(t)
	history := r.Follow(t, node.Name)
	node.AwaitCondition(t, conditions.PodNetwork, corev1.ConditionFalse, "reach other nodes' pods, Services and DNS")
	processes := []*rig.Process{rig.InPod(t, node, "nodevet-agent"), rig.InPod(t, node, "nodevet-witness")}
	r.Register(t, "service")
	service := r.StartAgent(t, node, rig.Settings{NodeName: "service"})
	processes = append(processes, service.Process)
	urls := []string{"http://" + net.JoinHostPort(node.IP, lab.AgentPort) + "/metrics", service.MetricsURL()}
	if peerDir() != "" {
		urls, processes = append(urls, peerMetricsURL(node)), append(processes, startPeer(t, r, node))
	}
	costs := measure(t, r, urls, processes)
	history.AwaitHealthy(t)
	ours, witness, onHost := costs[0], costs[1], costs[2]
	var (
		theirs   cost
		peerSize float64
	)
	if peerDir() != "" {
		theirs, peerSize = costs[3], mebibytes(t, filepath.Join(peerDir(), "bin/node-problem-detector"))
		// A checker that cannot run would cost nothing.
		history.Await(t, peerKubelet, corev1.ConditionFalse)
		history.Await(t, peerRuntime, corev1.ConditionFalse)
	}

	results := newTable(t, "Cost when idle", "", "nodevet", "node-problem-detector", "Ratio", "Target")
	add := func(name, unit string, ours, theirs, target float64) {
		peer := "-"
		if theirs > 0 {
			peer = fmt.Sprintf("%.1f %s", theirs, unit)
		}
		results.add(append([]string{name, fmt.Sprintf("%.1f %s", ours, unit), peer}, against(t, name, ours, theirs, target)...)...)
	}
	add("The agent's CPU", "ms a minute", ours.cpu, theirs.cpu, 0.25)
	add("The witness's CPU", "ms a minute", witness.cpu, theirs.cpu, 0)
	add("The agent's RSS", "MiB", ours.rss, theirs.rss, 0.7)
	add("Anonymous memory of the agent and the witness", "MiB", ours.anonymous+witness.anonymous, theirs.anonymous, 1.2)
	add("The CPU of an agent on the host, with no witness", "ms a minute", onHost.cpu, theirs.cpu, 0)
	add("Its RSS", "MiB", onHost.rss, theirs.rss, 0)
	add("Binary", "MiB", mebibytes(t, lab.AgentBinary(t)), peerSize, 0)
}

// against returns the cells for a ratio and its target, and fails the run on a miss. Zero stands for no peer, or no target.
func against(t *testing.T, name string, ours, theirs, target float64) []string {
	t.Helper()
	cells := []string{"-", "-"}
	if theirs > 0 {
		cells[0] = fmt.Sprintf("%.2f", ours/theirs)
	}
	if theirs > 0 && target > 0 {
		cells[1] = fmt.Sprintf("%v: met", target)
		if ours/theirs > target {
			cells[1] = fmt.Sprintf("%v: missed", target)
			t.Errorf("%s is %.2f of the peer's, and the target is %v", name, ours/theirs, target)
		}
	}
	return cells
}

func mebibytes(t *testing.T, path string) float64 {
	t.Helper()
	info, err := os.Stat(path)
	lab.Must(t, err)
	return float64(info.Size()) / (1 << 20)
}

// scale compares a node of usual size with one that has ten times its mounts, processes and containers.
func scale(t *testing.T, r *rig.Rig) {
	var (
		nodes     []*lab.Node
		agents    []*rig.Agent
		urls      []string
		processes []*rig.Process
	)
	for _, times := range []int{1, 10} {
		node := r.AddNode(t, fmt.Sprintf("times-%d", times), lab.MemoryMiB(4096), "NODE_PIDS=8000")
		populate(t, r, node, times)
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		agent := r.StartAgent(t, node, rig.Settings{})
		agents, urls, processes = append(agents, agent), append(urls, agent.MetricsURL()), append(processes, agent.Process)
	}
	costs := measure(t, r, urls, processes)
	results := newTable(t, "Cost by size of host", "Mounts", "Processes", "Containers", "CPU", "RSS", "Anonymous memory")
	for i, node := range nodes {
		agents[i].AwaitHealthy(t)
		c := costs[i]
		counts := node.Sh(t, `wc -l </proc/1/mountinfo; ls -d /proc/[0-9]* | wc -l; ctr -n k8s.io tasks list -q | wc -l`)
		results.add(append(strings.Fields(counts),
			fmt.Sprintf("%.1f ms a minute", c.cpu), fmt.Sprintf("%.1f MiB", c.rss), fmt.Sprintf("%.1f MiB", c.anonymous))...)
	}
}

// populate gives a node some number of times 150 mounts, 150 processes and 15 containers, sandboxes included.
func populate(t *testing.T, r *rig.Rig, node *lab.Node, times int) {
	t.Helper()
	const usual, containersInPod = 150, 14
	var containers []string
	for i := range containersInPod {
		containers = append(containers, fmt.Sprintf("{name: c%d, image: %q, command: [sleep, '86400']}", i, lab.Busybox))
	}
	for i := range times {
		r.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s-%d, labels: {node: %[1]s}}, spec: {nodeName: %[1]s, containers: [%[3]s]}}",
			node.Name, i, strings.Join(containers, ", ")))
	}
	r.Kubectl(t, "wait", "pods", "--selector=node="+node.Name, "--for=condition=Ready", "--timeout=10m")
	node.Sh(t, fmt.Sprintf(`
		for ((i = $(wc -l </proc/1/mountinfo); i < %d; i++)); do busybox mkdir -p /run/m/$i; busybox mount -t tmpfs tmpfs /run/m/$i; done
		for ((i = $(ls -d /proc/[0-9]* | wc -l); i < %[1]d; i++)); do busybox sleep 86400 </dev/null &>/dev/null & done`, times*usual))
}
