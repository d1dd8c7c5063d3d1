package filter

import (
	"fmt"
	"slices"

	"nodevet/cmd/nodevet/internal/explain/kubectl"
	"nodevet/cmd/nodevet/internal/explain/objects"
)

// Kind is a kind of reason, as the JSON output names it.
type Kind string

// The kinds of reason for which a pod that has a node does not run, or does not end.
const (
	KindNode        Kind = "node"
	KindFinalizer   Kind = "finalizer"
	KindTerminating Kind = "terminating"
	KindFailed      Kind = "failed"
	KindReference   Kind = "reference"
	KindMount       Kind = "mount"
	KindSandbox     Kind = "sandbox"
	KindImage       Kind = "image"
	KindContainer   Kind = "container"
	KindStarting    Kind = "starting"
)

// Effort is what it takes to clear a reason. A fix is aimed at the node whose reasons add up to least, so the
// order says: do what the author meant, then heal or free the nodes that were meant for the pod, and only then
// move it onto nodes that are kept for something else.
type Effort float64

// The efforts, least first.
const (
	EffortTypo       Effort = 1 // a toleration or selector that was meant to match
	EffortIntended   Effort = 2 // a taint made for pods like this one, or one that is about to lift
	EffortUncordon   Effort = 3
	EffortRepair     Effort = 4
	EffortFree       Effort = 5 // plus the share of the request that is missing
	EffortRevive     Effort = 6.5
	EffortGrow       Effort = 7
	EffortCustom     Effort = 8
	EffortLeaving    Effort = 10
	EffortReserved   Effort = 12
	EffortRole       Effort = 25
	EffortRelabel    Effort = 30
	EffortNewMachine Effort = 100
)

// Cause is the part of a reason that decisions go by.
type Cause struct {
	Kind Kind
	// Key is what the reason is about: a taint's key, a label, a resource, a port or a claim.
	Key    string
	Effort Effort
	// Evictable is true if other pods are the cause, so that it ends when they leave the node.
	Evictable bool
	// Final is true if the node will never take the pod, so that nothing else is worth doing to it.
	Final bool
	// Shared is true if the remedy of the reason before this one clears both.
	Shared bool
	// Transient is true if nothing shows a fault, and the pod may only be starting or stopping.
	Transient bool
	// Uncertain is true if the input does not show whether that is all.
	Uncertain bool
}

// Why lets a reason that embeds a Cause hand it out.
func (c *Cause) Why() *Cause { return c }

// Reason is one thing that keeps a pod from running.
type Reason interface {
	Why() *Cause
	// Explain puts the reason into words. node is nil for a reason that belongs to no node.
	Explain(c *Cycle, node *Candidate) Wording
}

// Wording is a reason as people read it. Its parts are clauses.
type Wording struct {
	// Brief is a few words for the first line: for a node a noun, as in "a lack of CPU", and otherwise a clause.
	Brief string
	// Predicate completes a sentence whose subject is the node.
	Predicate string
	// Message stands alone. If it is empty, it is "the node" and the predicate.
	Message string
	// Evidence are further clauses, each told as a sentence of its own.
	Evidence []string
	NearMiss string
	// Remedies are ways out, best first. Any one is enough.
	Remedies []kubectl.Step
}

// Gap is a rule that applies to the pod, but could not be judged.
type Gap struct {
	Rule string
	// Kinds are the objects that it would take, if that is what is missing.
	Kinds []*objects.Kind
	// Next is what to look at instead, if anything.
	Next string
}

func unread[T any](rule string) Gap {
	return Gap{Rule: rule, Kinds: []*objects.Kind{objects.KindOf[T]()}}
}

// advise is a list of one remedy that has no command.
func advise(format string, args ...any) []kubectl.Step {
	return []kubectl.Step{{Text: fmt.Sprintf(format, args...)}}
}

func run(text string, commands ...string) kubectl.Step {
	return kubectl.Step{Text: text, Commands: commands}
}

// KeyedByPod reports whether the key of such a reason names a part of one pod, and so says nothing of what pods have in common.
func (k Kind) KeyedByPod() bool {
	return slices.Contains([]Kind{
		KindVolumeClaim, KindVolumeBinding, KindVolumeAffinity, KindVolumeZone, KindStorageCapacity, KindProvisioning,
		KindResourceClaim, KindDevices, KindImage, KindContainer, KindStarting,
	}, k)
}
