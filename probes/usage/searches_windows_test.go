package usage

import (
	"context"
	"os"
	"testing"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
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
	short := func(context.Context) probes.Result {
		return probes.Failed(probes.ReasonBelowFloor, "short").WithFacts(probes.Facts{Signal: &probes.Signal{Capacity: leaked}})
	}
	all := []probes.Probe{{ID: probes.HandlesAvailable, Run: short}, {ID: probes.MemoryAvailable, Run: short}, {ID: probes.PIDAvailable, Run: short}}
	for _, result := range probes.CheckAll(t.Context(), Attach(all, Sources{Host: h, Kubelet: finder}, Wait)) {
		t.Log(result.ID, result.Message)
		wantText(t, result.Message, "largest: process ")
		if result.ID == probes.HandlesAvailable && result.Facts.Usage.Others+result.Facts.Usage.Consumers[0].Amount < leaked {
			t.Errorf("want the %d handles counted, got %+v", leaked, result.Facts.Usage)
		}
	}
}
