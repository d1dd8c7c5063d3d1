package findings

import (
	"fmt"

	"nodevet/probes/words"
)

// Peers is what a sample of other nodes shows of a failure that a shared service could cause.
type Peers struct {
	// Free peers have done the job that fails here, since it began to fail. Sharing ones have failed at it too.
	// The rest are Unseen: they have not tried, or their agents are silent.
	Free    int `json:"free,omitempty"`
	Sharing int `json:"sharing,omitempty"`
	Unseen  int `json:"unseen,omitempty"`
	// Own says that this is enough to blame the node.
	Own bool `json:"own,omitempty"`
}

func (p Peers) String() string {
	of := words.Count(p.Free+p.Sharing+p.Unseen, "peer")
	switch {
	case p.Own:
		return fmt.Sprintf("the fault is this node's own: the same job has worked meanwhile on %d of %s", p.Free, of)
	case p.Sharing > 0:
		return fmt.Sprintf("the fault may be shared: %d of %s had it too", p.Sharing, of)
	default:
		return "too few peers have shown yet whether the fault is this node's own"
	}
}

// Context gives the clauses that follow the message: what changed just before, and what the peers show.
func (f Finding) Context() string {
	var text string
	if f.AfterChange != "" {
		text += "; it " + f.AfterChange
	}
	if f.Peers != nil {
		text += "; " + f.Peers.String()
	}
	return text
}
