package stuck_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestAVolumeThatIsHeldLeadsToItsHolder(t *testing.T) {
	const mounts = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"
	app := ownedBy(creating(mounts, "FailedAttachVolume", `Multi-Attach error for volume "pv"`), "ReplicaSet", "db-new")
	holder := func(node, replicaSet string) string {
		return ownedBy(running("old", node, mounts), "ReplicaSet", replicaSet)
	}
	attached := fixture.Object("PersistentVolumeClaim", "data", "spec: {volumeName: pv}") +
		fixture.Object("VolumeAttachment", "a", "spec: {nodeName: w2, source: {persistentVolumeName: pv}}, status: {detachError: {message: disk is busy}}")
	check(t, map[string]fixture.Case{
		"dead node":        {app + holder("lost", "db-old"), plan.Stuck, []string{"lost, which does not answer", "the pod old", "out-of-service", "!Recreate"}},
		"rollout":          {app + holder("w2", "db-old"), plan.Stuck, []string{`{"type":"Recreate"}`}},
		"two replicas":     {app + holder("w2", "db-new"), plan.Stuck, []string{"StatefulSet", "!Recreate"}},
		"another workload": {app + holder("w2", "backup-x"), plan.Stuck, []string{"Stop the pod old"}},
		"detaching fails":  {app + attached, plan.Stuck, []string{"node w2 still has it", "disk is busy"}},
		"unknown":          {app, plan.Stuck, []string{"does not show which", "volumeattachments"}},
	})
}
