package main

import (
	"strings"
	"testing"
	"time"

	"nodevet/cmd/internal/cli"
	"nodevet/probes/health"
)

func TestASilencedCheckDoesNotWarnBetweenItsFailures(t *testing.T) {
	for _, silence := range []string{"nodefs", "BelowFloor"} {
		node := newFleetNode("w1", func(n *fleetNode) {
			n.found.Silences = []health.Silence{{Name: silence}}
			n.found.Incidents = []health.Incident{{Check: health.NodeFSAvailable, Reason: "BelowFloor", Count: 4, Since: noon.Add(-time.Hour), Until: noon.Add(-2 * time.Minute)}}
		})
		if out, exit := runOnFleet(t, []*fleetNode{node}, "status"); exit != cli.ExitOK || !strings.Contains(out, "w1 is silenced: "+silence) {
			t.Errorf("with %s silenced: exit status %d and %s", silence, exit, out)
		}
	}
}
