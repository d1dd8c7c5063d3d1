// Package network checks the node's own network: its address, its link, and whether the kubelet reaches the API server.
package network

import (
	"context"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	addressID health.ID = "network.address"

	reasonAddressGone health.Reason = "NodeAddressGone"
	reasonLinkDown    health.Reason = "LinkDown"
)

// address is one of the host's.
type address struct {
	netip.Addr
	link string
	// up marks a link that is switched on, and running one that also has a carrier.
	up, running bool
}

type addressCheck struct {
	host *host.Host
	list func() ([]address, error)
	// holds is the cheap test that an address is as it was. It may say no when it cannot tell.
	holds func(address) bool
	// last are the node's addresses when the check last passed, and lastSetting the --node-ip of that time.
	last        []address
	lastSetting string
}

// Address checks that the host has the node's address, on a link that is up.
func Address(env *node.Env) health.Check {
	h, causes := env.Host, []health.Effect{{ID: serverID}, {ID: contactID}}
	check := &addressCheck{host: h, list: listAddresses, holds: holds}
	shared := sync.OnceValue(func() bool {
		return runtime.GOOS != string(health.Linux) || h.BestEffort().Exists("/proc/self/ns/net") && !h.Apart("net")
	})
	return health.Check{
		ID: addressID, Area: health.Network, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true,
		Problems: health.Problems{{Reason: reasonAddressGone, Repair: health.Reboot, Causes: causes}, {Reason: reasonLinkDown, Repair: health.Reboot, Causes: causes}},
		Reads:    "the kubelet's --node-ip, the default route, and the host's addresses and links",
		Why:      "A node whose address has gone can stay Ready, while logs, exec and traffic from other nodes go to the old one.",
		Run: func(ctx context.Context) health.Result {
			// The kernel lists the addresses of the caller's own network, whatever the host root.
			if !shared() {
				return health.Skipped("nodevet is not on this host's network")
			}
			return check.judge(env.Kubelet.Look(ctx).Settings.NodeIP)
		},
	}
}

// listAddresses returns those of every link. Its cost grows with the number of pods, so a healthy node is spared it.
func listAddresses() ([]address, error) {
	links, err := net.Interfaces()
	var all []address
	for _, link := range links {
		if ofPods(link.Name) {
			continue
		}
		prefixes, _ := link.Addrs()
		for _, prefix := range prefixes {
			if parsed, err := netip.ParsePrefix(prefix.String()); err == nil {
				all = append(all, address{parsed.Addr().Unmap(), link.Name, link.Flags&net.FlagUp != 0, link.Flags&net.FlagRunning != 0})
			}
		}
	}
	return all, err
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// ofPods knows the links of which there is one for each pod, and kube-proxy's, which has an address for each Service.
func ofPods(link string) bool {
	return hasPrefix(link, "veth", "cali", "lxc", "eni", "azv", "gke", "kube-ipvs")
}

// leadsOut reports whether other hosts could reach this one at an address.
func (a address) leadsOut() bool {
	return a.IsGlobalUnicast() && !hasPrefix(a.link, "cni", "cbr", "docker", "flannel", "cilium", "tunl", "vxlan", "weave", "virbr", "br-", "nodelocaldns")
}

func (c *addressCheck) judge(setting string) health.Result {
	if setting == c.lastSetting && len(c.last) > 0 && !slices.ContainsFunc(c.last, func(a address) bool { return !c.holds(a) }) {
		return c.passed()
	}
	all, err := c.list()
	if err != nil {
		return health.Unreadable("the host's addresses", err)
	}
	result := c.judgeAll(all, setting)
	if result.Status == health.Fail && c.host.Booting() {
		return result.WhileBooting()
	}
	return result
}

func (c *addressCheck) passed() health.Result {
	return health.Passed("the node's address %s is on %s, which is up", c.last[0].Addr, c.last[0].link)
}

func (c *addressCheck) judgeAll(all []address, setting string) health.Result {
	outward := slices.DeleteFunc(slices.Clone(all), func(a address) bool { return !a.leadsOut() })
	var own []address
	for text := range strings.SplitSeq(setting, ",") {
		// The unspecified address only picks a family.
		wanted, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil || wanted.IsUnspecified() {
			continue
		}
		i := slices.IndexFunc(all, func(a address) bool { return a.Addr == wanted })
		if i < 0 {
			return health.Failed(reasonAddressGone, "the kubelet's --node-ip %s is no longer an address of this host, which has %s", wanted, spell(outward)).
				WithRemedy("give the host that address again and make it static, or correct --node-ip and restart the kubelet").
				WithFacts(health.Facts{Wanted: wanted.String()})
		}
		own = append(own, all[i])
	}
	if len(own) == 0 && len(outward) == 0 {
		return health.Failed(reasonAddressGone, "this host has no address that other nodes can reach").
			WithRemedy("check its link, its DHCP lease and its network configuration")
	}
	if len(own) == 0 {
		own = []address{c.chosen(outward)}
	}
	for _, a := range own {
		switch facts := (health.Facts{Device: a.link}); {
		case !a.up:
			return health.Failed(reasonLinkDown, "the link %s, which has the node's address %s, is switched off", a.link, a.Addr).
				WithRemedy("bring it up with the host's network manager, which also restores its routes").WithFacts(facts)
		case !a.running:
			return health.Failed(reasonLinkDown, "the link %s, which has the node's address %s, is down: it has no carrier", a.link, a.Addr).
				WithRemedy("check its cable and its switch port, or the virtual machine's network device").WithFacts(facts)
		}
	}
	c.last, c.lastSetting = own, setting
	return c.passed()
}

// chosen picks an address as a kubelet without --node-ip does: by the default route. A link that goes down takes that route along.
func (c *addressCheck) chosen(outward []address) address {
	routes, _ := c.host.DefaultRoutes()
	for _, fits := range []func(address) bool{
		func(a address) bool { return a.running && len(routes) > 0 && a.link == routes[0].Interface },
		func(a address) bool { return len(routes) == 0 && len(c.last) > 0 && a.Addr == c.last[0].Addr },
		func(a address) bool { return a.running },
	} {
		if i := slices.IndexFunc(outward, fits); i >= 0 {
			return outward[i]
		}
	}
	return outward[0]
}

func spell(addresses []address) string {
	if len(addresses) == 0 {
		return "none"
	}
	var names []string
	for _, a := range addresses {
		names = append(names, a.String()+" on "+a.link)
	}
	return words.Few(names)
}
