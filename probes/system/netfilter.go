package system

import (
	"context"
	"slices"
	"strings"

	"nodevet/probes"
	"nodevet/probes/host"
)

const (
	reasonForwardingOff    probes.Reason = "ForwardingOff"
	reasonBridgeUnfiltered probes.Reason = "BridgeNetfilterOff"
	reasonConntrackFull    probes.Reason = "ConntrackNearlyFull"

	ipForward    = "net.ipv4.ip_forward"
	ipv6Forward  = "net.ipv6.conf.default.forwarding"
	bridgeFilter = "net.bridge.bridge-nf-call-iptables"
	bridgeModule = "br_netfilter"
)

func (s *Sources) netfilterProbes() []probes.Probe {
	return []probes.Probe{{
		ID: "kernel.forwarding", OS: probes.Linux,
		Reads: ipForward + ", or IPv6's setting when --server is an IPv6 address, and the names of the network interfaces",
		Why:   "Without forwarding no packet gets into or out of a pod, and kubeadm refuses to join.",
		Run:   s.onHostNetwork(s.forwarding),
	}, {
		ID: "kernel.bridgeNetfilter", OS: probes.Linux,
		Reads: bridgeFilter + " and the kernel's lists of modules",
		Why:   "With a bridged pod network, such as Flannel's, Services and so DNS fail between pods on one node.",
		Run:   s.onHostNetwork(s.bridgeNetfilter),
	}, {
		ID: "kernel.conntrack", OS: probes.Linux,
		Reads: "net.netfilter.nf_conntrack_count and nf_conntrack_max, and the kernel's lists of modules",
		Why:   "Services depend on connection tracking, and a full table drops new connections at random.",
		Run:   s.onHostNetwork(s.conntrack),
	}}
}

// onHostNetwork guards a check of network sysctls, which in a container's own network describe only that.
func (s *Sources) onHostNetwork(check func(context.Context) probes.Result) func(context.Context) probes.Result {
	return func(ctx context.Context) probes.Result {
		if s.Host.Apart("net") {
			return probes.Skipped("this container has network settings of its own; run it on the host's network")
		}
		return check(ctx)
	}
}

