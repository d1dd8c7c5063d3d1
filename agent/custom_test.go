package agent

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/findings"
	"nodevet/probes/health"
)

func (n *fakeNode) addCustom(id health.ID, condition health.Condition) {
	p := n.check(id, condition.Area())
	p.Custom = &health.Custom{Reason: "Broken", Condition: condition, Interval: time.Second, ProblemMetrics: condition.Origin != ""}
	n.suite.Checks = append(n.suite.Checks, p)
}

func (n *fakeNode) statusOf(kind corev1.NodeConditionType) corev1.ConditionStatus {
	if condition := findings.Condition(&n.Node, kind); condition != nil {
		return condition.Status
	}
	return ""
}

func TestARefusedConditionStopsNoOtherAndIsTriedAgain(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.addCustom("gpu", health.Condition{Type: "GPUProblem"})
		n.addCustom("fan", health.Condition{Type: "FanProblem"})
		n.Unlisted = []corev1.NodeConditionType{"GPUProblem"}
		n.start(t)
		n.set(health.KubeletHealth, kubeletDown)
		n.Pass(time.Minute)
		writes := n.Writes
		n.Pass(3 * time.Minute)
		if n.statusOf("HostKubeletProblem") != "True" || n.statusOf("FanProblem") != "False" || n.Writes != writes {
			t.Errorf("after %d more writes: %v", n.Writes-writes, n.Node.Status.Conditions)
		}
		if stats := n.agent.link.Stats(); !stats.Failing || !slices.Equal(stats.Refused, n.Unlisted) || strings.Count(n.log.String(), "condition=GPUProblem") != 1 {
			t.Errorf("%+v\n%s", stats, &n.log)
		}
		n.Unlisted = nil
		n.Pass(3 * time.Minute)
		if n.statusOf("GPUProblem") != "False" || n.agent.link.Stats().Failing {
			t.Errorf("it was not tried again: %v", n.Node.Status.Conditions)
		}
	})
}

func TestAConditionWhoseCheckIsGoneIsRemoved(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		builtIn := n.suite.Checks
		n.addCustom("gpu", health.Condition{Type: "GPUProblem"})
		n.set("gpu", health.Failed("Broken", "it is broken"))
		n.start(t)
		n.Pass(time.Minute)
		if traces, _ := findings.TracesOn(&n.Node); n.statusOf("GPUProblem") != "True" || !slices.Contains(traces.Conditions, "GPUProblem") {
			t.Errorf("cleanup would remove %v of %v", traces, n.Node.Status.Conditions)
		}
		n.stop()
		n.suite.Checks = builtIn
		n.start(t)
		if n.Pass(time.Minute); n.statusOf("GPUProblem") != "" {
			t.Error("it is still there")
		}
	})
}

func TestAConditionOfNodeProblemDetectorKeepsItsWordsAndMetrics(t *testing.T) {
	onFakeNode(t, func(t *testing.T, n *fakeNode) {
		n.addCustom("npd.fans.Broken", health.Condition{Type: "FanProblem", Origin: "fans", Reason: "FansTurn", Message: "all turn"})
		n.start(t)
		var got strings.Builder
		for _, result := range []health.Result{health.Failed("Broken", "fan 2 stands").WithRemedy("oil it"), health.Passed("fine")} {
			n.set("npd.fans.Broken", result)
			n.Pass(time.Minute)
		}
		for _, e := range n.Events {
			got.WriteString(e.Source.Component + " " + e.Type + " " + e.Reason + " " + e.Message + "\n")
		}
		const want = `fans Warning Broken Node condition FanProblem is now: True, reason: Broken, message: "fan 2 stands"
fans Normal FansTurn Node condition FanProblem is now: False, reason: FansTurn, message: "all turn"
`
		if scrape := n.agent.scrape(); got.String() != want || scrape.ProblemCounts["Broken"] != 1 || len(scrape.Problems) != 1 {
			t.Errorf("%s%v %v", &got, scrape.ProblemCounts, scrape.Problems)
		}
	})
}
