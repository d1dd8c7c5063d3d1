// Package witness is nodevet's pod on the pod network, and the agent's way to it. The witness sends packets only when
// its node's agent asks, over a socket that no other pod can reach, and it answers only other witnesses.
package witness

import (
	"encoding/json"
	"net/netip"
	"time"
)

const (
	// Port is the UDP port on which witnesses answer each other.
	Port = 20261
	// Volume is the pod's emptyDir.
	Volume = "run"
	// Socket is the file in that volume on which the witness takes the agent's requests.
	Socket = "sock"
)

// Test is one thing that the witness tries.
type Test uint8

// The tests, from the most basic.
const (
	Peers Test = iota
	FullSize
	Service
	DNSOverUDP
	DNSOverTCP
	tests
)

func (t Test) String() string {
	return [...]string{"peers", "full_size", "service", "dns_udp", "dns_tcp"}[t]
}

// BetweenPeers reports whether the test's other end is a witness.
func (t Test) BetweenPeers() bool { return t <= FullSize }

// IsDNS reports whether the test's other end is the cluster's DNS.
func (t Test) IsDNS() bool { return t >= DNSOverUDP }

// Path is a test over one IP family.
type Path struct {
	Test Test
	IPv6 bool
}

// Paths lists them all, from the most basic.
func Paths() (all []Path) {
	for test := range tests {
		all = append(all, Path{test, false}, Path{test, true})
	}
	return all
}

// Set is a set of paths.
type Set uint16

// Set returns the set that holds this path alone.
func (p Path) Set() Set {
	if p.IPv6 {
		return 2 << (2 * p.Test)
	}
	return 1 << (2 * p.Test)
}

// Has reports whether the set holds the path.
func (s Set) Has(p Path) bool { return s&p.Set() != 0 }

// Peer is the witness of another node.
type Peer struct {
	Node string
	// Key is its pod's UID, which only those who may read nodevet's pods know.
	Key       string
	Addresses []netip.Addr
	// Host is its node's address.
	Host netip.Addr
}

// Request is what the witness is asked to do.
type Request struct {
	// Test has it run each test once, with these peers.
	Test  bool
	Peers []Peer
	// Verdict is for it to keep. `nodevet check` has no peers to ask, and shows the agent's.
	Verdict json.RawMessage `json:",omitempty"`
}

// Report is its answer.
type Report struct {
	// Addresses and MTU are the witness's own.
	Addresses []netip.Addr
	MTU       int
	Probes    []Probe
	// Heard is what other witnesses have said since the last report.
	Heard []Testimony
	// Disturbed marks failures that prove nothing, since the witness is flooded or cannot reach even itself.
	Disturbed bool
	// DNSAnswered is whether the cluster's DNS has ever answered this witness.
	DNSAnswered bool
	// Verdict is given instead of the rest when no test was asked for, if the agent is still at work.
	Verdict json.RawMessage `json:",omitempty"`
}

// Probe is one test of one address.
type Probe struct {
	Path
	// Node is the peer's, if the other end is one.
	Node string
	To   netip.AddrPort
	// Size is that of a full-size packet.
	Size int
	// Attempts counts the tries. All but the last were lost, and with an Error so was that.
	Attempts int
	Latency  time.Duration
	Error    string
}

// Failed reports whether no attempt got an answer.
func (p Probe) Failed() bool { return p.Error != "" }

// Testimony is what works on another node, and what does not.
type Testimony struct {
	Passes, Fails Set
	// Age is how long ago that node began those tests.
	Age time.Duration
}

// OfServices leaves out the tests between peers.
func (t Testimony) OfServices() Testimony {
	const betweenPeers = 1<<(2*Service) - 1
	t.Passes, t.Fails = t.Passes&^betweenPeers, t.Fails&^betweenPeers
	return t
}

// Testify sums up probes for a node, leaving out those of that node itself.
func Testify(probes []Probe, to string) (t Testimony) {
	for _, path := range Paths() {
		passed, failed := 0, 0
		for _, p := range probes {
			switch {
			case p.Path != path, p.Node != "" && p.Node == to:
			case p.Failed():
				failed++
			default:
				passed++
			}
		}
		if passed > failed {
			t.Passes |= path.Set()
		} else if passed == 0 && failed > 0 {
			t.Fails |= path.Set()
		}
	}
	return t
}
