package health

import (
	"context"
	"slices"
	"time"

	"nodevet/probes/words"
)

// Occurrence is something that happened, such as an OOM kill or a daemon's crash. Those with one reason and subject
// are counted together.
type Occurrence struct {
	Reason Reason `json:"reason"`
	// Subject is what it happened to, such as a pod, a device or a daemon.
	Subject string `json:"subject"`
	// Message describes the latest one.
	Message string    `json:"message"`
	Count   int       `json:"count"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	// Check is the check that this may make fail. If it does, that failure is the one Warning Event for the fault.
	Check ID `json:"-"`
	// Failing says that the source already sees Check fail, so that the Event need not wait until that is believed.
	Failing bool `json:"-"`
	// Origin is the `source` of the node-problem-detector file whose rule found it, and so of its Event.
	Origin string `json:"-"`
}

// Occurred builds a single occurrence.
func Occurred(at time.Time, reason Reason, subject, message string) Occurrence {
	return Occurrence{Reason: reason, Subject: subject, Message: message, Count: 1, First: at, Last: at}
}

// Printable returns the occurrence with its outside text bounded and safe to show.
func (o Occurrence) Printable() Occurrence {
	const maxMessage = 512
	o.Subject, o.Message = words.Line(o.Subject, maxFact), words.Line(o.Message, maxMessage)
	return o
}

// Tally returns the list with the occurrence counted in, as its last entry. The list itself is not changed.
func Tally(list []Occurrence, o Occurrence) []Occurrence {
	list = slices.Clone(list)
	if i := slices.IndexFunc(list, o.SameKind); i >= 0 {
		o.Count, o.First = o.Count+list[i].Count, list[i].First
		list = slices.Delete(list, i, i+1)
	}
	return append(list, o)
}

// SameKind reports whether two occurrences are counted together.
func (o Occurrence) SameKind(other Occurrence) bool {
	return o.Reason == other.Reason && o.Subject == other.Subject
}

// MaxCheckpoint is the longest checkpoint that is stored, in bytes.
const MaxCheckpoint = 2048

// Source is a stream of things that happen between polls, such as a log. Several checks may share one.
type Source struct {
	// Name is the key under which its checkpoint is stored.
	Name string
	// Reasons lists the reasons of its occurrences, so that their counters start at zero.
	Reasons []Reason
	// Follow reports what happens after a checkpoint, until ctx ends. The checkpoint is the last one that an earlier
	// agent stored on the Node: it may be empty, damaged or from another boot. Only the agent calls it, and
	// calls it again if it panics.
	Follow func(ctx context.Context, checkpoint string, report func(Batch))
	// Past, when set, gives the occurrences of this boot, for a single pass over the host.
	Past func(ctx context.Context) []Occurrence
}

// Batch is what a source has read since its last one. A source gathers a flood into few batches.
type Batch struct {
	Occurrences []Occurrence
	// Checkpoint is all that the source needs to go on after a restart. It is stored in one write with the counts, so
	// nothing is counted twice. A new checkpoint alone causes no write.
	Checkpoint string
	// Recheck runs the source's checks out of turn.
	Recheck bool
}

// SourcesOf lists the sources of the checks that apply to this operating system, each once.
func SourcesOf(all []Check) []*Source {
	var sources []*Source
	for i := range all {
		if source := all[i].Source; source != nil && !all[i].Foreign() && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

// Incident is a span during which a check failed, once or again and again.
type Incident struct {
	Check  ID     `json:"check"`
	Reason Reason `json:"reason"`
	// Message is that of the latest failure.
	Message string `json:"message"`
	// CauseID tells apart the causes that share a reason.
	CauseID string `json:"causeId,omitempty"`
	// EarlierCauses are what else the check has failed for, oldest first.
	EarlierCauses []EarlierCause `json:"earlierCauses,omitempty"`
	// Count is how many times the check began to fail.
	Count int       `json:"count"`
	Since time.Time `json:"since"`
	// Until is zero while the check fails.
	Until time.Time `json:"until,omitzero"`
	// Culprits are who held the resource in the failures that have ended, the most frequent first.
	Culprits []Culprit `json:"culprits,omitempty"`
}

// EarlierCause is a cause of an incident that another has since replaced.
type EarlierCause struct {
	Reason  Reason    `json:"reason"`
	CauseID string    `json:"causeId,omitempty"`
	Message string    `json:"message"`
	Until   time.Time `json:"until"`
}

// Culprit is a consumer, and in how many of an incident's failures it stood out. Pods count by their workload.
type Culprit struct {
	Kind  ConsumerKind `json:"kind"`
	Name  string       `json:"name"`
	Count int          `json:"count"`
}
