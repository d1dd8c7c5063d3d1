package pressure

import (
	"slices"
	"strings"
	"testing"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/internal/hosttest"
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
		id        probes.ID
		load      recordedLoad
		version   string
		status    probes.Status
		available int64
		says      string
	}{
		"commit charge from 1.31":   {probes.MemoryAvailable, spent, "1.31.0", probes.Fail, 400 << 20, "page file"},
		"working sets before 1.31":  {probes.MemoryAvailable, spent, "1.30.9", probes.Pass, 5 << 30, "physical memory"},
		"an unknown version is new": {probes.MemoryAvailable, sound, "", probes.Pass, 6 << 30, "--kubelet-version"},
		"a Linux PID threshold":     {probes.PIDAvailable, sound, "", probes.Pass, 65536 - 1920, neverActs},
		"too many threads":          {probes.PIDAvailable, spent, "", probes.Fail, 65536 - 63_000, "3000 processes and 60000 threads"},
		"few handles":               {probes.HandlesAvailable, sound, "", probes.Pass, 1<<24 - 60_000, neverActs},
		"leaking handles":           {probes.HandlesAvailable, leaking, "", probes.Warn, 1<<24 - 5_000_000, "5000000 open"},
		"no handles left":           {probes.HandlesAvailable, spent, "", probes.Fail, 1<<24 - 16_000_000, neverActs},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := hosttest.New(t, hosttest.Files{"/shared.yaml": `evictionHard: {memory.available: 500Mi, pid.available: 99%}`})
			finder, err := kubelet.NewFinder(fixture.Host, distro.Profile{}, "/shared.yaml", c.version)
			if err != nil {
				t.Fatal(err)
			}
			signals := withWindows(Sources{}.signals(), c.load, probes.Windows)
			s := signals[slices.IndexFunc(signals, func(s signal) bool { return s.ID == c.id })]
			got := (&check{signal: s, kubelet: finder}).run(t.Context())
			if got.Status != c.status || got.Facts.Available != c.available || !strings.Contains(got.Message+got.Remedy, c.says) {
				t.Errorf("got %+v with %+v", got, got.Facts.Signal)
			}
		})
	}
}