func (s *Sources) hasInterface(prefixes ...string) bool {
	return slices.ContainsFunc(s.Host.Interfaces(), func(name string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func (s *Sources) forwarding(ctx context.Context) probes.Result {
	if s.Server != nil && strings.Contains(s.Server.url.Hostname(), ":") && s.Profile.Verifies && !s.joined(ctx) {
		return s.forwardingIPv6()
	}
	value, err := s.Host.Sysctl(ipForward)
	if err != nil {
		return unseen(ipForward, err)
	}
	facts := probes.Facts{Value: &value}
	joined := s.joined(ctx)
	var result probes.Result
	switch {
	case value != 0:
		return probes.Passed("%s is on", ipForward).WithFacts(facts)
	case joined && s.ipv6Only():
		return probes.Passed("%s is off, but this host routes only IPv6, which it forwards", ipForward).WithFacts(facts)
	case joined && s.hasInterface("veth", "cali", "eni", "azv", "gke"):
		result = probes.Failed(reasonForwardingOff, "%s is 0, so the pods on this node are cut off", ipForward)
	case !joined && s.Profile.PreparesKernel:
		return probes.Passed("%s is off, and %s turns it on as it starts", ipForward, s.Profile.Name).WithFacts(facts)
	case !joined && s.Profile.Verifies:
		result = probes.Failed(reasonForwardingOff, "%s is 0, so %s refuses to join", ipForward, s.Profile.Name)
	default:
		result = probes.Warned(reasonForwardingOff, "%s is 0, so pods will be cut off unless the network plugin turns it on", ipForward)
	}
	return result.WithRemedy("run `%s`", setSysctls(sysctl{ipForward, 1}.String())).WithFacts(facts)
}

// forwardingIPv6 asks what kubeadm asks of a host that joins by an IPv6 address, instead of IPv4's setting.
func (s *Sources) forwardingIPv6() probes.Result {
	value, err := s.Host.Sysctl(ipv6Forward)
	if err != nil {
		return unseen(ipv6Forward, err)
	}
	facts := probes.Facts{Value: &value}
	if value != 0 {
		return probes.Passed("%s is on", ipv6Forward).WithFacts(facts)
	}
	// A host that forwards ignores router advertisements, and so would lose a default route that came from one.
	return probes.Failed(reasonForwardingOff, "%s is 0, so %s refuses to join", ipv6Forward, s.Profile.Name).
		WithRemedy("if the default route comes from router advertisements, first set that interface's accept_ra to 2; then run `%s`",
			setSysctls(sysctl{"net.ipv6.conf.all.forwarding", 1}.String(), sysctl{ipv6Forward, 1}.String())).WithFacts(facts)
}

func (s *Sources) ipv6Only() bool {
	forwards, _ := s.Host.Sysctl("net.ipv6.conf.all.forwarding")
	routes, _ := s.Host.DefaultRoutes()
	return forwards == 1 && len(routes) > 0 && !slices.ContainsFunc(routes, func(r host.Route) bool { return !r.Gateway.Is6() })
}

func (s *Sources) bridgeNetfilter(ctx context.Context) probes.Result {
	value, err := s.Host.Sysctl(bridgeFilter)
	if err == nil && value != 0 {
		return probes.Passed("bridged traffic passes through iptables")
	}
	fault, remedy := bridgeFilter+" is 0", "run `"+setSysctls(sysctl{bridgeFilter, 1}.String())+"`"
	if err != nil {
		if !s.Host.Exists("/proc/sys/net/ipv4") {
			return unseen(bridgeFilter, err)
		}
		fault, remedy = "the "+bridgeModule+" module is not loaded", "run `modprobe "+bridgeModule+" && "+loadAtBoot(bridgeModule)+"`"
		switch s.Host.Module(bridgeModule) {
		case host.ModuleLoaded, host.ModuleBuiltIn: // Kernels before 5.3 have the sysctl only in the first network namespace.
			return probes.Passed("the kernel has %s", bridgeModule)
		case host.ModuleMissing:
			return s.withoutBridgeNetfilter(ctx, "the kernel has no "+bridgeModule+" module", false).WithRemedy(moduleAdvice)
		case host.ModuleLoadable, host.ModuleUnlisted:
		}
	}
	result := s.withoutBridgeNetfilter(ctx, fault, s.Profile.PreparesKernel)
	if result.Status.IsProblem() {
		result.Remedy = remedy
	}
	return result
}

func (s *Sources) withoutBridgeNetfilter(ctx context.Context, fault string, mendedAtStart bool) probes.Result {
	switch joined := s.joined(ctx); {
	case joined && s.hasInterface("cni0", "cbr0", "kube-bridge"):
		return probes.Failed(reasonBridgeUnfiltered, "%s, and pods here are on a bridge, so they cannot reach each other through a Service", fault)
	case joined && s.hasInterface("cali", "lxc", "eni", "azv", "gke", "ovn-", "antrea-"):
		return probes.Passed("%s, which this node's pod network does not need", fault)
	case !joined && mendedAtStart:
		return probes.Passed("%s, and %s sees to that as it starts", fault, s.Profile.Name)
	default:
		return probes.Warned(reasonBridgeUnfiltered, "%s, which a bridged pod network such as Flannel's needs", fault)
	}
}

func (s *Sources) conntrack(context.Context) probes.Result {
	const limitName = "net.netfilter.nf_conntrack_max"
	limit, err := s.Host.Sysctl(limitName)
	if err == nil {
		used, _ := s.Host.Sysctl("net.netfilter.nf_conntrack_count")
		return judgeTable(reasonConntrackFull, "the connection tracking table", used, sysctl{limitName, limit})
	}
	switch state := s.Host.Module("nf_conntrack"); {
	case state >= host.ModuleLoadable:
		return probes.Passed("the nf_conntrack module is installed, and loads on first use")
	case !s.Host.Exists("/proc/sys/net/ipv4"):
		return unseen(limitName, err)
	default:
		return probes.Warned(reasonModuleMissing, "the kernel does not track connections, which kube-proxy needs, and no nf_conntrack module was found").
			WithRemedy(moduleAdvice)
	}
}
