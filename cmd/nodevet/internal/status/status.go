// Package status says which nodes are unwell and why, from what the Nodes and the agents' pods hold.
package status

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"nodevet/agent/findings"
	"nodevet/agent/taints"
	"nodevet/cmd/nodevet/internal/diff"
	"nodevet/probes/health"
)

// State is how a node is, in one word.
type State string

// The states.
const (
	Failing State = "failing"
	Unknown State = "unknown"
	Warning State = "warning"
	Healthy State = "healthy"
	// silenced is what people are shown for a node that is Healthy only because its problems are silenced.
	silenced State = "silenced"
)

// worstFirst is the order of the states.
func worstFirst() []State { return []State{Failing, Unknown, Warning, silenced, Healthy} }

func (s State) rank() int { return slices.Index(worstFirst(), s) }

// Report is the answer to `nodevet status`.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// AsOf is the time that ages are counted from. With FromFiles it is the newest time in them.
	AsOf      time.Time `json:"asOf"`
	FromFiles bool      `json:"fromFiles,omitempty"`
	// Nodes are worst first.
	Nodes []*Node `json:"nodes"`
}

// Node is the state of one node.
type Node struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Silenced marks a Healthy node that has problems, all of them silenced.
	Silenced bool `json:"silenced,omitempty"`
	// Problems are worst first, with each cause before its consequences.
	Problems []Problem `json:"problems"`
	Traits   Traits    `json:"traits,omitempty"`
	// Omitted counts what the agent had no room for on the Node.
	Omitted findings.Omitted `json:"omitted,omitzero"`
	// ReportedAt is when the agent last wrote to the Node.
	ReportedAt time.Time `json:"reportedAt,omitzero"`
	// Differences are the most telling ones from its peers. Only an unwell node that was asked for by name has them.
	Differences []diff.Difference `json:"differences,omitempty"`
	// Detail has the taints and the history. Only a node that was asked for by name has it.
	Detail *taints.NodeReport `json:"detail,omitempty"`
}

// Problem is one reason why a node is not healthy.
type Problem struct {
	// Check is a check's id, "agent" for the agent itself, or the key of a taint that no check accounts for.
	Check string `json:"check"`
	// State is what this problem makes of the node.
	State    State     `json:"state"`
	Reason   string    `json:"reason"`
	Message  string    `json:"message"`
	Remedy   string    `json:"remedy,omitempty"`
	Since    time.Time `json:"since,omitzero"`
	CausedBy health.ID `json:"causedBy,omitempty"`
	// AfterChange and Peers are as in the finding.
	AfterChange string          `json:"afterChange,omitempty"`
	Peers       *findings.Peers `json:"peers,omitempty"`
	// Silenced marks a problem that does not count towards the node's state, and Silence is the entry that names it.
	Silenced bool           `json:"silenced,omitempty"`
	Silence  health.Silence `json:"silence,omitzero"`
}

// NewReport puts the nodes in order.
func NewReport(nodes []*Node, asOf time.Time, fromFiles bool) Report {
	slices.SortFunc(nodes, func(a, b *Node) int {
		return cmp.Or(a.shownState().rank()-b.shownState().rank(), strings.Compare(a.Name, b.Name))
	})
	return Report{APIVersion: health.APIVersion, AsOf: asOf.UTC().Truncate(time.Second), FromFiles: fromFiles, Nodes: append([]*Node{}, nodes...)}
}

// Worst is the state of the worst node.
func (r Report) Worst() State {
	if len(r.Nodes) == 0 {
		return Unknown
	}
	return r.Nodes[0].State
}

// Unwell returns the nodes that are not healthy.
func (r Report) Unwell() []*Node {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool { return n.State == Healthy })
}

// Changes returns the nodes whose state or main problem is not what it was, and the names of those that have gone.
func (r Report) Changes(before Report) (changed Report, gone []string) {
	was := map[string]kind{}
	for _, node := range before.Nodes {
		was[node.Name] = node.kind()
	}
	changed = r
	changed.Nodes = slices.DeleteFunc(slices.Clone(r.Nodes), func(n *Node) bool {
		defer delete(was, n.Name)
		return was[n.Name] == n.kind()
	})
	for _, node := range before.Nodes {
		if _, left := was[node.Name]; left {
			gone = append(gone, node.Name)
		}
	}
	return changed, gone
}

// kind is what like nodes have in common.
type kind struct {
	state         State
	check, reason string
}

func (n *Node) kind() kind { return kind{n.shownState(), n.main().Check, n.main().Reason} }

func (n *Node) shownState() State {
	if n.Silenced {
		return silenced
	}
	return n.State
}

// main is the problem that decides the state, or the zero value for a node that has none.
func (n *Node) main() Problem {
	if len(n.Problems) == 0 {
		return Problem{}
	}
	return n.Problems[0]
}
