package network

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/logs"
)

func TestTheNodesAddress(t *testing.T) {
	on := func(ip, link string, running bool) address {
		return address{netip.MustParseAddr(ip), link, true, running}
	}
	eth0, bridge := on("10.0.0.5", "eth0", true), on("10.244.0.1", "cni0", true)
	for name, c := range map[string]struct {
		setting string
		all     []address
		want    string
	}{
		"present":                 {"10.0.0.5", []address{bridge, eth0}, "OK the node's address 10.0.0.5 is on eth0"},
		"changed":                 {"10.0.0.4", []address{bridge, eth0}, "NodeAddressGone the kubelet's --node-ip 10.0.0.4 is no longer an address of this host, which has 10.0.0.5 on eth0"},
		"the second family":       {"10.0.0.5,fd00::5", []address{eth0}, "NodeAddressGone the kubelet's --node-ip fd00::5"},
		"only a family":           {"::", []address{eth0}, "OK"},
		"no carrier":              {"10.0.0.5", []address{on("10.0.0.5", "eth0", false)}, "LinkDown"},
		"another link is down":    {"", []address{on("192.168.0.5", "eth1", false), eth0}, "OK the node's address 10.0.0.5"},
		"only the pods' are left": {"", []address{on("127.0.0.1", "lo", true), on("fe80::1", "eth0", true), bridge}, "NodeAddressGone this host has no address"},
	} {
		check := addressCheck{host: hosttest.New(t).Host, list: func() ([]address, error) { return c.all, nil }}
		if got := check.judge(c.setting); !strings.HasPrefix(string(got.Reason)+" "+got.Message, c.want) {
			t.Errorf("%s: %s %s", name, got.Reason, got.Message)
		}
	}
}

func TestWhoseFaultALostContactIs(t *testing.T) {
	const request = `Get "https://10.96.0.1:443/apis/leases/w1?timeout=10s": `
	for err, want := range map[string][2]health.Status{
		request + "proxyconnect tcp: dial tcp 127.0.0.1:1080: connect: connection refused":     {health.Fail, health.Skip},
		request + "dial tcp 10.96.0.1:443: connect: network is unreachable":                    {health.Fail, health.Skip},
		request + "dial tcp 10.96.0.1:443: connect: connection refused":                        {health.Pass, health.Warn},
		request + "dial tcp: lookup api on 10.0.0.2:53: read udp: i/o timeout":                 {health.Pass, health.Warn},
		request + "dial tcp: lookup api on 127.0.0.53:53: read udp 127.0.0.1: i/o timeout":     {health.Pass, health.Warn},
		request + "dial tcp: lookup api: read udp [::1]:9->[::1]:53: read: connection refused": {health.Fail, health.Skip},
		request + "tls: failed to verify certificate: x509: unknown authority":                 {health.Pass, health.Fail},
		request + "dial tcp 127.0.0.1:6443: connect: connection refused":                       {health.Fail, health.Skip},
		"Unauthorized":                 {health.Pass, health.Fail},
		"the object has been modified": {health.Pass, health.Pass},
	} {
		var c contact
		for i := range 4 {
			if i == 2 && judgeContact(c.current, logs.Location{}).Status.IsProblem() {
				t.Errorf("%s counts after 7 seconds", err)
			}
			c.read(logs.Line{
				Text: fmt.Sprintf(`E1226 08:29:37.403394 378 controller.go:145] "Failed to ensure lease exists, will retry" err=%q`, err),
				Time: time.Unix(int64(7*i), 0),
			})
		}
		if got := [2]health.Status{judgeServer(c.current, logs.Location{}).Status, judgeContact(c.current, logs.Location{}).Status}; got != want {
			t.Errorf("%s: %v", err, got)
		}
	}
}

func TestAVaguerErrorDoesNotBreakTheSeries(t *testing.T) {
	var c contact
	for i := range 8 {
		err := []string{"can only access node lease with the same name", "forbidden"}[i%2]
		c.read(logs.Line{Text: fmt.Sprintf(`E1226 08:29:37.403394 1 a.go:1] "Unable to register node" err=%q`, err), Time: time.Unix(int64(4*i), 0)})
	}
	if got := judgeContact(c.current, logs.Location{}); got.Status != health.Fail || !strings.Contains(got.Message, "same name") {
		t.Errorf("%s: %s", got.Status, got.Message)
	}
}
