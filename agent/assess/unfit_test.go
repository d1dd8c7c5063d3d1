package assess

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// unfitWith judges a node on which each area has one check, named after it, that fails for the given reason.
func unfitWith(choice Unfit, failures map[health.Area]health.Result) findings.Verdict {
	rules := Rules{Unfit: choice}
	for area := range failures {
		check := Check{ID: health.ID(area), Area: area, MaxAge: time.Hour}
		if own := (health.Condition{Type: "GPUProblem"}); area == own.Area() {
			check.Custom = health.Custom{Reason: "NoGPU", Condition: own}
		}
		rules.Checks = append(rules.Checks, check)
	}
	s := Empty(rules)
	for i, check := range rules.Checks {
		result := failures[check.Area]
		result.ID = check.ID
		s = Assess(s, Inputs{Run: &Run{Check: i, Result: result}}, Instant{})
	}
	return conditionOf(s, conditions.Unfit).Verdict
}

func conditionOf(s *Snapshot, kind corev1.NodeConditionType) Condition {
	for _, c := range s.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return Condition{}
}

func TestWhatMakesANodeUnfit(t *testing.T) {
	type failures = map[health.Area]health.Result
	fails := func(reason health.Reason, problem health.ProblemType) health.Result {
		problem.Reason = reason
		return health.Problems{problem}.Classify(health.Failed(reason, "it fails"))
	}
	stopsKubelet := []health.Effect{{ID: health.ID(health.Kubelet)}}
	var (
		down    = fails("Down", health.ProblemType{Repair: health.Restart})
		full    = fails("Full", health.ProblemType{Shortage: true})
		noStart = fails("PodsCannotStart", health.ProblemType{Repair: health.Reboot, Mimics: []health.Area{health.Disk}})
		outside = fails("RegistryAway", health.ProblemType{Repair: health.Reboot, Shared: true, Causes: stopsKubelet})
		swap    = fails("SwapOn", health.ProblemType{Causes: stopsKubelet})
		starved = fails("CPUThrottled", health.ProblemType{Starvation: true, Causes: stopsKubelet})
		noGPU   = fails("NoGPU", health.ProblemType{})
	)
	noRunc := noStart
	noRunc.NoShortage = true
	for name, c := range map[string]struct {
		choice Unfit
		failures
		want bool
	}{
		"a dead runtime":               {failures: failures{health.Runtime: down}, want: true},
		"a setting that is an outage":  {failures: failures{health.Precondition: down}, want: true},
		"what a shared service causes": {failures: failures{health.Runtime: outside, health.Kubelet: down}},
		"pods that cannot start":       {failures: failures{health.Runtime: noStart}, want: true},
		"swap that stops the kubelet":  {failures: failures{health.Precondition: swap, health.Kubelet: down}, want: true},
		"swap alone":                   {failures: failures{health.Precondition: swap}},
		"pressure":                     {failures: failures{health.Disk: full, health.Memory: full, health.PIDs: full}},
		"pods on a full disk":          {failures: failures{health.Disk: full, health.Runtime: noStart}},
		"pods beside a full table":     {failures: failures{health.Network: full, health.Runtime: noStart}, want: true},
		"no runc on a full disk":       {failures: failures{health.Disk: full, health.Runtime: noRunc}, want: true},
		"a registry that is away":      {failures: failures{health.Runtime: outside}},
		"a check that cannot look":     {failures: failures{health.Runtime: unknown}},
		"a user's condition":           {failures: failures{"custom/GPUProblem": noGPU}},

		"a chosen user's condition": {Unfit{Conditions: []string{"default", "GPUProblem"}}, failures{"custom/GPUProblem": noGPU}, true},
		"chosen pressure":           {Unfit{Conditions: []string{"HostMemoryProblem"}}, failures{health.Memory: full}, true},
		"a default that is left":    {Unfit{Conditions: []string{"HostMemoryProblem"}}, failures{health.Kubelet: down}, false},
		"chosen, but outside":       {Unfit{Conditions: []string{"HostKubeletProblem"}}, failures{health.Kubelet: outside}, false},
		"what starvation causes":    {Unfit{}, failures{health.Starvation: starved, health.Kubelet: down}, false},
		"chosen, but starved":       {Unfit{Conditions: []string{"HostKubeletProblem", "HostStarvationProblem"}}, failures{health.Starvation: starved, health.Kubelet: down}, false},
		"no choice at all":          {Unfit{Conditions: []string{}}, failures{health.Kubelet: down}, false},
		"an ignored reason":         {Unfit{Ignore: []string{"Down"}}, failures{health.Kubelet: down}, false},
	} {
		want := map[bool]corev1.ConditionStatus{true: corev1.ConditionTrue, false: corev1.ConditionFalse}[c.want]
		if got := unfitWith(c.choice, c.failures); got.Status != want {
			t.Errorf("%s: got %+v, want %s", name, got, want)
		}
	}
}

func TestUnfitWaitsForTheFirstRoundAndKeepsItsTimeWhileTheCauseChanges(t *testing.T) {
	b := newBench(t)
	b.step(Inputs{Run: &Run{Check: kubelet, Result: pass}})
	b.step(Inputs{Run: &Run{Check: certificate, Result: pass}})
	b.expect(conditions.Unfit, "", "")
	b.hold(swap, pass, 1)
	b.expect(conditions.Unfit, corev1.ConditionFalse, "")

	b.hold(kubelet, dead, 3)
	since := conditionOf(b.Snapshot, conditions.Unfit).Since
	b.hold(certificate, health.Failed("CertificateExpired", "it has expired"), 3)
	b.hold(kubelet, pass, 20)
	b.expect(conditions.Unfit, corev1.ConditionTrue, "CertificateExpired see HostKubeletProblem")
	if now := conditionOf(b.Snapshot, conditions.Unfit).Since; !now.Equal(since) {
		t.Errorf("its time moved from %s to %s", since, now)
	}
}

func TestPodsThatFailedOnAFullDiskCountOnlyIfTheyFailAfterIt(t *testing.T) {
	const disk, pods = 0, 1
	b := newBench(t)
	b.Snapshot = Empty(Rules{RecoverHold: 2 * time.Second, Checks: []Check{
		{ID: "disk", Area: health.Disk, MaxAge: time.Hour, Problems: health.Problems{{Reason: "Full", Shortage: true}}},
		{ID: "pods", Area: health.Runtime, MaxAge: time.Hour, Problems: health.Problems{{Reason: "NoStart", Repair: health.Reboot, Mimics: []health.Area{health.Disk}}}},
		{ID: "other", Area: health.Kubelet, MaxAge: time.Hour},
	}})
	failNow := func() { b.hold(pods, health.Failed("NoStart", "no space left").TriedAt(b.now.Wall, "NoStart"), 1) }
	b.hold(disk, health.Failed("Full", "the disk is full"), 2)
	failNow()
	b.hold(disk, pass, 3600)
	b.expect(conditions.Unfit, corev1.ConditionFalse, "NoChosenFault")
	failNow()
	b.expect(conditions.Unfit, corev1.ConditionTrue, "NoStart")
}
