package firewall

import (
	"strings"
	"testing"
)

func TestKubeProxysRulesAreKnownByTheWayToThem(t *testing.T) {
	for way, want := range map[string]bool{
		"nat PREROUTING KUBE-SERVICES KUBE-SVC-A": true, "filter INPUT KUBE-EXTERNAL-SERVICES": true, "kube-proxy filter-forward": true,
		"filter INPUT KUBE-FIREWALL": false, "filter FORWARD KUBE-ROUTER-FORWARD": false,
	} {
		names := strings.Fields(way)
		if (&Rule{Table: names[0], Chains: names[1:]}).OfServices() != want {
			t.Errorf("%s: want %t", way, want)
		}
	}
}
