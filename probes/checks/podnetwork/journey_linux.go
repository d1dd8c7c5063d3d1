package podnetwork

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"nodevet/probes/firewall"
	"nodevet/probes/routes"
	"nodevet/probes/witness"
	"nodevet/probes/words"
)

const (
	anyPort      = 40000
	pluginRemedy = "restart the network plugin's pod on this node, and keep the host's network manager away from its links and routes"
)

// journey follows one failed probe out of the host and back, and notes what lies in its way.
type journey struct {
	*linuxHost
	probe witness.Probe
	// pod is the witness's address, and home the host's link to it.
	pod       netip.Addr
	home      routes.Link
	key       string
	peerHost  netip.Addr
	firewalls map[bool]*firewall.Ruleset

	findings               []cause
	servedHere, noEndpoint bool
}

func (j *journey) found(w weight, text, remedy string) {
	j.findings = append(j.findings, cause{weight: w, text: text, remedy: remedy})
}

// conclusion is the first thing that stops the packets, or else the weightiest finding.
func (j *journey) conclusion() (best cause) {
	for _, c := range j.findings {
		if best.text == "" || best.weight < proof && c.weight > best.weight {
			best = c
		}
	}
	best.servedHere = j.servedHere
	return best
}

// isPodLink reports whether a route ends at a pod of this node. Cilium's pods have links too, but its programs carry
// their packets past the kernel's tables.
func isPodLink(r routes.Route) bool {
	return !r.Default && !r.Local && !r.Gateway.IsValid() && (r.Link.Kind == "veth" || r.Link.Kind == "bridge") &&
		!strings.HasPrefix(r.Link.Name, "lxc") && !strings.HasPrefix(r.Link.Name, "cilium")
}

// leadsToNode reports whether a route is one that a network plugin keeps for another node's pods.
func leadsToNode(r routes.Route) bool {
	return !r.Default && (r.Gateway.IsValid() || r.Link.Overhead() > 0)
}

func (j *journey) follow(ctx context.Context) {
	home, err := routes.Lookup(routes.Query{To: j.pod})
	if err != nil || !isPodLink(home) {
		j.withoutPodLink(ctx)
		return
	}
	j.home = home.Link
	packet := &firewall.Packet{Protocol: firewall.UDP, From: netip.AddrPortFrom(j.pod, anyPort), To: j.probe.To, In: j.home.Name, Size: j.probe.Size}
	if j.probe.Test == witness.Service || j.probe.Test == witness.DNSOverTCP {
		packet.Protocol = firewall.TCP
	}
	j.trace(ctx, packet, firewall.Prerouting)
	if route, err := routes.Lookup(routes.Query{To: packet.To.Addr()}); err == nil && route.Local {
		j.toHost(ctx, packet)
	} else {
		j.throughHost(ctx, packet)
	}
	if !j.probe.Test.BetweenPeers() {
		j.services(ctx)
	}
	if j.conclusion().weight < proof && j.home.Kind == "bridge" && witness.Ping(j.pod, j.key) != nil {
		j.findings = append(j.findings, cause{
			weight: doubt, reason: reasonUnattributed, remedy: "compare `ip neighbor show dev " + j.home.Name + "` with the pods' own addresses",
			text: "even this host gets no answer from the witness over " + j.home.Name + ", where another pod can claim its address",
		})
	}
}

func (j *journey) withoutPodLink(ctx context.Context) {
	if was := j.past[j.probe.IPv6].home; isPodLink(was) {
		j.found(proof, "this host has lost the route to its own pods"+j.stateOf(was.Link), pluginRemedy)
		return
	}
	j.found(trail, "the network plugin carries the packets past this host's routes, so they cannot be followed", "")
	links, err := routes.Links()
	if err != nil {
		j.findings = append(j.findings, unreadable("the links", err))
	}
	for _, link := range links {
		if link.Port != 0 && link.Up && j.probe.Test.BetweenPeers() {
			j.underlay(ctx, link)
		}
	}
}

// toHost follows a packet for an address of the host's own: NodeLocal DNS, IPVS, or a control plane's API server.
func (j *journey) toHost(ctx context.Context, packet *firewall.Packet) {
	if j.probe.Test.BetweenPeers() && !packet.Translated {
		j.claimed(fmt.Sprintf("this host has taken the address %s for itself, as IPVS does for a Service's externalIPs", packet.To.Addr()), serviceRemedy)
	}
	j.servedHere = true
	j.trace(ctx, packet, firewall.Input)
	j.trace(ctx, replyTo(packet), firewall.Output, firewall.Postrouting)
	j.found(trail, fmt.Sprintf("the packets reach this host itself, at %s", packet.To), "see what should answer there, such as NodeLocal DNS or kube-proxy's IPVS")
}

func replyTo(p *firewall.Packet) *firewall.Packet {
	return &firewall.Packet{Protocol: p.Protocol, From: p.To, To: p.From, In: p.Out, Out: p.In, Size: p.Size, Reply: true, Translated: p.Translated}
}

