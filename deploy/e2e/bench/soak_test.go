//go:build e2e && bench && linux

package bench

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

const (
	soakFor = 30 * time.Minute
	// soakConfig runs the fast checks 8 times as often as by default, and the rest more so.
	soakConfig = `
intervals: {fast: 250ms, steady: 1s, slow: 10s, heartbeat: 10s}
holds: {warn: 1s, recover: 500ms}
`
)

type soakSample struct {
	rig.Usage
	goroutines float64
}

// soak cycles through the faults, and samples the agent each time that it has recovered from one.
func soak(t *testing.T, r *rig.Rig) {
	const thirds = 3
	faults := append(daemonFaults(),
		daemonFault{induce: "/lab/fault fill disk", repair: "/lab/fault free disk", ours: rig.DiskProblem},
		daemonFault{induce: "/lab/fault fill memory", repair: "/lab/fault free memory", ours: rig.MemoryProblem},
		daemonFault{induce: "/lab/fault fill pids", repair: "/lab/fault free pids", ours: rig.PIDProblem})
	node, proxy := r.AddNode(t, "soak", lab.MemoryMiB(640), "NODE_PIDS=400"), r.StartProxy(t, "agent-soak")
	agent := r.StartAgent(t, node, rig.Settings{Config: soakConfig, Kubeconfig: proxy.Kubeconfig})
	agent.AwaitHealthy(t)
	scrape(t, r, agent.MetricsURL())

	var samples [thirds][]soakSample
	outages := []rig.Trouble{rig.Away, rig.None, rig.None, rig.Throttling, rig.None, rig.None}
	for start, i := time.Now(), 0; time.Since(start) < soakFor; i++ {
		fault, third := faults[i%len(faults)], min(thirds-1, time.Since(start)*thirds/soakFor)
		proxy.Set(outages[i%len(outages)])
		node.Sh(t, fault.induce)
		agent.AwaitBelief(t, fault.ours, corev1.ConditionTrue)
		node.Sh(t, fault.repair)
		agent.AwaitHealthy(t)
		time.Sleep(3 * time.Second)
		goroutines, err := agent.Metric("go_goroutines")
		lab.Must(t, err)
		samples[third] = append(samples[third], soakSample{agent.Usage(t), goroutines})
	}

	results := newTable(t, "Soak: medians", "", "Minutes 0 to 10", "10 to 20", "20 to 30")
	results.add("Faults", fmt.Sprint(len(samples[0])), fmt.Sprint(len(samples[1])), fmt.Sprint(len(samples[2])))
	for _, figure := range []struct {
		name string
		read func(soakSample) float64
		// slack is less than one leak for each cycle of faults would add.
		slack float64
	}{
		{"RSS, MiB", func(s soakSample) float64 { return s.RSS }, 2},
		{"Anonymous memory, MiB", func(s soakSample) float64 { return s.Anonymous }, 1.5},
		{"Goroutines", func(s soakSample) float64 { return s.goroutines }, 6},
		{"Descriptors", func(s soakSample) float64 { return float64(s.Descriptors) }, 3},
		{"Threads", func(s soakSample) float64 { return float64(s.Threads) }, 1},
	} {
		cells := []string{figure.name}
		for _, third := range samples {
			cells = append(cells, fmt.Sprintf("%.3g", medianOf(third, figure.read)))
		}
		results.add(cells...)
		if growth := medianOf(samples[thirds-1], figure.read) - medianOf(samples[0], figure.read); growth > figure.slack {
			t.Errorf("%s grew by %.1f", figure.name, growth)
		}
	}
}
