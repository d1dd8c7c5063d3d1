package firewall

import (
	"cmp"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"

	"nodevet/probes/host"
)

// deepest is the kernel's own limit on jumps within jumps.
const deepest = 16

// table gives the rules of either kind of firewall as nftables' expressions.
type table struct {
	tool, name string
	// rules reads a chain. A node may have a chain for each endpoint, so only those on a packet's way are read.
	rules func(chain string) ([]rule, error)
	// elements is nil for legacy iptables.
	elements func(set string) (*set, error)
}

type rule struct {
	expressions []expr.Any
	comment     string
}

type set struct {
	elements []nftables.SetElement
	keySize  int
	ranges   bool
}

// baseChain is a chain that a hook calls.
type baseChain struct {
	*table
	name     string
	hook     Hook
	priority int
	nat      bool
	drops    bool
}

// Ruleset is the firewall of one IP family. It keeps what it has read, so open a new one to see changes.
type Ruleset struct {
	chains []baseChain
	// local reports whether an address is the host's own.
	local isLocal
}

// Read opens the firewall for IPv4 or IPv6. It loads no kernel module.
func Read(h *host.Host, ipv6 bool) (*Ruleset, error) {
	chains, err := legacyChains(h, ipv6)
	if err != nil {
		return nil, err
	}
	if module := h.Module("nf_tables"); module != host.ModuleLoadable && module != host.ModuleMissing {
		modern, err := nftChains(ipv6)
		if err != nil {
			return nil, err
		}
		chains = append(chains, modern...)
	}
	slices.SortStableFunc(chains, func(a, b baseChain) int { return cmp.Compare(a.priority, b.priority) })
	return &Ruleset{chains: chains, local: localAddresses()}, nil
}

// Trace takes a packet through the hooks, and leaves in it what the rules have changed. Of several destinations that a
// rule picks at random, it takes one.
func (r *Ruleset) Trace(packet *Packet, hooks ...Hook) (verdict Verdict, err error) {
	for _, hook := range hooks {
		for _, chain := range r.chains {
			if chain.hook != hook || chain.nat && (packet.Reply || packet.Translated) {
				continue
			}
			w := walk{table: chain.table, packet: packet, local: r.local, verdict: &verdict}
			outcome, err := w.chain([]string{chain.name})
			if err != nil {
				return verdict, err
			}
			if outcome == returned && chain.drops {
				outcome, verdict.Blocked = dropped, w.at([]string{chain.name}, 0, "")
			}
			if outcome == dropped {
				return verdict, nil
			}
		}
	}
	return verdict, nil
}

// outcome is what a rule or a chain does with a packet.
type outcome int

const (
	continued outcome = iota
	returned
	accepted
	dropped
	redirected
	jumped
	went
)

// walk is one packet's way through one base chain.
type walk struct {
	*table
	packet  *Packet
	local   isLocal
	verdict *Verdict
	// doubtful is set once a rule has been passed over that might have let the packet through.
	doubtful bool
}

func (w *walk) at(path []string, number int, comment string) *Rule {
	return &Rule{Tool: w.tool, Table: w.name, Chains: slices.Clone(path), Number: number, Comment: comment, Certain: !w.doubtful}
}

// chain returns returned, accepted or dropped.
func (w *walk) chain(path []string) (outcome, error) {
	rules, err := w.rules(path[len(path)-1])
	if err != nil || len(path) > deepest {
		return returned, err
	}
	for i, rule := range rules {
		m := machine{walk: w, comment: rule.comment}
		result, err := m.run(rule.expressions)
		switch {
		case err != nil:
			return returned, err
		case result == continued:
		case m.unsure && result == dropped:
			suspect := w.at(path, i+1, m.comment)
			suspect.Certain, w.verdict.Blocked = false, cmp.Or(w.verdict.Blocked, suspect)
		case m.unsure && result != redirected:
			w.doubtful = true
		case result == dropped:
			w.verdict.Blocked = w.at(path, i+1, m.comment)
			return dropped, nil
		case result == redirected:
			w.verdict.Redirected, w.packet.To, w.packet.Translated = w.at(path, i+1, m.comment), m.destination, true
			return accepted, nil
		case result == jumped, result == went:
			if inner, err := w.chain(append(path, m.target)); err != nil || inner != returned || result == went {
				return inner, err
			}
		default:
			return result, nil
		}
	}
	return returned, nil
}

// once keeps what a reader has returned for each name.
func once[T any](read func(string) (T, error)) func(string) (T, error) {
	known := map[string]T{}
	return func(name string) (T, error) {
		if value, found := known[name]; found {
			return value, nil
		}
		value, err := read(name)
		if err == nil {
			known[name] = value
		}
		return value, err
	}
}