func (j *journey) throughHost(ctx context.Context, packet *firewall.Packet) {
	j.forwards(j.home)
	out, routed := j.route(packet)
	if !routed {
		return
	}
	packet.Out, j.servedHere = out.Link.Name, packet.Translated && isPodLink(out)
	if j.probe.Test.BetweenPeers() {
		j.compare(out, packet)
	}
	j.trace(ctx, packet, firewall.Forward, firewall.Postrouting)
	if !j.probe.Test.BetweenPeers() && !packet.Translated && !j.noEndpoint {
		j.untranslated(ctx)
	}
	if j.servedHere {
		j.bridgeFilter()
	}
	j.fits(j.home, 0)
	j.fits(out.Link, 0)
	j.nextHop(out, packet.To.Addr())
	if out.Link.Overhead() > 0 {
		j.underlay(ctx, out.Link)
	}

	reply := replyTo(packet)
	j.forwards(out.Link)
	j.trace(ctx, reply, firewall.Prerouting)
	j.route(reply)
	j.trace(ctx, reply, firewall.Forward, firewall.Postrouting)
	remedy := ""
	if j.probe.Test == witness.FullSize {
		remedy = "check the MTU of the network between the nodes, which is not to be seen from this host"
	}
	j.found(trail, fmt.Sprintf("nothing on this host is seen to stop them, and they leave by %s for %s", out.Link.Name, cmp.Or(out.Gateway, packet.To.Addr())), remedy)
}

// forwards checks the setting of the link on which a packet comes in. IPv6 has one for the whole host.
func (j *journey) forwards(in routes.Link) {
	setting, file := "net.ipv4.conf."+in.Name+".forwarding", "/proc/sys/net/ipv4/conf/"+in.Name+"/forwarding"
	if j.pod.Is6() {
		setting, file = "net.ipv6.conf.all.forwarding", "/proc/sys/net/ipv6/conf/all/forwarding"
	} else if everywhere, err := j.Host.Sysctl("net.ipv4.ip_forward"); err == nil && everywhere == 0 {
		setting = "net.ipv4.ip_forward"
	}
	if slices.Equal(j.Host.ConfigLines(file), []string{"0"}) {
		j.found(proof, setting+" is 0", j.Advice().Sysctls(setting+"=1"))
	}
}

func (j *journey) route(p *firewall.Packet) (routes.Route, bool) {
	query := routes.Query{From: p.From.Addr(), To: p.To.Addr(), In: p.In, Mark: p.Mark}
	route, err := routes.Lookup(query)
	refusal, refused := errors.AsType[routes.Refusal](err)
	if !refused {
		if err != nil {
			j.findings = append(j.findings, unreadable("the routes", err))
		}
		return route, err == nil
	}
	text := fmt.Sprintf("the kernel finds no route from %s to %s (%v)", query.From, query.To, refusal)
	if barriers, _ := routes.Barriers(query); len(barriers) > 0 {
		j.found(proof, fmt.Sprintf("packets from %s to %s meet %s", query.From, query.To, words.Few(barriers)),
			"remove it, after a look at `ip rule` and `ip route show table all`")
	} else if back, err := routes.Lookup(routes.Query{To: query.From}); err == nil && p.In != "" && back.Link.Name != p.In {
		j.found(proof, fmt.Sprintf("rp_filter drops packets from %s on %s, since the route back is by %s", query.From, p.In, back.Link.Name),
			"correct that route, or set net.ipv4.conf.all.rp_filter to 2")
	} else {
		j.found(proof, text, pluginRemedy)
	}
	return route, false
}

// compare holds the route to a peer against the one that last worked. Many networks send pods' packets by the default route.
func (j *journey) compare(out routes.Route, p *firewall.Packet) {
	past := j.past[j.probe.IPv6]
	was, now := past.out.Link, out.Link
	if leadsToNode(out) {
		if was.Name == now.Name && (was.Port != now.Port || was.ID != now.ID) {
			j.found(proof, fmt.Sprintf("the tunnel %s has the UDP port %d and the id %d, and had %d and %d while it worked", now.Name, now.Port, now.ID, was.Port, was.ID),
				"delete the link, and restart the network plugin's pod on this node")
		}
		if was.Name == now.Name && was.MAC != now.MAC {
			j.found(hint, fmt.Sprintf("%s has the MAC address %s, and had %s while it worked, which other nodes may still use", now.Name, now.MAC, was.MAC), pluginRemedy)
		}
		return
	}
	if !leadsToNode(past.out) && (!past.at.IsZero() || !out.Default) {
		return
	}
	text := fmt.Sprintf("this host has no route to the pods of %s, so their packets leave by %s for %s", j.probe.Node, now.Name, cmp.Or(out.Gateway, p.To.Addr()))
	if rules, _ := routes.Barriers(routes.Query{From: j.pod, To: p.To.Addr(), In: p.In, Mark: p.Mark}); len(rules) > 0 {
		text += ", under " + words.Few(rules)
	}
	if past.at.IsZero() {
		links, _ := routes.Links()
		if i := slices.IndexFunc(links, func(l routes.Link) bool { return l.Port != 0 && !l.Up }); i >= 0 {
			text += j.stateOf(links[i])
		}
		j.found(hint, text, pluginRemedy)
		return
	}
	j.found(proof, text+j.stateOf(was), pluginRemedy)
}

