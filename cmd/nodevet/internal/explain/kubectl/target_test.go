package kubectl_test

import (
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestAFixGoesToThePodsOwner(t *testing.T) {
	for owner, want := range map[string]string{
		"apiVersion: apps/v1, kind: ReplicaSet, name: web-abc": `patch deployment/web --type=json -p '[{"op":"add","path":"/spec/template/spec/tolerations","value":[`,
		"apiVersion: apps/v1, kind: StatefulSet, name: db":     "kubectl -n default delete pod app",
		"apiVersion: batch/v1, kind: Job, name: once":          "patch pod/app",
	} {
		objects := strings.Replace(fixture.App(""), "namespace: default", "labels: {pod-template-hash: abc}, ownerReferences: [{controller: true, "+owner+"}]", 1)
		fixture.Reads(t, fixture.Ask(t, objects, fixture.Node{Name: "w1", Taints: "team=a"}), want)
	}
}
