package probes

import "testing"

func named(id ID, result Result) Result {
	result.ID = id
	return result
}

func TestAConsequencePointsAtItsCause(t *testing.T) {
	swap := named("swap", Failed("SwapOn", "swap is on").WithRemedy("swapoff -a").Explaining(KubeletCannotStart()...))
	dead := named(KubeletHealth, Failed(ReasonKubeletNotRunning, "the kubelet is not running"))
	got := Link([]Result{dead, swap})[0]
	if got.CausedBy != "swap" || got.Message != "the kubelet is not running: swap is on" || got.Remedy != "swapoff -a" {
		t.Errorf("got %+v", got)
	}

	hung := named(KubeletHealth, Failed(ReasonKubeletHung, "hung"))
	if got := Link([]Result{hung, swap})[0]; got.CausedBy != "" {
		t.Errorf("swap does not hang a kubelet: %+v", got)
	}
	swap.Status = Warn
	if got := Link([]Result{dead, swap})[0]; got.CausedBy != "" {
		t.Errorf("a warning explains nothing: %+v", got)
	}
}

func TestChecksThatBlameEachOtherLeaveOneAlarm(t *testing.T) {
	linked := Link([]Result{
		named("a", Failed("A", "a").Explaining(Effect{ID: "b"})),
		named("b", Failed("B", "b").Explaining(Effect{ID: "a"})),
	})
	if (linked[0].CausedBy == "") == (linked[1].CausedBy == "") {
		t.Errorf("got %+v", linked)
	}
}
