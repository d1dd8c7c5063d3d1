package report

import (
	"strings"
	"testing"

	"nodevet/probes/health"
)

func swapStopsTheKubelet() health.Report {
	const swap, kubelet = "swap is on", "the kubelet is not running: swap is on"
	return health.Report{Host: "w1", Profile: "kubeadm", ProfileEvidence: "found kubeadm"}.WithChecks([]health.Result{
		{ID: "memory", Status: health.Pass, Message: "2 GiB are free"},
		{ID: "clock", Status: health.Warn, Message: "it is not synchronised", Remedy: "start chrony"},
		{ID: "pods", Status: health.Unknown, Message: "no log: " + kubelet, Remedy: "swapoff -a", CausedBy: "kubelet"},
		{ID: "kubelet", Status: health.Fail, Message: kubelet + "; its last words: no swap", Remedy: "swapoff -a", CausedBy: "swap.on"},
		{ID: "docker", Status: health.Skip, Message: "it is not installed"},
		{ID: "swap.on", Status: health.Fail, Message: swap, Remedy: "swapoff -a"},
	})
}

func TestTheVerdictComesFirstAndTheRootCauseIsSaidOnce(t *testing.T) {
	equal(t, printed(0, func(page *Page) { View{Occasion: Now}.Print(page, swapStopsTheKubelet()) }), `w1 is failing.

FAIL     swap.on  swap is on
           next:  swapoff -a
FAIL     kubelet  the kubelet is not running; its last words: no swap (caused by swap.on)
             so:  pods could not look

WARN     clock    it is not synchronised
           next:  start chrony

2 other checks: 1 pass, 1 skip; profile kubeadm. -o wide lists them.
`)
}

func TestWideListsEveryCheck(t *testing.T) {
	report := swapStopsTheKubelet()
	got := printed(0, func(page *Page) { Checks(page, report) })
	for _, r := range report.Checks {
		if !strings.Contains(strings.Join(strings.Fields(got), " "), strings.ToUpper(string(r.Status))+" "+string(r.ID)) {
			t.Errorf("%s is not in:\n%s", r.ID, got)
		}
	}
	if !strings.HasSuffix(got, "; profile kubeadm (found kubeadm)\n") {
		t.Error(got)
	}
}

func TestToPassAFewChecksIsNotToBeHealthy(t *testing.T) {
	equal(t, View{Occasion: Now}.verdict("w1", health.Pass), "w1 is healthy.")
	equal(t, View{Occasion: Reboot, Partial: true}.verdict("w1", health.Pass), "w1 passed the chosen checks.")
}

func TestNoProblemIsLostInACircleOfCauses(t *testing.T) {
	circle := []health.Result{{ID: "a", Status: health.Fail, CausedBy: "b"}, {ID: "b", Status: health.Fail, CausedBy: "a"}, {ID: "c", Status: health.Fail, CausedBy: "gone"}}
	if got := chains(circle); len(got) != 2 || len(got[0])+len(got[1]) != 3 {
		t.Errorf("got %v", got)
	}
}
