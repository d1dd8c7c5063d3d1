package diff

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/peers"
	"nodevet/probes/health"
)

// Report is the answer to `nodevet diff`.
type Report struct {
	APIVersion string `json:"apiVersion"`
	// Nodes holds the one that was asked about, or else those that differ or could not be compared.
	Nodes []Node `json:"nodes"`
	// Examined counts those that were compared, the equal ones too.
	Examined int `json:"examined"`
}

// Node is how one node compares with its peers.
type Node struct {
	Name        string       `json:"name"`
	Peers       []string     `json:"peers"`
	Differences []Difference `json:"differences"`
	// Doubts say what could not be compared.
	Doubts []string `json:"doubts,omitempty"`
}

// Compare compares one host with its peers, of which there must be one at least.
func Compare(h *Host, with []*Host) Node { return NewNorm(with).compare(h) }

func (n *Norm) compare(h *Host) Node {
	node := Node{Name: h.Name, Differences: n.Departures(h), Doubts: append(h.doubts(), n.doubts(h)...)}
	for _, peer := range n.peers {
		node.Peers = append(node.Peers, peer.Name)
	}
	return node
}

// NotCompared is the answer for a node that has no description, or no peer that has one.
func NotCompared(name, why string) Node {
	return Node{Name: name, Peers: []string{}, Differences: []Difference{}, Doubts: []string{name + " was not compared: " + why}}
}

// Major returns the differences that are not minor.
func (n Node) Major() []Difference {
	return slices.DeleteFunc(slices.Clone(n.Differences), func(d Difference) bool { return d.Minor })
}

// NewReport gives the answer about one node.
func NewReport(node Node) Report {
	return Report{APIVersion: health.APIVersion, Nodes: []Node{node}, Examined: min(len(node.Peers), 1)}
}

// Differs reports whether any node has a difference that is not minor.
func (r Report) Differs() bool {
	return slices.ContainsFunc(r.Nodes, func(n Node) bool { return len(n.Major()) > 0 })
}

// Doubtful reports whether anything could not be compared.
func (r Report) Doubtful() bool {
	return slices.ContainsFunc(r.Nodes, func(n Node) bool { return len(n.Doubts) > 0 })
}

// Sample gathers the peers of one node.
type Sample struct {
	Of *corev1.Node
	// AnyGroup takes the nodes of every OS, role and pool, since the user has chosen them.
	AnyGroup bool
	Now      time.Time
	Hosts    []*Host
}

// Add takes a node that is a peer with a living agent, and reports whether more are wanted.
func (s *Sample) Add(node *corev1.Node) (more bool) {
	known := node.Name == s.Of.Name || slices.ContainsFunc(s.Hosts, func(h *Host) bool { return h.Name == node.Name })
	if len(s.Hosts) < SampleSize && !known && (s.AnyGroup || peers.GroupOf(node) == peers.GroupOf(s.Of)) {
		if h, err := OfNode(node, s.Now); err == nil && h.Silent.IsZero() {
			s.Hosts = append(s.Hosts, h)
		}
	}
	return len(s.Hosts) < SampleSize
}

// Compare gives the answer, or says why there is none.
func (s *Sample) Compare() Node {
	switch h, err := OfNode(s.Of, s.Now); {
	case err != nil:
		return NotCompared(s.Of.Name, err.Error())
	case len(s.Hosts) == 0 && s.AnyGroup:
		return NotCompared(s.Of.Name, "no other node with those labels has a running agent that describes it")
	case len(s.Hosts) == 0:
		return NotCompared(s.Of.Name, "no other "+peers.GroupOf(s.Of).String()+" has a running agent that describes it; choose its peers with -l")
	default:
		return Compare(h, s.Hosts)
	}
}

// Fleet finds the outliers among all nodes. It keeps their packed descriptions, and unpacks a sample's worth at a time.
type Fleet struct {
	AnyGroup bool
	Now      time.Time
	groups   map[peers.Group]map[string]*corev1.Node
}

// Add takes a node. A later copy replaces an earlier one.
func (f *Fleet) Add(node *corev1.Node) {
	var group peers.Group
	if !f.AnyGroup {
		group = peers.GroupOf(node)
	}
	if f.groups == nil {
		f.groups = map[peers.Group]map[string]*corev1.Node{}
	}
	if f.groups[group] == nil {
		f.groups[group] = map[string]*corev1.Node{}
	}
	slim := &corev1.Node{}
	slim.Name, slim.Annotations, slim.Status.NodeInfo.KubeletVersion = node.Name, node.Annotations, node.Status.NodeInfo.KubeletVersion
	f.groups[group][node.Name] = slim
}

// Empty reports whether no node was added.
func (f *Fleet) Empty() bool { return len(f.groups) == 0 }

// Outliers puts first the nodes whose differences are likeliest to matter. Minor ones are left out unless all is set.
func (f *Fleet) Outliers(all bool) Report {
	r := Report{APIVersion: health.APIVersion, Nodes: []Node{}}
	var alone []Node
	for _, group := range f.groups {
		f.compareGroup(group, func(node Node) {
			if !all {
				node.Differences = node.Major()
			}
			if r.Examined += min(len(node.Peers), 1); len(node.Differences)+len(node.Doubts) > 0 {
				r.Nodes = append(r.Nodes, node)
			} else if len(node.Peers) == 0 {
				alone = append(alone, NotCompared(node.Name, "it has no peer; choose some with -l"))
			}
		})
	}
	// The one control plane of a cluster is no outlier, but a cluster of nothing else has not been shown to have none.
	if r.Examined == 0 {
		r.Nodes = append(r.Nodes, alone...)
	}
	weight := func(n Node) int {
		if len(n.Differences) == 0 {
			return -1
		}
		return n.Differences[0].weight()
	}
	slices.SortFunc(r.Nodes, func(a, b Node) int { return cmp.Or(weight(b)-weight(a), strings.Compare(a.Name, b.Name)) })
	return r
}

func (f *Fleet) compareGroup(group map[string]*corev1.Node, visit func(Node)) {
	names := slices.Sorted(maps.Keys(group))
	// The sample is spread over the names, which often go by age or by rack.
	var sample []*Host
	stride := max(1, len(names)/(SampleSize+1))
	for first := 0; first < stride && len(sample) <= SampleSize; first++ {
		for i := first; i < len(names) && len(sample) <= SampleSize; i += stride {
			if h, err := OfNode(group[names[i]], f.Now); err == nil && h.Silent.IsZero() {
				sample = append(sample, h)
			}
		}
	}
	norm := NewNorm(sample[:min(len(sample), SampleSize)])
	for _, name := range names {
		h, err := OfNode(group[name], f.Now)
		others := slices.DeleteFunc(slices.Clone(sample), func(peer *Host) bool { return peer.Name == name })
		switch {
		case err != nil:
			visit(NotCompared(name, err.Error()))
		case len(others) == 0:
			visit(Node{Name: name, Peers: []string{}, Differences: []Difference{}, Doubts: h.doubts()})
		case len(others) < len(sample): // A node has no vote on itself.
			visit(Compare(h, others))
		default:
			visit(norm.compare(h))
		}
	}
}
