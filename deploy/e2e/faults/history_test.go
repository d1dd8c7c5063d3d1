//go:build e2e && linux

package faults

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
	"nodevet/deploy/e2e/internal/rig"
)

func taintFight(t *testing.T, s *fixture) {
	s.start(t)
	name := s.node.Name
	for range 6 {
		for _, command := range [][]string{{"taint", "node", name, "a=1:NoSchedule"}, {"taint", "node", name, "a-"}, {"cordon", name}, {"uncordon", name}} {
			s.Kubectl(t, command...)
		}
	}
	s.node.AwaitTaint(t, corev1.TaintNodeUnschedulable, false)
	if reverts, err := s.agent.Metric("nodevet_taint_reverts_total"); reverts != 0 || err != nil {
		t.Errorf("a person's second thoughts were %v reverts (%v)", reverts, err)
	}

	const rounds, base = 10, `{"spec":{"taints":[{"key":"base","effect":"PreferNoSchedule"}]}}`
	s.Kubectl(t, "patch", "node", name, "--field-manager=sync", "-p", base)
	for i := range rounds {
		s.Kubectl(t, "taint", "node", name, fmt.Sprintf("contested=%d:PreferNoSchedule", i))
		s.Kubectl(t, "patch", "node", name, "--field-manager=sync", "-p", base)
	}
	lab.Eventually(t, lab.Timeout, func() error {
		var events corev1.EventList
		s.Get(t, "/api/v1/namespaces/default/events?fieldSelector=reason=TaintReverted,involvedObject.name="+name, &events)
		if len(events.Items) != 1 || events.Items[0].Count != rounds {
			return fmt.Errorf("want one Event with a count of %d: %+v", rounds, events.Items)
		}
		return nil
	})
}

func evictionLoop(t *testing.T, s *fixture) {
	s.start(t)
	s.Apply(t, rig.DiskHog(s.node.Name))
	s.node.AwaitCondition(t, rig.DiskProblem, corev1.ConditionTrue, "this has happened")
	looping := s.node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue, "the fault keeps returning", "give the workload default/cart a limit")
	t.Log(looping.Message)
	s.Kubectl(t, "delete", "deployment", "cart")
	s.history.Await(t, rig.DiskProblem, corev1.ConditionFalse)

	s.agent.Kill(t)
	s.agent = s.agent.Another(t)
	s.agent.AwaitHealthy(t)
	s.awaitOutput(t, func() string { return s.Nodevet(t, "explain", "node", s.node.Name).String() }, "nodefs.available failed", "because of the workload default/cart")
}
