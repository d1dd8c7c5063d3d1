package incident

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
)

const check health.ID = "kubelet.health"

func minute(n int) time.Time { return time.Unix(1e9, 0).UTC().Add(time.Duration(n) * time.Minute) }

// play takes a step each minute: "Reason" or "Reason/cause" is a failure, and "ok" a recovery.
func play(list []health.Incident, from int, steps string) []health.Incident {
	last := health.Result{ID: check}
	for i, step := range strings.Fields(steps) {
		if step == "ok" {
			list = Ended(list, last, minute(from+i))
			continue
		}
		reason, cause, _ := strings.Cut(step, "/")
		last = health.Result{ID: check, Status: health.Fail, Reason: health.Reason(reason), Cause: cause, Message: step}
		list = Failing(list, last, minute(from+i), minute(from+i))
	}
	return list
}

func causes(incident health.Incident) string {
	var messages []string
	for _, cause := range incident.EarlierCauses {
		messages = append(messages, cause.Message)
	}
	return strings.Join(append(messages, incident.Message), " ")
}

func TestAnIncidentKeepsEachCause(t *testing.T) {
	for steps, want := range map[string]string{
		"Down ok Hung":                     "Down Hung",
		"Down Hung":                        "Down Hung",
		"Down/flag ok Down/swap":           "Down/flag Down/swap",
		"Down/flag Down/swap":              "Down/flag Down/swap",
		"Down ok Down/swap":                "Down Down/swap",
		"Down/flag ok Down Down/swap":      "Down/flag Down/swap",
		"Down Down/flag Down":              "Down/flag",
		"Down/flag ok Down Down/flag":      "Down/flag",
		"Down ok Hung ok Down ok Hung":     "Down Hung",
		"A B C D E F":                      "A D E F",
		"Full BelowMinimumReclaim ok Full": "Full",
	} {
		list := play(nil, 0, steps)
		if len(list) != 1 || causes(list[0]) != want || list[0].Count != 1+strings.Count(steps, "ok") {
			t.Errorf("%s: want %s, got %+v", steps, want, list)
		}
	}
	if got := play(nil, 0, "Down ok ok ok Hung")[0].EarlierCauses[0].Until; !got.Equal(minute(1)) {
		t.Errorf("the first cause lasted until %s", got)
	}
}

func TestARelapseIsNotPutDownToTheLatestCauseAlone(t *testing.T) {
	for steps, mixed := range map[string]bool{"Down ok Down": false, "Down ok Hung": true} {
		if got := Relapses(play(nil, 0, steps), check); !strings.Contains(got, "2 times") || strings.Contains(got, "not always for this cause") != mixed {
			t.Errorf("%s: %q", steps, got)
		}
	}
}

func TestAFailureAfterHalfAnHourIsAnotherIncident(t *testing.T) {
	first := play(nil, 0, "Down ok")
	for from, want := range map[int]int{30: 1, 31: 2} {
		if got := play(first, from, "Hung"); len(got) != want || first[0].Reason != "Down" || first[0].Until.IsZero() {
			t.Errorf("at minute %d: %+v, from %+v", from, got, first)
		}
	}
}

func TestTwoAgentsIncidentsAreJoined(t *testing.T) {
	for _, c := range []struct {
		earlier, own, causes string
		count                int
	}{{"Down", "Down", "Down", 1}, {"Down ok", "Down", "Down", 2}, {"A ok B ok", "C ok D", "A B C D", 4}} {
		got := Joined(play(nil, 0, c.earlier), play(nil, 10, c.own))
		if len(got) != 1 || causes(got[0]) != c.causes || got[0].Count != c.count || !got[0].Since.Equal(minute(0)) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestOnlyIncidentsThatAreOverAreDropped(t *testing.T) {
	list := Failing(nil, health.Result{ID: "open", Reason: "Down"}, minute(0), minute(0))
	for i := range 40 {
		list = play(list, 60*i, "Down ok")
	}
	if len(list) != most || list[0].Check != "open" || !list[most-1].Since.Equal(minute(60*39)) {
		t.Errorf("got %+v", list)
	}
}

func TestAWorkloadIsOneCulpritAndOneCauseWhateverItsPodsAreCalled(t *testing.T) {
	var list []health.Incident
	for i, pod := range []string{"ci/build-29123456-bcdfg", "shop/cart-7d9f8c6b5-x2x4b", "shop/cart-7d9f8c6b5-q8z2m"} {
		full := health.Result{ID: check, Reason: "Full", Message: fmt.Sprint(i), Facts: health.Facts{Usage: &health.Usage{Consumers: []health.Consumer{
			{Kind: health.ConsumerImages, Amount: 100}, {Kind: health.ConsumerPod, Name: pod, Amount: 40},
		}}}}
		list = Ended(Failing(list, full, minute(2*i), minute(2*i)), full, minute(2*i+1))
	}
	want := []health.Culprit{{Kind: health.ConsumerPod, Name: "shop/cart", Count: 2}, {Kind: health.ConsumerPod, Name: "ci/build", Count: 1}}
	if !slices.Equal(list[0].Culprits, want) || causes(list[0]) != "0 2" || !strings.Contains(Relapses(list, check), "the workload shop/cart keeps coming back (2 times)") {
		t.Errorf("got %+v", list)
	}
}
