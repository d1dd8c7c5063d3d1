//go:build e2e && linux && long

package causes

import (
	"strings"
	"testing"

	"nodevet/probes/health"
)

// The lab's API server is at 10.96.0.1. A kubelet says within seconds that it is cut off, and for 30 more after the cure.
func testWhereThePathEnds(t *testing.T, p patient) {
	for _, c := range []struct{ name, induce, undo, says string }{
		{"a rule that drops its calls", "iptables -A OUTPUT -d 10.96.0.1 -j DROP", "iptables -D OUTPUT 1",
			`rule 1 of the chain OUTPUT .* drops packets for 10.96.0.1:443`},
		{"a rule that drops the replies",
			"nft 'add table inet guard; add chain inet guard in { type filter hook input priority 0; }; add rule inet guard in tcp sport 443 drop'",
			"nft delete table inet guard", `chain in \(nft, table inet guard\) drops the replies`},
		{"a route that discards them", "ip route add blackhole 10.96.0.0/16", "ip route del blackhole 10.96.0.0/16", "the route `blackhole 10.96.0.0/16`"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p.Fault(t, c.induce, c.undo)
			if got := p.says(t, "network.server", health.Fail, c.says); strings.Contains(got.Message, "{") {
				t.Errorf("a patch is quoted: %s", got.Message)
			}
		})
	}
	t.Run("a next hop that is gone", func(t *testing.T) {
		p.Fault(t, "ip route add 10.96.0.1 via 10.77.0.250", "ip route del 10.96.0.1")
		p.says(t, "kubelet.contact", health.Warn, "nothing answers for the next hop, 10.77.0.250")
	})
}
