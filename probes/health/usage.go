package health

import (
	"slices"

	"nodevet/probes/words"
)

// Usage says who holds the resource that a check is short of.
type Usage struct {
	Unit Unit `json:"unit"`
	// Consumers are the largest holders, largest first. Near ties keep their earlier order.
	Consumers []Consumer `json:"consumers"`
	// Others is what the holders that are too small to list have between them.
	Others int64 `json:"others,omitempty"`
	// Unaccounted is what is in use, and for which no holder was found.
	Unaccounted int64 `json:"unaccounted,omitempty"`
	// Incomplete, when set, says why the amounts are lower bounds.
	Incomplete string `json:"incomplete,omitempty"`
	// OOMKilled names the pods in which the kernel killed a container for memory in the last hour.
	OOMKilled []string `json:"oomKilled,omitempty"`
}

// Unit is what an amount counts.
type Unit string

// The units.
const (
	Bytes            Unit = "bytes"
	Inodes           Unit = "inodes"
	Tasks            Unit = "tasks"
	InotifyInstances Unit = "inotifyInstances"
	Handles          Unit = "handles"
)

// ConsumerKind is what a consumer's name names.
type ConsumerKind string

// The kinds. A pod's name is namespace/name, and a path is a file or a directory.
const (
	ConsumerPod       ConsumerKind = "pod"
	ConsumerUnit      ConsumerKind = "unit"
	ConsumerCgroup    ConsumerKind = "cgroup"
	ConsumerProcess   ConsumerKind = "process"
	ConsumerPath      ConsumerKind = "path"
	ConsumerTmpfs     ConsumerKind = "tmpfs"
	ConsumerImages    ConsumerKind = "images"
	ConsumerJournal   ConsumerKind = "journal"
	ConsumerLogs      ConsumerKind = "logs"
	ConsumerCoreDumps ConsumerKind = "coreDumps"
	ConsumerReserved  ConsumerKind = "reserved"
	ConsumerKernel    ConsumerKind = "kernel"
)

// Consumer is one holder of a resource.
type Consumer struct {
	Kind   ConsumerKind `json:"kind"`
	Name   string       `json:"name,omitempty"`
	Amount int64        `json:"amount"`
	// Parts are the largest known shares of the amount, largest first.
	Parts []Part `json:"parts,omitempty"`
	// OOMKills counts the kernel's kills in the consumer's cgroup since that was created.
	OOMKills int64 `json:"oomKills,omitempty"`
	// Earlier marks an amount from an earlier scan that is no longer found, such as an evicted pod's.
	Earlier bool `json:"earlier,omitempty"`
}

// PartKind is the form in which a consumer holds a part of its amount.
type PartKind string

// The kinds of part.
const (
	PartEmptyDir      PartKind = "emptyDir"
	PartLogs          PartKind = "logs"
	PartWritableLayer PartKind = "writableLayer"
	PartDeletedFile   PartKind = "deletedFile"
	PartUnused        PartKind = "unused"
	PartTmpfs         PartKind = "tmpfs"
	PartZombies       PartKind = "zombies"
)

// Part is a share of a consumer's amount.
type Part struct {
	Kind PartKind `json:"kind"`
	// Name is the emptyDir's name, or the deleted file's path.
	Name string `json:"name,omitempty"`
	// Process holds the deleted file open, or fails to reap the zombies.
	Process string `json:"process,omitempty"`
	Amount  int64  `json:"amount"`
}

// printable returns a copy, since one scan's findings are shared by many results.
func (u *Usage) printable() *Usage {
	if u == nil {
		return nil
	}
	safe := *u
	safe.Consumers, safe.OOMKilled = slices.Clone(u.Consumers), slices.Clone(u.OOMKilled)
	for i := range safe.Consumers {
		consumer := &safe.Consumers[i]
		consumer.Name, consumer.Parts = words.Line(consumer.Name, maxFact), slices.Clone(consumer.Parts)
		for j := range consumer.Parts {
			part := &consumer.Parts[j]
			part.Name, part.Process = words.Line(part.Name, maxFact), words.Line(part.Process, maxFact)
		}
	}
	for i, pod := range safe.OOMKilled {
		safe.OOMKilled[i] = words.Line(pod, maxFact)
	}
	return &safe
}
