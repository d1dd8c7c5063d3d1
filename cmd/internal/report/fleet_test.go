package report

import (
	"testing"

	"nodevet/probes/health"
)

func answer(name string, results ...health.Result) NodeAnswer {
	return NodeAnswer{Name: name, Report: new(health.Report{}.WithChecks(results))}
}

func TestAFleetIsGroupedByRootCause(t *testing.T) {
	fstab := func(message string) health.Result {
		return health.Result{ID: "boot.fstab", Status: health.Fail, Reason: "Absent", Message: message, Remedy: "add nofail"}
	}
	consequence := health.Result{ID: "kubelet.health", Status: health.Fail, Message: "it is down", CausedBy: "boot.fstab"}
	fleet := NewFleet([]NodeAnswer{
		answer("w1", health.Result{ID: "swap", Status: health.Warn, Message: "swap\x1b is on"}),
		answer("w2", fstab("/srv has no disk")),
		answer("w3", health.Result{ID: "swap", Status: health.Pass}),
		{Name: "w4", Error: "its kubelet does not answer (dial a)"},
		{Name: "w5", Error: "its kubelet does not answer (dial b)"},
		answer("w7", consequence, fstab("/data, on line 3, has no disk")),
		answer("w9", fstab("/data, on line 12, has no disk")),
	})
	equal(t, printed(0, func(page *Page) { View{Occasion: Reboot}.PrintFleet(page, fleet) }), `3 of 7 nodes would not come back from a reboot. 2 could not be asked.

FAIL  w7, w9 (details are those of w7)
  boot.fstab: /data, on line 3, has no disk
  Next: add nofail

FAIL  w2
  boot.fstab: /srv has no disk
  Next: add nofail

WARN  w1
  swap: swap\x1b is on

UNKNOWN  w4, w5 (details are those of w4)
  not asked: its kubelet does not answer (dial a)
  Next: run this command on the node itself
`)
}

func TestAVerdictAgreesWithItsNumber(t *testing.T) {
	equal(t, View{Occasion: Now}.verdictOfSome(3, 3, health.Pass), "All 3 nodes are healthy.")
	equal(t, View{Occasion: Now}.verdictOfSome(1, 3, health.Fail), "1 of 3 nodes is failing.")
	equal(t, View{Occasion: Join}.verdictOfSome(2, 3, health.Unknown), "2 of 3 nodes could not be fully examined.")
}
