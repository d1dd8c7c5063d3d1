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
