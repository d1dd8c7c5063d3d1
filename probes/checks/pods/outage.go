package pods

import (
	"slices"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs/signature"
)

// outage is a failure of pods.start. It outlasts the pods that showed it, since silence is no recovery.
type outage struct {
	diagnosis
	// since is when every one of those pods had last failed.
	since  time.Time
	result health.Result
}

var stepNames = map[signature.Step]string{
	signature.Sandbox: "Sandbox", signature.Network: "Network", signature.SandboxProcess: "SandboxProcess", signature.TokenMount: "TokenMount",
	signature.Container: "Container", signature.ContainerProcess: "ContainerProcess", signature.Pull: "Pull",
}

// newOutage puts in the result's facts all that storedOutage needs.
func newOutage(v verdict, result health.Result) *outage {
	d := v.alike[0].diagnosis
	since := slices.MinFunc(v.alike, func(a, b failure) int { return a.last.Compare(b.last) }).last
	result.Facts.Name, result.Facts.Found, result.Facts.Wanted, result.Facts.LastSeen = stepNames[d.step], string(d.fault), d.subject, since
	latest := slices.MaxFunc(v.alike, func(a, b failure) int { return a.last.Compare(b.last) }).last
	result.NoShortage = d.rulesOutShortage()
	return &outage{d, since, result.TriedAt(latest, result.Reason)}
}

// storedOutage is nil for a result that is none, or is from a release that blamed the node on less evidence.
func storedOutage(last health.Result) *outage {
	for step, name := range stepNames {
		if facts := last.Facts; last.Status == health.Fail && name == facts.Name && !facts.LastSeen.IsZero() {
			d := diagnosis{step: step, fault: signature.Fault(facts.Found), subject: facts.Wanted}
			last.Silenced, last.NoShortage = false, d.rulesOutShortage()
			return &outage{d, facts.LastSeen, last.TriedAt(facts.LastSeen, last.Reason)}
		}
	}
	return nil
}

func (o *outage) endedBy(starts []start) bool {
	return slices.ContainsFunc(starts, func(s start) bool { return s.at.After(o.since) && s.passes(o.diagnosis) })
}

// rulesOutShortage leaves out the images, which the kubelet deletes when a disk fills.
func (d diagnosis) rulesOutShortage() bool {
	return slices.Contains([]signature.Fault{
		signature.RuntimeProgramMissing, signature.HostProgramMissing, signature.FileMissing, signature.CgroupDriversDiffer,
	}, d.fault)
}
