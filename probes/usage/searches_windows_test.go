package usage

import (
	"context"
	"os"
	"testing"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/runner"
)

func TestWindowsNamesAProcessThatLeaksHandles(t *testing.T) {
	const leaked = 3000
	for range leaked {
		file, err := os.Open(os.Args[0])
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
	}
	h := &host.Host{}
	finder, err := kubelet.NewFinder(h, distro.Profile{}, "", "")
	if err != nil {
		t.Fatal(err)
	}
	short := func(context.Context) health.Result {
		return health.Failed(health.ReasonBelowFloor, "short").WithFacts(health.Facts{Signal: &health.Signal{Capacity: leaked}})
	}
	var all []health.Check
	for _, id := range []health.ID{health.HandlesAvailable, health.MemoryAvailable, health.PIDAvailable} {
		all = append(all, NewFinder(h, finder, nil, true).Naming(health.Check{ID: id, Run: short}))
	}
	for _, result := range runner.All(t.Context(), all) {
		t.Log(result.ID, result.Message)
		wantText(t, result.Message, "largest: process ")
		if result.ID == health.HandlesAvailable && result.Facts.Usage.Others+result.Facts.Usage.Consumers[0].Amount < leaked {
			t.Errorf("want the %d handles counted, got %+v", leaked, result.Facts.Usage)
		}
	}
}
