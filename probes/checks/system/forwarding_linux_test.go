package system

import (
	"fmt"
	"strings"
	"testing"
)

// The CNI plugins turn forwarding on only for the families of a pod's addresses, and bridge only if it is their gateway.
func TestForwardingIsJudgedByWhatThePodsUse(t *testing.T) {
	const (
		gateway  = `{"type": "bridge", "bridge": "pods", "isGateway": true}`
		switched = `{"type": "bridge", "bridge": "pods"}`
		ptp      = `{"type": "ptp"}`
	)
	route6 := func(prefix, length, name string) string {
		return fmt.Sprintf("%s%028d %s %032[2]d 00 %032[2]d 00000100 00000001 00000000 00000001 %8[4]s\n", prefix, 0, length, name)
	}
	for _, c := range []struct {
		hostCase
		// forwards has a digit for IPv4 and one for IPv6. routed4 and routed6 are the pods' interface, if it has such a route.
		plugin, forwards, uplink, routed4, routed6 string
	}{
		{hostCase{name: "IPv6 pods on a host with both", status: pass}, ptp, "01", "eth0", "", "veth1"},
		{hostCase{name: "the same on a bridge", status: pass}, gateway, "01", "eth0", "", "pods"},
		{hostCase{name: "IPv4 pods", status: fail}, ptp, "01", "eth0", "veth1", ""},
		{hostCase{name: "pods with both, and no IPv4", status: fail}, gateway, "01", "eth0", "pods", "pods"},
		{hostCase{name: "pods with both, and no IPv6", status: warn, says: ipv6ForwardAll}, gateway, "10", "eth0", "pods", "pods"},
		{hostCase{name: "IPv6 pods and no IPv6", status: fail, says: "accept_ra"}, ptp, "10", "eth0", "", "veth1"},
		{hostCase{name: "IPv6 pods and neither", status: fail, says: ipv6ForwardAll}, ptp, "00", "eth0", "", "veth1"},
		{hostCase{name: "IPv6 on the host alone", status: pass}, ptp, "10", "eth0", "veth1", "eth0"},
		{hostCase{name: "IPv6 on a bridge that is left over", status: pass}, ptp, "10", "eth0", "veth1", "cni0"},
		{hostCase{name: "a bridge on the host's link", status: pass}, switched, "00", "pods", "pods", "pods"},
		{hostCase{name: "a bridge on another link", status: warn}, switched, "00", "eth0", "pods", ""},
		{hostCase{name: "Flannel's bridge is a gateway", status: fail}, `{"type": "flannel"}`, "00", "eth0", "cni0", ""},
	} {
		c.joined, c.write = true, files{
			forwardFile: c.forwards[:1], "/proc/sys/net/ipv6/conf/all/forwarding": c.forwards[1:], "/etc/cni/net.d/10.conf": c.plugin,
			"/proc/1/net/dev":        onlyInterface("veth1"),
			"/proc/1/net/route":      c.uplink + "\t00000000\t0100000A\t0003\t0\t0\t0\t00000000\t0\t0\t0\n",
			"/proc/1/net/ipv6_route": route6("fe80", "40", "veth1") + route6("ff00", "08", "veth1"),
		}
		for _, name := range []string{"eth0", "pods", "cni0"} {
			c.write["/proc/1/net/dev"] += name + ":" + strings.Repeat(" 0", 16) + "\n"
		}
		if c.routed4 != "" {
			c.write["/proc/1/net/route"] += c.routed4 + "\t0000F40A\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0\n"
		}
		if c.routed6 != "" {
			c.write["/proc/1/net/ipv6_route"] += route6("fd00", "40", c.routed6)
		}
		expectResults(t, Forwarding, c.hostCase)
	}
}
