package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestAClaimIsFollowedToItsCause(t *testing.T) {
	const mounts, asks = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", "accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}"
	claim := func(spec string) string {
		return fixture.App(mounts) + fixture.Object("PersistentVolumeClaim", "data", "spec: {"+asks+", "+spec+"}, status: {phase: Pending}")
	}
	bound := fixture.App(mounts) + fixture.Object("PersistentVolumeClaim", "data", "spec: {volumeName: pv}, status: {phase: Bound}")
	volume := func(spec, phase string) string {
		return fixture.Object("PersistentVolume", "pv", "spec: {accessModes: [ReadWriteOnce], storageClassName: manual, "+spec+"}, status: {phase: "+phase+"}")
	}
	class := func(name, rest string) string { return fixture.Object("StorageClass", name, rest) }
	const onHost = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [w9]}]}]}}"
	statefulSet := "---\nkind: StatefulSet\nmetadata: {name: app}\nspec: {template: {spec: {containers: [{name: c}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {" + asks + "}}]}\n"
	fixture.Check(t, map[string]fixture.Case{
		"claims not collected":  {fixture.App(mounts), plan.Undecided, []string{"lacks persistentvolumeclaims"}},
		"volumes not collected": {bound, plan.Undecided, []string{"lacks persistentvolumes"}},
		"classes not collected": {claim("storageClassName: fast"), plan.Undecided, []string{"lacks storageclasses"}},
		"limits not collected":  {bound + volume("csi: {driver: d, volumeHandle: h}", "Bound"), plan.Undecided, []string{"lacks csinodes"}},
		"all collected":         {fixture.Wide + bound + volume("csi: {driver: d, volumeHandle: h}", "Bound"), plan.Fits, nil},
		"no such claim":         {fixture.Wide + fixture.App(mounts) + fixture.Object("PersistentVolumeClaim", "dta", "spec: {}"), plan.Blocked, []string{"data does not exist", "claimName to dta"}},
		"the scheduler says so": {fixture.Pod("app", mounts, fmt.Sprintf(fixture.Refused, `persistentvolumeclaim "data" not found`)), plan.Blocked, []string{"data does not exist"}},
		"the scheduler found it": {
			fixture.Wide + fixture.Pod("app", mounts, fmt.Sprintf(fixture.Refused, "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims.")),
			plan.Blocked, []string{"a claim that is not bound", "describe pvc data", "!Create the claim"},
		},
		"no such class":    {claim("storageClassName: fats") + class("fast", "provisioner: d"), plan.Blocked, []string{"StorageClass fats, which does not exist", "storageClassName fast", "!delete"}},
		"volume too small": {fixture.Wide + claim("storageClassName: manual") + volume("capacity: {storage: 1Gi}", "Available"), plan.Blocked, []string{"capacity of 1Gi, not 2Gi"}},
		"released volume": {
			fixture.Wide + claim("storageClassName: manual") + volume("capacity: {storage: 2Gi}, persistentVolumeReclaimPolicy: Retain, claimRef: {namespace: default, name: data, uid: old}", "Released"),
			plan.Blocked, []string{"is Released", "the data stays", "!delete"},
		},
		"provisioner fails": {
			claim("storageClassName: fast") + class("fast", "provisioner: d") +
				fixture.Object("Event", "e", "type: Warning, reason: ProvisioningFailed, message: quota exceeded, involvedObject: {kind: PersistentVolumeClaim, namespace: default, name: data}"),
			plan.Blocked, []string{"says: quota exceeded"},
		},
		"its node is gone":         {bound + volume(onHost, "Bound"), plan.Blocked, []string{"there is no such node", "Bring w9 back", "!delete"}},
		"template with no default": {fixture.Wide + statefulSet + class("fast", "provisioner: d"), plan.Blocked, []string{"claim data-app-0 would not be bound"}},
		"template with a default":  {fixture.Wide + statefulSet + strings.Replace(class("fast", "provisioner: d"), "uid: u", "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}", 1), plan.Fits, nil},
		"pod that names its node": {
			fixture.Wide + fixture.Template("Job", mounts+", nodeName: w1") + fixture.Object("PersistentVolumeClaim", "data", "spec: {storageClassName: late}") + class("late", "provisioner: d, volumeBindingMode: WaitForFirstConsumer"),
			plan.Blocked, []string{"Replace nodeName"},
		},
	}, fixture.Node{Name: "w1", Labels: "kubernetes.io/hostname: w1"})
}
