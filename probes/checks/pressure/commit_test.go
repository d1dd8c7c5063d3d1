package pressure

import (
	"strings"
	"testing"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
)

type recordedLoad host.Load

func (r recordedLoad) Load() (host.Load, error) { return host.Load(r), nil }

func (recordedLoad) ProcessLoads() ([]host.ProcessLoad, error) {
	return []host.ProcessLoad{{PrivateWorkingSet: 2 << 30}, {PrivateWorkingSet: 1 << 30}}, nil
}

func TestWindowsSignals(t *testing.T) {
	sound := recordedLoad{Committed: 4 << 30, CommitLimit: 10 << 30, PhysicalMemory: 8 << 30, Processes: 120, Threads: 1800, Handles: 60_000}
	spent := recordedLoad{Committed: 10<<30 - 400<<20, CommitLimit: 10 << 30, PhysicalMemory: 8 << 30, Processes: 3000, Threads: 60_000, Handles: 16_000_000}
	leaking := sound
	leaking.Handles = 5_000_000
	const neverActs = "Kubernetes will neither taint nor evict"
	for name, c := range map[string]struct {
		id        health.ID
		load      recordedLoad
		version   string
		status    health.Status
		available int64
		says      string
	}{
		"commit charge from 1.31":   {health.MemoryAvailable, spent, "1.31.0", health.Fail, 400 << 20, "page file"},
		"working sets before 1.31":  {health.MemoryAvailable, spent, "1.30.9", health.Pass, 5 << 30, "physical memory"},
		"an unknown version is new": {health.MemoryAvailable, sound, "", health.Pass, 6 << 30, "--kubelet-version"},
		"a Linux PID threshold":     {health.PIDAvailable, sound, "", health.Pass, 65536 - 1920, neverActs},
		"too many threads":          {health.PIDAvailable, spent, "", health.Fail, 65536 - 63_000, "3000 processes and 60000 threads"},
		"few handles":               {health.HandlesAvailable, sound, "", health.Pass, 1<<24 - 60_000, neverActs},
		"leaking handles":           {health.HandlesAvailable, leaking, "", health.Warn, 1<<24 - 5_000_000, "5000000 open"},
		"no handles left":           {health.HandlesAvailable, spent, "", health.Fail, 1<<24 - 16_000_000, neverActs},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := hosttest.New(t, hosttest.Files{"/shared.yaml": `evictionHard: {memory.available: 500Mi, pid.available: 99%}`})
			finder, err := kubelet.NewFinder(fixture.Host, distro.Profile{}, "/shared.yaml", c.version)
			if err != nil {
				t.Fatal(err)
			}
			load := windowsSignals{c.load}
			s := map[health.ID]signal{
				health.MemoryAvailable:  {margin: percent(5), measure: load.memory},
				health.PIDAvailable:     {margin: percent(10), floor: percent(5), measure: load.tasks, unwatched: true},
				health.HandlesAvailable: {margin: percent(70), floor: percent(5), measure: load.handles, unwatched: true},
			}[c.id]
			s.ID = c.id
			got := (&check{signal: s, kubelet: finder}).run(t.Context())
			if got.Status != c.status || got.Facts.Available != c.available || !strings.Contains(got.Message+got.Remedy, c.says) {
				t.Errorf("got %+v with %+v", got, got.Facts.Signal)
			}
		})
	}
}
