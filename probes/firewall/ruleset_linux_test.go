package firewall

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
	"golang.org/x/sys/unix"
)

type (
	clauses = []expr.Any
	chains  = map[string][]clauses
)

var (
	accept, drop = clauses{&expr.Verdict{Kind: expr.VerdictAccept}}, clauses{&expr.Verdict{Kind: expr.VerdictDrop}}
	inIPSet      = clauses{&expr.Match{Name: "set", Info: &xt.Unknown{}}}
	loadPort     = &expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2}
	setMark      = clauses{&expr.Immediate{Register: 1, Data: word(1)}, &expr.Meta{Key: expr.MetaKeyMARK, SourceRegister: true, Register: 1}}
	isMarked     = clauses{&expr.Meta{Key: expr.MetaKeyMARK, Register: 1}, &expr.Cmp{Register: 1, Data: word(1)}}
)

func toPort(port byte) clauses {
	return clauses{loadPort, &expr.Cmp{Register: 1, Data: []byte{0, port}}}
}

func join(parts ...clauses) clauses { return slices.Concat(parts...) }

func onTo(kind expr.VerdictKind, chain string) clauses {
	return clauses{&expr.Verdict{Kind: kind, Chain: chain}}
}

// fate says what becomes of a DNS query that passes the chain "first", and then "last", whose policy is to drop.
func fate(t *testing.T, all chains) string {
	t.Helper()
	rules := &table{
		rules: func(chain string) (rules []rule, _ error) {
			for _, expressions := range all[chain] {
				rules = append(rules, rule{expressions: expressions})
			}
			return rules, nil
		},
		elements: func(string) (*set, error) { // The ports 50 to 59.
			return &set{keySize: 2, ranges: true, elements: []nftables.SetElement{{Key: []byte{0, 60}, IntervalEnd: true}, {Key: []byte{0, 50}}}}, nil
		},
	}
	ruleset := &Ruleset{chains: []baseChain{{table: rules, name: "first", hook: Forward}, {table: rules, name: "last", hook: Forward, drops: all["last"] != nil}}}
	packet := &Packet{Protocol: UDP, From: netip.MustParseAddrPort("10.244.1.2:40000"), To: netip.MustParseAddrPort("10.96.0.10:53")}
	verdict, err := ruleset.Trace(packet, Forward)
	if err != nil {
		t.Fatal(err)
	}
	if r := verdict.Blocked; r != nil {
		return fmt.Sprintf("%s %d %s", strings.Join(r.Chains, ">"), r.Number, map[bool]string{true: "drops", false: "may drop"}[r.Certain])
	}
	return "reaches " + packet.To.String()
}

func TestWhatTheRulesDoWithAPacket(t *testing.T) {
	const arrives = "reaches 10.96.0.10:53"
	between := func(low, high byte) clauses {
		return clauses{loadPort, &expr.Cmp{Op: expr.CmpOpGte, Register: 1, Data: []byte{0, low}}, &expr.Cmp{Op: expr.CmpOpLte, Register: 1, Data: []byte{0, high}}}
	}
	translate := clauses{&expr.Immediate{Register: 1, Data: []byte{10, 244, 2, 2}}, &expr.NAT{Type: expr.NATTypeDestNAT, RegAddrMin: 1}}
	for name, c := range map[string]struct {
		chains chains
		want   string
	}{
		"another port":     {chains{"first": {join(toPort(80), drop)}}, arrives},
		"its port":         {chains{"first": {join(toPort(80), accept), join(toPort(53), drop)}}, "first 2 drops"},
		"a range":          {chains{"first": {join(between(1, 52), drop), join(between(53, 54), drop)}}, "first 2 drops"},
		"a set":            {chains{"first": {join(clauses{loadPort, &expr.Lookup{SourceRegister: 1}}, drop)}}, "first 1 drops"},
		"all but a set":    {chains{"first": {join(clauses{loadPort, &expr.Lookup{SourceRegister: 1, Invert: true}}, drop)}}, arrives},
		"a jump":           {chains{"first": {onTo(expr.VerdictJump, "a")}, "a": {drop}}, "first>a 1 drops"},
		"a jump returns":   {chains{"first": {onTo(expr.VerdictJump, "a"), drop}}, "first 2 drops"},
		"a goto does not":  {chains{"first": {onTo(expr.VerdictGoto, "a"), drop}}, arrives},
		"a later policy":   {chains{"first": {accept}, "last": {}}, "last 0 drops"},
		"a translation":    {chains{"first": {translate}}, "reaches 10.244.2.2:53"},
		"a mark":           {chains{"first": {setMark}, "last": {join(isMarked, accept)}}, arrives},
		"a named counter":  {chains{"first": {join(clauses{&expr.Objref{Type: unix.NFT_OBJECT_COUNTER}}, drop)}}, "first 1 drops"},
		"an ipset":         {chains{"first": {join(inIPSet, drop)}}, "first 1 may drop"},
		"an ipset accepts": {chains{"last": {join(inIPSet, accept)}}, "last 0 may drop"},

		"an ipset marks in an earlier chain": {chains{"first": {join(inIPSet, setMark)}, "last": {join(isMarked, accept)}}, "last 0 may drop"},
		"a connection's mark is restored":    {chains{"first": {{&expr.Target{Name: "CONNMARK"}}}, "last": {join(isMarked, accept)}}, "last 0 may drop"},
		"a limit with a name":                {chains{"first": {join(clauses{&expr.Objref{Type: unix.NFT_OBJECT_LIMIT}}, drop)}}, "first 1 may drop"},
		"a limit for each port":              {chains{"first": {join(clauses{loadPort, &expr.Dynset{Exprs: clauses{&expr.Limit{Over: true}}}}, drop)}}, "first 1 may drop"},
		"a load that the library leaves out": {chains{"first": {join(toPort(53), clauses{&expr.Cmp{Register: 1, Data: []byte{0}}}, drop)}}, "first 1 may drop"},
	} {
		if got := fate(t, c.chains); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