// stateOf is a clause about a link that is down or gone.
func (j *journey) stateOf(link routes.Link) string {
	links, err := routes.Links()
	switch i := slices.IndexFunc(links, func(l routes.Link) bool { return l.Name == link.Name }); {
	case i >= 0 && !links[i].Up:
		return "; the link " + link.Name + " is down"
	case i < 0 && err == nil && link.Kind != "veth": // A pod's own link goes with the pod.
		return "; the link " + link.Name + " has gone"
	default:
		return ""
	}
}

func (j *journey) fits(link routes.Link, overhead int) {
	if needed := j.probe.Size + overhead; j.probe.Test == witness.FullSize && link.MTU < needed {
		j.found(proof, fmt.Sprintf("the MTU of %s is %d, and those packets need %d", link.Name, link.MTU, needed),
			fmt.Sprintf("run `ip link set %s mtu %d`, and correct the MTU in the host's network configuration", words.Shell(link.Name), needed))
	}
}

func (j *journey) nextHop(out routes.Route, to netip.Addr) {
	hop := cmp.Or(out.Gateway, to)
	neighbor, err := routes.NeighborOn(out.Link, hop)
	switch {
	case err != nil:
	case out.Link.Kind == "vxlan" && neighbor.MAC == nil:
		j.found(proof, fmt.Sprintf("the tunnel %s has no neighbor entry for %s", out.Link.Name, hop), pluginRemedy)
	case out.Link.Kind == "vxlan":
		if end, err := routes.TunnelEnd(out.Link, neighbor.MAC); err == nil && !end.IsValid() {
			j.found(proof, fmt.Sprintf("the tunnel %s has no forwarding entry for %s, which is the neighbor %s", out.Link.Name, neighbor.MAC, hop), pluginRemedy)
		} else if err == nil && j.peerHost.IsValid() && end != j.peerHost {
			j.found(hint, fmt.Sprintf("the tunnel %s sends to %s, and %s is at %s", out.Link.Name, end, j.probe.Node, j.peerHost), pluginRemedy)
		}
	case neighbor.Permanent:
		j.found(hint, fmt.Sprintf("the neighbor entry for %s is fixed at %s, which may be wrong", hop, neighbor.MAC),
			fmt.Sprintf("see `ip neighbor show dev %s nud permanent`, and delete the entries that are wrong", words.Shell(out.Link.Name)))
	case neighbor.Silent:
		j.found(hint, fmt.Sprintf("the neighbor %s does not answer on %s", hop, out.Link.Name), "check the route through that neighbor, and this host's VLAN or switch port")
	}
}

// underlay follows the tunnel's own packets, to the peer's host and from it.
func (j *journey) underlay(ctx context.Context, tunnel routes.Link) {
	if !j.peerHost.IsValid() {
		return
	}
	out, routed := j.route(&firewall.Packet{To: netip.AddrPortFrom(j.peerHost, 0)})
	if !routed {
		return
	}
	// The tunnel binds the host's address, which a routing rule may single out.
	bound := routes.Query{From: out.Source, To: j.peerHost}
	if other, err := routes.Lookup(bound); err == nil && (other.Gateway != out.Gateway || other.Link.Name != out.Link.Name) {
		rules, _ := routes.Barriers(bound)
		j.found(hint, fmt.Sprintf("the tunnel's packets from %s leave by %s for %s, under %s", out.Source, other.Link.Name, cmp.Or(other.Gateway, j.peerHost), words.Few(rules)),
			"see `ip rule`, and stop the program that adds that rule, such as nm-cloud-setup or a VPN")
	}
	j.fits(out.Link, tunnel.Overhead())
	j.nextHop(out, j.peerHost)
	protocol, size := firewall.UDP, 0
	if tunnel.Kind == "ipip" {
		protocol = firewall.IPIP
	} else if tunnel.Port == 0 {
		return
	}
	if j.probe.Size > 0 {
		size = j.probe.Size + tunnel.Overhead()
	}
	between := func(from, to netip.Addr, in, out string) *firewall.Packet {
		return &firewall.Packet{Protocol: protocol, From: netip.AddrPortFrom(from, anyPort), To: netip.AddrPortFrom(to, uint16(tunnel.Port)), In: in, Out: out, Size: size}
	}
	j.trace(ctx, between(out.Source, j.peerHost, "", out.Link.Name), firewall.Output, firewall.Postrouting)
	j.trace(ctx, between(j.peerHost, out.Source, out.Link.Name, ""), firewall.Prerouting, firewall.Input)
}
