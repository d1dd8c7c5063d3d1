package filter_test

import (
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
)

func TestAVolumeDecidesWhereItsPodGoes(t *testing.T) {
	const mounts, asks = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", "accessModes: [ReadWriteOnce], storageClassName: late"
	const inB = "nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: " + byZone + ", operator: In, values: [b]}]}]}}"
	claim := func(rest string) string {
		return fixture.App(mounts) + fixture.Object("PersistentVolumeClaim", "data", rest)
	}
	bound := claim("spec: {volumeName: pv}, status: {phase: Bound}")
	waiting := claim("spec: {" + asks + ", resources: {requests: {storage: 1Gi}}}, status: {phase: Pending}")
	late := func(rest string) string {
		return fixture.Object("StorageClass", "late", "volumeBindingMode: WaitForFirstConsumer, "+rest)
	}
	const disk = "{name: v, awsElasticBlockStore: {volumeID: vol-1}}"
	checkPlacements(t, map[string]placement{
		"bound":               {bound + fixture.Object("PersistentVolume", "pv", "spec: {"+inB+"}"), "a1:volumeNodeAffinity a2:volumeNodeAffinity"},
		"by an old label":     {bound + "---\n{kind: PersistentVolume, metadata: {name: pv, labels: {" + byZone + ": a}}}\n", "b1:volumeZone"},
		"a free local volume": {waiting + late("provisioner: kubernetes.io/no-provisioner") + fixture.Object("PersistentVolume", "pv", "spec: {"+asks+", capacity: {storage: 1Gi}, "+inB+"}, status: {phase: Available}"), "a1:volumeBinding a2:volumeBinding"},
		"the class's zones":   {waiting + late("provisioner: d, allowedTopologies: [{matchLabelExpressions: [{key: "+byZone+", values: [a]}]}]"), "b1:volumeBinding"},
		"one disk twice":      {fixture.App("volumes: ["+disk+"]") + web("a1", "volumes: ["+disk+"]"), "a1:volumeInUse"},
		"the attach limit":    {bound + fixture.Object("PersistentVolume", "pv", "spec: {csi: {driver: d, volumeHandle: h}}") + fixture.Object("CSINode", "a2", "spec: {drivers: [{name: d, allocatable: {count: 0}}]}"), "a2:volumeLimit"},
	})
}
