package firewall

import (
	"fmt"
	"strings"

	"github.com/google/nftables"
	"github.com/google/nftables/userdata"
)

func nftChains(ipv6 bool) (chains []baseChain, err error) {
	own, word, tool := nftables.TableFamilyIPv4, "ip ", "iptables"
	if ipv6 {
		own, word, tool = nftables.TableFamilyIPv6, "ip6 ", "ip6tables"
	}
	for _, family := range []nftables.TableFamily{own, nftables.TableFamilyINet} {
		all, err := new(nftables.Conn).ListChainsOfTableFamily(family)
		if err != nil {
			return nil, fmt.Errorf("listing nftables' chains: %w", err)
		}
		for _, chain := range all {
			if chain.Hooknum == nil {
				continue
			}
			t := nftTable(chain.Table)
			switch _, classic := legacyPriorities()[t.name]; {
			case family == nftables.TableFamilyINet:
				t.name = "inet " + t.name
			case classic && chain.Name == strings.ToUpper(chain.Name):
				t.tool = tool
			default:
				t.name = word + t.name
			}
			chains = append(chains, baseChain{
				table: t, name: chain.Name, hook: Hook(*chain.Hooknum), priority: int(*chain.Priority),
				nat: chain.Type == nftables.ChainTypeNAT, drops: chain.Policy != nil && *chain.Policy == nftables.ChainPolicyDrop,
			})
		}
	}
	return chains, nil
}

func nftTable(of *nftables.Table) *table {
	conn := new(nftables.Conn) // It opens a socket for each call.
	return &table{
		tool: nft, name: of.Name,
		rules: once(func(chain string) ([]rule, error) {
			found, err := conn.GetRules(of, &nftables.Chain{Name: chain})
			if err != nil {
				return nil, fmt.Errorf("reading the chain %s: %w", chain, err)
			}
			rules := make([]rule, len(found))
			for i, r := range found {
				rules[i].expressions = r.Exprs
				rules[i].comment, _ = userdata.GetString(r.UserData, userdata.TypeComment)
			}
			return rules, nil
		}),
		elements: once(func(name string) (*set, error) {
			described, err := conn.GetSetByName(of, name)
			if err != nil {
				return nil, fmt.Errorf("reading the set %s: %w", name, err)
			}
			elements, err := conn.GetSetElements(described)
			if err != nil {
				return nil, fmt.Errorf("reading the set %s: %w", name, err)
			}
			s := &set{elements: elements, ranges: described.Interval}
			if len(elements) > 0 {
				s.keySize = len(elements[0].Key)
			}
			return s, nil
		}),
	}
}
