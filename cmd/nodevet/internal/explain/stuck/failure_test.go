package stuck_test

import (
	"fmt"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestAFailedPodSaysWhatBecomesOfItsReplacement(t *testing.T) {
	failed := func(name, spec, reason, message string) string {
		return createdAt(fixture.Pod(name, "nodeName: w1, "+spec, fmt.Sprintf("phase: Failed, reason: %s, message: %q", reason, message)), "11:00")
	}
	const low = "The node was low on resource: memory. Container c was using 900Mi, request is 100Mi, has larger consumption of memory."
	evicted := ownedBy(failed("app-1", "", "Evicted", low), "ReplicaSet", "app-h")
	job := func(status string) string { return fixture.Template("Job", "") + "status: {" + status + "}\n" }
	const gaveUp = "conditions: [{type: Failed, status: 'True', reason: BackoffLimitExceeded}]"
	jobPod := ownedBy(failed("app-1", "", "DeadlineExceeded", ""), "Job", "app")
	check(t, map[string]fixture.Case{
		"bare":                      {failed("app", "", "Evicted", low), plan.Stuck, []string{"ran short of memory", "nothing will replace it", "(900Mi, not 100Mi)"}},
		"its own limit":             {failed("app", "", "Evicted", `Usage of EmptyDir volume "v" exceeds the limit "1Mi".`), plan.Stuck, []string{"same end on any node"}},
		"too big for its node":      {failed("app", fixture.Requesting("cpu: 3"), "OutOfcpu", "resource: cpu, requested: 3000, used: 0, capacity: 2000"), plan.Stuck, []string{"Remove nodeName"}},
		"lost a race":               {failed("app", "", "OutOfcpu", "resource: cpu, requested: 1000, used: 1500, capacity: 2000"), plan.Stuck, []string{"the node changed", "!nodeName"}},
		"preempted":                 {failed("app", "", "Preempting", "Preempted in order to admit critical pod"), plan.Stuck, []string{"higher priority"}},
		"all evicted":               {fixture.Template("Deployment", "") + evicted, plan.Stuck, []string{"app-1 of Deployment app has failed", "A replacement would fit w1 and w2"}},
		"evicted and replaced":      {fixture.Template("Deployment", "") + evicted + ownedBy(running("app-2", "w2", ""), "ReplicaSet", "app-h"), plan.Fits, nil},
		"a Job that failed":         {job(gaveUp) + jobPod, plan.Stuck, []string{"activeDeadlineSeconds"}},
		"and lost its pods":         {job(gaveUp), plan.Blocked, []string{"BackoffLimitExceeded"}},
		"a Job that then succeeded": {job("succeeded: 1") + jobPod, plan.Fits, nil},
	})
}
