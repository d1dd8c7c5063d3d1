package health

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func typed(id ID, result Result, types ...ProblemType) Result {
	result.ID = id
	return Problems(types).Classify(result)
}

func diagnosed(results ...Result) []Result { return RenderAll(Diagnose(results)) }

var (
	swapOn   = typed("swap", Failed("SwapOn", "swap is on").WithRemedy("swapoff -a"), StopsKubelet("SwapOn", "swap"))
	portHeld = typed("ports", Failed("PortInUse", "the port is held").WithRemedy("stop it"), StopsKubelet("PortInUse", "already in use"))
	dead     = typed(KubeletHealth, Failed(ReasonKubeletNotRunning, "the kubelet is not running").WithRemedy("start it"))
)

func TestACauseIsChosenByTheFailingComponentsOwnWords(t *testing.T) {
	silenced, stopped := swapOn, typed("snap", Failed("Stopped", "it was stopped").WithRemedy("start the snap"), StopsKubelet("Stopped"))
	silenced.Silenced = true
	for name, c := range map[string]struct {
		kubelet         Result
		others          []Result
		message, remedy string
	}{
		"no words": {dead, []Result{swapOn}, "the kubelet is not running: swap is on", "swapoff -a"},
		"only systemd's words": {dead.Quoting(Quote{Speaker: ServiceManager, Text: "status=1"}), []Result{swapOn},
			"the kubelet is not running: swap is on; systemd says: status=1", "swapoff -a"},
		"another cause": {dead.Because("this version has no flag --x").Quoting(Quote{Text: "unknown flag: --x"}).WithRemedy("remove --x"), []Result{swapOn},
			"the kubelet is not running, because this version has no flag --x; its last words: unknown flag: --x", "remove --x"},
		"words that no list has": {dead.Quoting(Quote{Text: "bad luck"}), []Result{swapOn}, "the kubelet is not running; its last words: bad luck", "start it"},
		"confirmed beats possible": {dead.Quoting(Quote{Text: "Address already in use"}), []Result{stopped, swapOn, portHeld},
			"the kubelet is not running: the port is held; its last words: Address already in use", "stop it"},
		"a silenced cause": {dead, []Result{silenced}, "the kubelet is not running", "start it"},
		"a warning":        {dead, []Result{swapOn.AsWarning()}, "the kubelet is not running", "start it"},
		"a spared check":   {dead, []Result{swapOn.Sparing(KubeletHealth)}, "the kubelet is not running", "start it"},
		"another reason":   {typed(KubeletHealth, Failed(ReasonKubeletHung, "hung")), []Result{swapOn}, "hung", ""},
	} {
		if got := diagnosed(append([]Result{c.kubelet}, c.others...)...)[0]; got.Message != c.message || got.Remedy != c.remedy {
			t.Errorf("%s: got %q, next %q", name, got.Message, got.Remedy)
		}
	}
}

func causing(id, effect ID) Result {
	return typed(id, Failed("Broken", "%s", id).WithRemedy("mend %s", id), ProblemType{Reason: "Broken", Causes: []Effect{{ID: effect}}})
}

func TestAChainEndsAtItsRootInAnyOrder(t *testing.T) {
	a, b, c := causing("a", "b"), causing("b", "c"), causing("c", "none")
	for _, results := range [][]Result{{c, b, a}, {a, b, c}, {b, c, a}} {
		got := diagnosed(results...)[slices.IndexFunc(results, func(r Result) bool { return r.ID == "c" })]
		if got.CausedBy != "b" || got.Message != "c: b: a" || got.Remedy != "mend a" {
			t.Errorf("got %+v", got)
		}
	}
}

func TestChecksThatBlameEachOtherLeaveOneAlarm(t *testing.T) {
	if got := diagnosed(causing("a", "b"), causing("b", "a")); (got[0].CausedBy == "") == (got[1].CausedBy == "") {
		t.Errorf("got %+v", got)
	}
}

func TestAStoredResultIsNotExplainedTwice(t *testing.T) {
	first := diagnosed(dead.Noting("a note"), swapOn)
	if again := diagnosed(first...)[0]; again.Message != first[0].Message || again.CausedBy != "swap" {
		t.Errorf("%q became %+v", first[0].Message, again)
	}
	if alone := diagnosed(first[0])[0]; alone.CausedBy != "" {
		t.Errorf("it points at a cause that is gone: %+v", alone)
	}
}

func TestOldWordsAreShownWithTheirOwnTime(t *testing.T) {
	got := Render(dead.Quoting(Quote{Text: "bye", At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}))
	if !strings.HasSuffix(got.Message, "its last words: bye (at 2026-01-02 03:04:05 UTC)") {
		t.Error(got.Message)
	}
}
