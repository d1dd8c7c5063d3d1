package usage

import (
	"strings"
	"testing"

	"nodevet/probes/health"
)

func TestTheRuntimesUnitIsNotToBeCapped(t *testing.T) {
	for area, unit := range map[health.Area]health.Unit{health.Memory: health.Bytes, health.PIDs: health.Tasks} {
		advice := adviceFor(area, &health.Usage{Unit: unit, Consumers: []health.Consumer{{Kind: health.ConsumerUnit, Name: "containerd.service", Amount: 1000}}})
		if !strings.HasPrefix(advice, "start with containerd.service") || strings.Contains(advice, "Max") {
			t.Errorf("%s: got %q", area, advice)
		}
	}
}

func TestNobodyIsToldToRestartSystemd(t *testing.T) {
	usage := &health.Usage{Unit: health.Tasks, Consumers: []health.Consumer{
		{Kind: health.ConsumerUnit, Name: "init.scope", Amount: 1000}, {Kind: health.ConsumerUnit, Name: "leaky.service", Amount: 900},
	}}
	if advice := adviceFor(health.PIDs, usage); !strings.HasPrefix(advice, "start with leaky.service") {
		t.Errorf("got %q", advice)
	}
}
