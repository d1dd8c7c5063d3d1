package podnetwork

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/witness"
)

func TestATableThatATenantCanFillExcusesTheNode(t *testing.T) {
	for want, files := range map[string]hosttest.Files{
		"the connection tracking table holds 990 of 1000": {
			"/proc/sys/net/netfilter/nf_conntrack_count": "990", "/proc/sys/net/netfilter/nf_conntrack_max": "1000",
		},
		"the ARP table holds": {
			"/proc/net/stat/arp_cache": "entries  allocs\n00010000 00000400\n", "/proc/sys/net/ipv4/neigh/default/gc_thresh3": "65536",
		},
	} {
		inspector := newInspector(&node.Env{Host: hosttest.New(t, files).Host})
		if got := inspector.explain(t.Context(), &round{}, make([]witness.Probe, 1))[0]; got.weight != excuse || !strings.HasPrefix(got.text, want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestKubeProxyIsBlamedOnlyWhereItIsKnownToRun(t *testing.T) {
	var body string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, body)
	}))
	proxy := kubeProxy{address: server.Listener.Addr().String()}
	for _, c := range [][2]string{
		{`{"lastUpdated": "2026-01-02 03:04:05.6 +0000 UTC", "nodeEligible": true}`, "kube-proxy cannot write its rules, which it last did at 2026-01-02 03:04:05"},
		{`{"nodeEligible": false}`, ""},
	} {
		body = c[0]
		if got, proven := proxy.fault(t.Context()); got != c[1] || proven != (got != "") {
			t.Errorf("%s gives %q, %t", body, got, proven)
		}
	}
	server.Close()
	if got, proven := proxy.fault(t.Context()); !proven || !strings.Contains(got, "not running") {
		t.Errorf("one that has gone gives %q, %t", got, proven)
	}
	if _, proven := (&kubeProxy{address: proxy.address}).fault(t.Context()); proven {
		t.Error("a node that has never had one is at fault")
	}
}
