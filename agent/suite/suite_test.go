package suite

import (
	"slices"
	"testing"

	"nodevet/agent/config"
	"nodevet/probes/health"
)

func idsOf(t *testing.T, stage health.Stage, only, skip []string) (ids []health.ID, err error) {
	t.Helper()
	c := config.Default()
	c.HostRoot, c.Only, c.Skip = t.TempDir(), only, skip
	built, err := New(&c, stage)
	if err != nil {
		return nil, err
	}
	defer built.Close()
	for _, check := range built.Checks {
		ids = append(ids, check.ID)
	}
	return ids, nil
}

func TestTheStageAndTheSelectorsPickTheChecks(t *testing.T) {
	only, skip := []string{"swap", "join", "kubelet.health"}, []string{"swap.boot"}
	for stage, want := range map[health.Stage][]health.ID{
		health.BeforeJoin: {"join.state", "swap.active"},
		health.AfterJoin:  {health.KubeletHealth, "swap.active"},
	} {
		if got, err := idsOf(t, stage, only, skip); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	if _, err := idsOf(t, health.AfterJoin, []string{"join"}, nil); err == nil {
		t.Error("a selection with no check in it was accepted")
	}
}

func TestEachIDIsListedOnceAndEachEffectNamesOne(t *testing.T) {
	c := config.Default()
	c.HostRoot = t.TempDir()
	built, err := New(&c, health.Always)
	if err != nil {
		t.Fatal(err)
	}
	defer built.Close()
	listed := map[health.ID]int{}
	for _, check := range built.Checks {
		listed[check.ID]++
	}
	for _, check := range built.Checks {
		if listed[check.ID] > 1 {
			t.Errorf("%s is listed %d times", check.ID, listed[check.ID])
		}
		for _, problem := range check.Problems {
			for _, effect := range problem.Causes {
				if listed[effect.ID] == 0 {
					t.Errorf("%s causes %s, which is no check", check.ID, effect.ID)
				}
			}
		}
	}
}
