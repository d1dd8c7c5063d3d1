package witness

import (
	"context"
	"time"
)

// Directory is what the witnesses need of the API server. No call's cost grows with the cluster.
type Directory interface {
	// Sample returns up to so many running witnesses of other nodes. The same place gives much the same ones.
	Sample(ctx context.Context, place uint64, size int) ([]Peer, error)
	// Complain tells a node that this one cannot reach it. The pod network cannot carry that news.
	Complain(ctx context.Context, about string, complaint Complaint) error
	// Complaint returns the latest about this node, or the zero value.
	Complaint(ctx context.Context) (Complaint, error)
}

// Complaint is a node's word that it cannot reach another, with what does work for it.
type Complaint struct {
	About  string `json:"about"`
	By     string `json:"by"`
	Passes Set    `json:"passes"`
	Fails  Set    `json:"fails"`
	// OwnFault marks a node that has found a cause on its own host.
	OwnFault bool `json:"ownFault,omitempty"`
	// Time only tells one complaint from the next, since the nodes' clocks may differ.
	Time time.Time `json:"time"`
}

// Cluster is filled in by an agent that has an API server, before its checks start.
type Cluster struct{ Directory }
