package taints

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

func TestAKernelOrNetworkFaultExplainsASilentKubeletButALostGPUDoesNot(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	silent := WithDueTaints(&corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}}})
	for id, area := range map[health.ID]health.Area{"kernel.tasks": health.Kernel, "network.link": health.Network, "hardware.gpu": health.Hardware} {
		found := &findings.Findings{Time: at, Checks: []findings.Finding{{Area: area, Result: health.Result{ID: id, Status: health.Fail}}}}
		if blamed := (Catalogue{}).Explain(silent, found, at)[0].Check; (blamed == id) != (area != health.Hardware) {
			t.Errorf("with %s failing, the taint is blamed on %q", id, blamed)
		}
	}
}
