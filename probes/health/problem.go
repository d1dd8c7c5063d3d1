package health

import "slices"

// Repair is the least that a repair tool could do to end a problem. Only a failure that has one makes a node unfit.
type Repair int

// The repairs.
const (
	// NoRepair is for what passes by itself, or harms the node only through another problem.
	NoRepair Repair = iota
	Restart
	Reboot
	Replace
)

func (r Repair) String() string { return [...]string{"none", "restart", "reboot", "replace"}[r] }

// ProblemType declares one way in which a check fails. The check's Area gives its condition.
type ProblemType struct {
	Reason Reason
	Repair Repair
	// Shared marks a problem that a service outside the node, such as a registry, could cause on every node at once.
	// It calls for a repair only while peers prove, through Result.TriedAt, that they are free of it.
	Shared bool
	// Shortage marks a resource that has run out, which eviction or a falling load cures.
	Shortage bool
	// Starvation marks a daemon that is slowed, as a tenant's load can do. Neither it nor what it causes makes a node unfit.
	Starvation bool
	// Mimics lists the areas whose shortages also show as this problem. It calls for no repair if one of them may be its cause.
	Mimics []Area
	// AtRestart marks a problem with which the node would not come back from a reboot, even if it is only a warning now.
	AtRestart bool
	// Causes lists the problems of other checks that this one can bring about.
	Causes []Effect
	// Keywords are phrases in lower case. A component that fails for this reason says one of them, so other words rule
	// it out. Each must be narrow enough to miss other errors: "swap" would fit the feature gate NodeSwap.
	Keywords []string
}

// Effect is a problem in one check that a failure in another brings about.
type Effect struct {
	ID ID
	// Reason narrows the effect to one kind of problem. Empty means any.
	Reason Reason
}

// KubeletCannotStart is the effect of a setting that makes the kubelet exit.
func KubeletCannotStart() []Effect {
	return []Effect{{KubeletHealth, ReasonKubeletNotRunning}, {KubeletHealth, ReasonKubeletRestarting}}
}

// StopsKubelet declares a wrong setting that makes the kubelet exit with one of the keywords.
func StopsKubelet(reason Reason, keywords ...string) ProblemType {
	return ProblemType{Reason: reason, Causes: KubeletCannotStart(), Keywords: keywords}
}

// StopsPods declares a problem that makes new pods fail with one of the keywords.
func StopsPods(reason Reason, keywords ...string) ProblemType {
	return ProblemType{Reason: reason, Causes: []Effect{{ID: PodsStart}}, Keywords: keywords}
}

// Problems is all that one check declares.
type Problems []ProblemType

// CanCause reports whether one of the problems can bring about a problem of another check's.
func (all Problems) CanCause(id ID) bool {
	return slices.ContainsFunc(all, func(p ProblemType) bool {
		return slices.ContainsFunc(p.Causes, func(e Effect) bool { return e.ID == id })
	})
}

// ForeseeRestart reports whether any of the problems keeps the node from coming back.
func (all Problems) ForeseeRestart() bool {
	return slices.ContainsFunc(all, func(p ProblemType) bool { return p.AtRestart })
}

// ForRestart returns a classified result as it counts for a restart: a failure if the node would not come back with it,
// and otherwise a warning at most.
func (r Result) ForRestart() Result {
	if r.Type.AtRestart && (r.Status == Warn || r.Status == Fail) {
		r.Status = Fail
		return r
	}
	return r.AsWarning()
}

// Classify returns the result with the type that is declared for its reason.
func (all Problems) Classify(result Result) Result {
	result.Type = ProblemType{}
	if i := slices.IndexFunc(all, func(p ProblemType) bool { return p.Reason == result.Reason }); i >= 0 {
		result.Type = all[i]
	}
	return result
}
