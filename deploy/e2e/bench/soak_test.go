//go:build e2e && bench && linux

package bench

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

// soakConfig runs the fast checks 8 times as often as by default, and the rest more so.
const soakConfig = `
intervals: {fast: 250ms, steady: 1s, slow: 10s, heartbeat: 10s}
holds: {warn: 1s, recover: 500ms}
` + soakChecks

const thirds = 3

type soakSample struct {
	rig.Usage
	goroutines float64
}

// soaked is an agent under the soak, with what surrounds it.
type soaked struct {
	rig   *rig.Rig
	node  *lab.Node
	agent *rig.Agent
}

// soak cycles through the faults for as long as SOAK says, and samples the agent each time that it has recovered from one.
func soak(t *testing.T, r *rig.Rig) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK"), "30m"))
	lab.Must(t, err)
	node, proxy := r.AddNode(t, "soak", lab.MemoryMiB(640), "NODE_PIDS=400"), r.StartProxy(t, "agent-soak")
	node.Sh(t, "touch /run/program /lab/app.log")
	s := soaked{r, node, r.StartAgent(t, node, rig.Settings{Config: soakConfig, Kubeconfig: proxy.Kubeconfig})}
	s.awaitHealthy(t)
	scrape(t, r, s.agent.MetricsURL())

	// The first round is not sampled, since each kind of fault loads its code and compiles its patterns once.
	faults := soakFaults()
	for _, fault := range faults {
		began := time.Now()
		s.suffer(t, fault)
		t.Logf("%s: raised and cleared in %s", fault.name, time.Since(began).Round(time.Second))
	}
	var samples [thirds][]soakSample
	outages := []rig.Disruption{rig.Away, rig.None, rig.None, rig.Throttling, rig.None, rig.None}
	for start, i := time.Now(), 0; time.Since(start) < length; i++ {
		third := min(thirds-1, time.Since(start)*thirds/length)
		proxy.Set(outages[i%len(outages)])
		s.suffer(t, faults[i%len(faults)])
		samples[third] = append(samples[third], s.sample(t))
	}
	if left := node.Sh(t, ": >/run/program; sleep 3; ps -eo args"); strings.Contains(left, hungProgram) {
		t.Errorf("a user's program that hung is still there:\n%s", left)
	}
	judgeGrowth(t, length, samples)
	t.Logf("the highest RSS was %.1f MiB", s.agent.Usage(t).PeakRSS)
}

// suffer requires the agent to notice a fault, and then its repair.
func (s soaked) suffer(t *testing.T, fault soakFault) {
	t.Helper()
	s.node.Sh(t, fault.induce)
	s.agent.AwaitBelief(t, fault.condition, fault.status)
	s.node.Sh(t, fault.repair)
	s.awaitHealthy(t)
}

func (s soaked) awaitHealthy(t *testing.T) {
	t.Helper()
	s.agent.AwaitHealthy(t)
	s.agent.AwaitBelief(t, programProblem, corev1.ConditionFalse)
	s.agent.AwaitBelief(t, appLogProblem, corev1.ConditionFalse)
}

func (s soaked) sample(t *testing.T) soakSample {
	t.Helper()
	time.Sleep(3 * time.Second)
	goroutines, err := s.agent.Metric("go_goroutines")
	lab.Must(t, err)
	return soakSample{s.agent.Usage(t), goroutines}
}

// judgeGrowth prints the medians of each third, and fails if the last third's is above the first's.
func judgeGrowth(t *testing.T, length time.Duration, samples [thirds][]soakSample) {
	t.Helper()
	columns, counts := []string{""}, []string{"Faults"}
	for i, third := range samples {
		if len(third) == 0 {
			t.Fatalf("SOAK=%s is too short: a third of it saw no fault", length)
		}
		minutes := length.Minutes() / thirds
		columns = append(columns, fmt.Sprintf("Minutes %.3g to %.3g", float64(i)*minutes, float64(i+1)*minutes))
		counts = append(counts, fmt.Sprint(len(third)))
	}
	results := newTable(t, "Soak: medians", append(columns, "Growth allowed")...)
	results.add(append(counts, "-")...)
	for _, figure := range []struct {
		name string
		read func(soakSample) float64
		// slack is less than a leak of one for each round of faults would add in 30 minutes.
		slack float64
	}{
		{"RSS, MiB", func(s soakSample) float64 { return s.RSS }, 2},
		{"Anonymous memory, MiB", func(s soakSample) float64 { return s.Anonymous }, 1.5},
		{"Goroutines", func(s soakSample) float64 { return s.goroutines }, 4},
		{"Descriptors", func(s soakSample) float64 { return float64(s.Descriptors) }, 3},
		{"Threads", func(s soakSample) float64 { return float64(s.Threads) }, 1},
	} {
		cells := []string{figure.name}
		for _, third := range samples {
			cells = append(cells, fmt.Sprintf("%.3g", medianOf(third, figure.read)))
		}
		results.add(append(cells, fmt.Sprint(figure.slack))...)
		if growth := medianOf(samples[thirds-1], figure.read) - medianOf(samples[0], figure.read); growth > figure.slack {
			t.Errorf("%s grew by %.1f, and may grow by %v", figure.name, growth, figure.slack)
		}
	}
}
