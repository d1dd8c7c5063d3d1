package stuck_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestADeletedPodWaitsForOneThing(t *testing.T) {
	deleted := func(pod, clock, more string) string {
		return with(pod, "deletionTimestamp: 2026-03-09T"+clock+":00Z, "+more)
	}
	const grace, held = "deletionGracePeriodSeconds: 30", "finalizers: [acme.io/hold]"
	runs := onW1("app", "", "Running", "state: {running: {}}")
	check(t, map[string]fixture.Case{
		"within its grace":                  {deleted(runs, "12:01", grace), plan.Stopping, nil},
		"finalizer":                         {deleted(runs, "10:00", held), plan.Stuck, []string{"finalizer acme.io/hold"}},
		"and its owner":                     {deleted(runs, "10:00", held) + waiting("acme-operator-1", "", "CrashLoopBackOff", ""), plan.Stuck, []string{"acme-operator-1, which is not ready"}},
		"a finalizer that is not the cause": {deleted(runs, "10:00", grace+", "+held), plan.Stuck, []string{"the kubelet has not stopped it", "!finalizer"}},
		"dead node":                         {deleted(running("app", "lost", ""), "10:00", grace), plan.Stuck, []string{"its node does not answer", "Do not force", "out-of-service"}},
		"deleted node":                      {fixture.Wide + deleted(running("app", "gone", ""), "10:00", held), plan.Stuck, []string{"gone no longer exists", "!nodevet check"}},
		"mount":                             {deleted(onW1("app", "volumes: [{name: v, nfs: {server: s}}]", "Running", "state: {terminated: {}}"), "10:00", grace), plan.Stuck, []string{"its volume v", "UnmountVolume"}},
		"network":                           {deleted(runs, "10:00", grace) + event("FailedKillPod", "failed to destroy network for sandbox"), plan.Stuck, []string{"network plugin cannot remove"}},
	})
}
