package stuck_test

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestOnlyAFindingThatBearsOnThePodIsOffered(t *testing.T) {
	const (
		gpu     = `{"id":"hardware.gpu","area":"hardware","status":"fail","message":"a GPU is lost","remedy":"replace the GPU"},`
		disk    = `{"id":"hardware.disks","area":"hardware","status":"fail","message":"sda fails","remedy":"replace sda"},`
		runtime = `{"id":"runtime.health",`
	)
	sick := func(reason, findings string) string {
		return strings.Replace(creating("", reason, "something new"), "nodeName: w1", "nodeName: sick", 1) + strings.Replace(sickNode, runtime, findings, 1)
	}
	check(t, map[string]fixture.Case{
		"an unrelated one comes first": {sick("FailedCreatePodSandBox", gpu+runtime), plan.Stuck, []string{"restart containerd", "!GPU"}},
		"none is related":              {sick("FailedMount", gpu+runtime), plan.Stuck, []string{"!containerd", "!GPU"}},
		"it is silenced":               {sick("FailedCreatePodSandBox", runtime+`"silenced":true,`), plan.Stuck, []string{"!containerd"}},
		"it has a cause":               {sick("FailedCreatePodSandBox", gpu+disk+runtime+`"causedBy":"hardware.disks",`), plan.Stuck, []string{"replace sda", "!restart containerd"}},
	})
}
