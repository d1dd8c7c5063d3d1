// Package firewall says what this host's nftables and legacy iptables would do with a packet. It sends none.
// It reads the caller's own network namespace, on Linux, and needs the capability NET_ADMIN.
package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"nodevet/probes/words"
)

// Hook is a point on a packet's way through the kernel, numbered as netfilter does.
type Hook uint32

// The hooks. A packet of the host's own passes Output and Postrouting, and one for the host Prerouting and Input.
const (
	Prerouting Hook = iota
	Input
	Forward
	Output
	Postrouting
)

// Protocol is an IP protocol's number.
type Protocol uint8

// The usual protocols.
const (
	IPIP Protocol = 4
	TCP  Protocol = 6
	UDP  Protocol = 17
)

// Packet opens a connection, unless it is a Reply.
type Packet struct {
	Protocol Protocol
	From, To netip.AddrPort
	// In and Out name the links, as far as they are known at the hook.
	In, Out string
	// Size includes the IP header. 0 stands for a small packet.
	Size  int
	Reply bool
	// Mark and Translated are what rules have done to the packet so far.
	Mark       uint32
	Translated bool
	// markUnknown is set once a rule may have marked it. That outlasts the chain, as the mark would.
	markUnknown bool //nolint:unused,nolintlint // Only Linux traces packets.
}

// Verdict is what the rules do with a packet. The zero value lets it pass as it is.
type Verdict struct {
	// Blocked drops or rejects it.
	Blocked *Rule
	// Redirected gives it another destination.
	Redirected *Rule
}

// Rule is one rule, or a chain's policy.
type Rule struct {
	// Tool is the program that shows it, such as iptables-legacy or nft. For nft, Table begins with the family.
	Tool, Table string
	// Chains leads from the built-in chain to the one that holds the rule.
	Chains []string
	// Number counts from 1 within the chain. It is 0 for the policy.
	Number  int
	Comment string
	// Certain is false if the outcome rests on a match that cannot be worked out, such as an ipset or a rate limit.
	Certain bool
}

// Chain is the chain that holds the rule.
func (r *Rule) Chain() string { return r.Chains[len(r.Chains)-1] }

// Is reports whether both are the same rule. Either may be nil.
func (r *Rule) Is(other *Rule) bool {
	return r != nil && other != nil && r.Tool == other.Tool && r.Table == other.Table && r.Number == other.Number && slices.Equal(r.Chains, other.Chains)
}

// Under reports whether the way to the rule has a table or a chain with one of the words, in lower case, in its name.
func (r *Rule) Under(parts ...string) bool {
	way := strings.ToLower(r.Table + " " + strings.Join(r.Chains, " "))
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(way, part) })
}

// OfServices knows kube-proxy's rules, which follow the Services that any tenant can create.
func (r *Rule) OfServices() bool {
	return r.Under("kube-proxy", "kube-services", "kube-external", "kube-nodeports", "kube-fw-")
}

func (r *Rule) String() string {
	const longest = 100
	place := fmt.Sprintf("the chain %s (%s, table %s)", words.Line(r.Chain(), longest), r.Tool, words.Line(r.Table, longest))
	switch {
	case r.Number == 0:
		return "the policy DROP of " + place
	case r.Comment != "":
		return fmt.Sprintf("rule %d, %q, of %s", r.Number, words.Line(r.Comment, longest), place)
	default:
		return fmt.Sprintf("rule %d of %s", r.Number, place)
	}
}

// Command lists the rule's chain.
func (r *Rule) Command() string {
	if r.Tool == nft {
		return "nft -a list chain " + r.Table + " " + words.Shell(r.Chain())
	}
	return r.Tool + " -t " + r.Table + " -nvL " + words.Shell(r.Chain()) + " --line-numbers"
}

const nft = "nft"
