package podnetwork

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/firewall"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/routes"
	"nodevet/probes/witness"
)

// rememberEvery is how often the way of healthy traffic is noted.
const rememberEvery = 5 * time.Minute

// way is how packets travelled to other nodes' pods when they last arrived.
type way struct {
	at time.Time
	// home leads to this node's pods.
	home, out routes.Route
}

// linuxHost follows a failed test's packets through the kernel's tables.
type linuxHost struct {
	*node.Env
	past  map[bool]way
	proxy kubeProxy
	// uplink is the link to other nodes as it was at the last inspection, and counted when.
	uplink  routes.Link
	counted time.Time
}

func newInspector(env *node.Env) inspector {
	// A failed read becomes a finding of its own here.
	view := *env
	view.Host = env.Host.BestEffort()
	return &linuxHost{Env: &view, past: map[bool]way{}, proxy: kubeProxy{address: "127.0.0.1:10256"}}
}

func (h *linuxHost) remember(ctx context.Context, r *round) {
	for _, p := range r.Probes {
		if p.Test != witness.Peers || p.Failed() || r.ended.Sub(h.past[p.IPv6].at) < rememberEvery {
			continue
		}
		home, homeErr := routes.Lookup(routes.Query{To: r.address(p.Path)})
		out, outErr := routes.Lookup(routes.Query{To: p.To.Addr()})
		if homeErr == nil && outErr == nil {
			h.past[p.IPv6] = way{r.ended, home, out}
		}
	}
	if r.ended.Sub(h.proxy.asked) >= rememberEvery {
		h.proxy.fault(ctx)
	}
}

// address returns the witness's own for a path.
func (r *round) address(path witness.Path) netip.Addr {
	return r.Addresses[max(0, slices.IndexFunc(r.Addresses, func(a netip.Addr) bool { return a.Is6() == path.IPv6 }))]
}

func (h *linuxHost) explain(ctx context.Context, r *round, failed []witness.Probe) []cause {
	if full, found := h.fullTable(); found {
		return slices.Repeat([]cause{full}, len(failed))
	}
	firewalls := map[bool]*firewall.Ruleset{}
	load := h.load(r)
	causes := make([]cause, len(failed))
	for i, probe := range failed {
		j := &journey{linuxHost: h, probe: probe, pod: r.address(probe.Path), key: r.key, firewalls: firewalls, findings: slices.Clone(load)}
		if peer := slices.IndexFunc(r.peers, func(p witness.Peer) bool { return p.Node == probe.Node }); peer >= 0 {
			j.peerHost = r.peers[peer].Host
		}
		j.follow(ctx)
		causes[i] = j.conclusion()
	}
	return causes
}

const congestionRemedy = "find the pod that makes so much traffic, or so many connections"

// fullTable looks for a table of the kernel's that any pod can fill, and that then loses everyone's packets.
func (h *linuxHost) fullTable() (cause, bool) {
	connections, _ := h.Host.Sysctl("net.netfilter.nf_conntrack_count")
	for _, table := range []struct {
		name, limit string
		used        int64
	}{
		{"connection tracking", "net.netfilter.nf_conntrack_max", connections},
		{"ARP", "net.ipv4.neigh.default.gc_thresh3", h.neighbors("arp_cache")},
		{"IPv6 neighbor", "net.ipv6.neigh.default.gc_thresh3", h.neighbors("ndisc_cache")},
	} {
		if limit, err := h.Host.Sysctl(table.limit); err == nil && limit > 0 && table.used >= limit*9/10 {
			return cause{
				weight: excuse, reason: reasonCongested, remedy: congestionRemedy + ", or raise " + table.limit,
				text: fmt.Sprintf("the %s table holds %d of %d entries", table.name, table.used, limit),
			}, true
		}
	}
	return cause{}, false
}

// neighbors counts a table's entries, but for the permanent ones that a tunnel has for each node and the limit spares.
func (h *linuxHost) neighbors(table string) int64 {
	lines := h.Host.ConfigLines("/proc/net/stat/" + table)
	if len(lines) < 2 {
		return 0
	}
	first, _, _ := strings.Cut(lines[1], " ")
	count, _ := strconv.ParseInt(first, 16, 64)
	permanent, _ := routes.PermanentNeighbors(table == "ndisc_cache")
	return count - int64(permanent)
}

