package publish

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/assess"
	"nodevet/agent/conditions"
	"nodevet/agent/findings"
)

// difference is how far the Node is from a snapshot, by the most urgent part that differs.
type difference int

const (
	// inFigures is no difference, or one of numbers and wording alone. It waits for the heartbeat.
	inFigures difference = iota
	inCauses
	inCounts
	inTaints
	inStatus
)

// desiredStatus is what one snapshot wants on the Node.
type desiredStatus struct {
	conditions assess.Conditions
	findings   findings.Findings
	print      assess.Fingerprint
}

func desiredBy(s *assess.Snapshot) desiredStatus {
	bounded := s.Findings.Bounded()
	wanted := s.Conditions
	if gardenerWrites(s.Node) {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(c assess.Condition) bool { return c.Type == contestedType })
	}
	return desiredStatus{wanted, bounded, assess.FingerprintOf(&bounded)}
}

// contestedType is a name that Gardener's network-problem-detector uses too.
const contestedType corev1.NodeConditionType = "HostNetworkProblem"

// gardenerWrites reports whether that condition is Gardener's, and is still being renewed.
func gardenerWrites(node *corev1.Node) bool {
	const abandonedAfter = time.Hour
	c := findings.Condition(node, contestedType)
	return c != nil && (c.Reason == "NoNetworkProblems" || c.Reason == "FailedNetworkChecks") && time.Since(c.LastHeartbeatTime.Time) < abandonedAfter
}

// missingFrom says what the Node lacks. Two agents agree on statuses but not on each count or consumer, so those are
// compared with our own last write instead.
func (d desiredStatus) missingFrom(node *corev1.Node, stored *assess.Fingerprint) difference {
	if stored == nil || !d.print.SameChecks(*stored) {
		return inStatus
	}
	worst := inFigures
	for _, condition := range d.conditions {
		if !condition.ShownOn(node) {
			worst = max(worst, urgencyOf(condition.Type))
		}
	}
	return worst
}

// changedSince says what is new since an earlier write.
func (d desiredStatus) changedSince(written desiredStatus) difference {
	worst := inFigures
	switch {
	case !d.print.SameChecks(written.print):
		return inStatus
	case !d.print.SameTaints(written.print):
		worst = inTaints
	case !d.print.SameCounts(written.print):
		worst = inCounts
	case !d.print.SameCauses(written.print):
		worst = inCauses
	}
	for _, c := range d.conditions {
		if !slices.ContainsFunc(written.conditions, func(was assess.Condition) bool {
			return was.Type == c.Type && was.Status == c.Status && was.Reason == c.Reason && was.Since.Unix() == c.Since.Unix()
		}) {
			worst = max(worst, urgencyOf(c.Type))
		}
	}
	return worst
}

// urgencyOf ranks SystemTainted with the taints, since anyone who can taint the Node can make it flap.
func urgencyOf(kind corev1.NodeConditionType) difference {
	if kind == conditions.Tainted {
		return inTaints
	}
	return inStatus
}
