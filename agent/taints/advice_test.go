package taints

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestATolerationIsAdvisedOnlyWhereItIsNeededAndSafe(t *testing.T) {
	for taint, want := range map[corev1.Taint]bool{
		{Key: "team", Effect: corev1.TaintEffectNoSchedule}:                                        true,
		{Key: "team", Effect: corev1.TaintEffectPreferNoSchedule}:                                  false,
		{Key: "nvidia.com/gpu", Effect: corev1.TaintEffectPreferNoSchedule}:                        false,
		{Key: "cloud.google.com/impending-node-termination", Effect: corev1.TaintEffectNoSchedule}: false,
		{Key: "state", Value: "disk-broken", Effect: corev1.TaintEffectNoExecute}:                  false,
	} {
		node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{taint}}}
		if remedy := (Catalogue{}).Explain(node, nil, time.Time{})[0].Remedy; strings.Contains(remedy, "a toleration") != want {
			t.Errorf("%s: %s", taint.ToString(), remedy)
		}
	}
}