// load looks for traffic that could meet a limit outside the host, such as a cloud's on packets or connections.
func (h *linuxHost) load(r *round) []cause {
	const manyConnections, manyPackets, manyBytes = 30_000, 20_000, 50 << 20
	busy := func(format string, args ...any) []cause {
		return []cause{{weight: doubt, reason: reasonCongested, text: fmt.Sprintf(format, args...), remedy: congestionRemedy}}
	}
	if connections, _ := h.Host.Sysctl("net.netfilter.nf_conntrack_count"); connections >= manyConnections {
		return busy("this host tracks %d connections, which may be more than its network allows", connections)
	}
	if len(r.peers) == 0 || !r.peers[0].Host.IsValid() {
		return nil
	}
	route, _ := routes.Lookup(routes.Query{To: r.peers[0].Host})
	before, now, seconds := h.uplink, route.Link, r.ended.Sub(h.counted).Seconds()
	h.uplink, h.counted = now, r.ended
	if before.Index != now.Index || seconds < 1 || seconds > settleAfter.Seconds() {
		return nil
	}
	if packets := float64(now.Packets-before.Packets) / seconds; packets > manyPackets || float64(now.Bytes-before.Bytes)/seconds > manyBytes {
		return busy("%s carries %.0f packets a second, which may be more than its network allows", now.Name, packets)
	}
	return nil
}

// pods visits each address of the runtime's pods, stopped ones too and the primary one first, until visit returns false.
func (h *linuxHost) pods(ctx context.Context, visit func(*runtimeapi.PodSandboxStatus, netip.Addr) bool) error {
	list, err := h.Runtime.Sandboxes(ctx, nil)
	for _, sandbox := range list {
		pod, err := h.Runtime.Sandbox(ctx, sandbox.GetId())
		if err != nil && status.Code(err) != codes.NotFound {
			return err
		}
		network := pod.GetNetwork()
		for _, ip := range append([]*runtimeapi.PodIP{{Ip: network.GetIp()}}, network.GetAdditionalIps()...) {
			if address, err := netip.ParseAddr(ip.GetIp()); err == nil && !visit(pod, address) {
				return nil
			}
		}
	}
	return err
}

// alone follows a packet from one of this node's pods to another address of the pods' range, which every pod network
// has to forward.
func (h *linuxHost) alone(ctx context.Context) (cause, bool) {
	j := &journey{linuxHost: h, firewalls: map[bool]*firewall.Ruleset{}}
	err := h.pods(ctx, func(pod *runtimeapi.PodSandboxStatus, address netip.Addr) bool {
		if home, err := routes.Lookup(routes.Query{To: address}); err == nil && isPodLink(home) && pod.GetState() == runtimeapi.PodSandboxState_SANDBOX_READY {
			j.pod, j.home = address, home.Link
		}
		return !j.pod.IsValid()
	})
	uplinks, _ := h.Host.DefaultRoutes()
	if err != nil || !j.pod.IsValid() || len(uplinks) == 0 {
		return cause{text: "no pod's traffic is seen to pass through this host's routes"}, false
	}
	if fault, proven := h.proxy.fault(ctx); proven && h.proxy.failures > 1 {
		j.found(proof, fault, proxyRemedy)
	}
	j.forwards(j.home)
	j.trace(ctx, &firewall.Packet{
		Protocol: firewall.TCP, From: netip.AddrPortFrom(j.pod, anyPort), To: netip.AddrPortFrom(beside(j.pod), 443), In: j.home.Name, Out: uplinks[0].Interface,
	}, firewall.Forward)
	// What a policy does to a tenant's pod is meant.
	j.findings = slices.DeleteFunc(j.findings, func(c cause) bool { return c.reason == reasonPolicy })
	return j.conclusion(), true
}

func unreadable(what string, err error) cause {
	c := cause{
		weight: doubt, reason: reasonUnattributed, remedy: "see the agent's log, and that the node is not out of memory",
		text: fmt.Sprintf("%s cannot be read (%v), so a NetworkPolicy or a pod's hostPort cannot be ruled out", what, err),
	}
	if errors.Is(err, fs.ErrPermission) {
		c.reason, c.remedy = health.ReasonAccessDenied, "give nodevet the capability NET_ADMIN"
	}
	return c
}
