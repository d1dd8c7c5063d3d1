package system

import (
	"context"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
)

const (
	reasonForwardingOff health.Reason = "ForwardingOff"

	ipForward      = "net.ipv4.ip_forward"
	ipv6Forward    = "net.ipv6.conf.default.forwarding"
	ipv6ForwardAll = "net.ipv6.conf.all.forwarding"
	// ovnPort joins the host to the pods of OVN-Kubernetes, which reach each other without it.
	ovnPort = "ovn-k8s-mp0"
)

// Forwarding is the check kernel.forwarding.
func Forwarding(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.forwarding", Area: health.Precondition, OS: health.Linux, Pace: health.Brisk, ForPods: true, OnHostNetwork: true,
		Problems: health.Problems{{Reason: reasonForwardingOff, Repair: health.Reboot}},
		Reads:    ipForward + " and IPv6's setting and, when one is off, the pod network, the routes to pods and each interface's own setting",
		Why:      "Without forwarding no packet gets into or out of a pod, and kubeadm refuses to join.",
		Run:      checks{env}.forwarding,
	}
}

func (s checks) forwarding(ctx context.Context) health.Result {
	joined := s.joined(ctx)
	if s.Server != nil && strings.Contains(s.Server.URL.Hostname(), ":") && s.Profile.Verifies && !joined {
		return s.forwardingIPv6()
	}
	value, err := s.Host.Sysctl(ipForward)
	if err != nil {
		return cannotRead(ipForward, err)
	}
	var result health.Result
	switch {
	case value != 0:
		result = health.Passed("%s is on", ipForward)
	case joined:
		result = s.withoutForwarding()
	case s.Profile.PreparesKernel:
		result = health.Passed("%s is off, and %s turns on what it needs as it starts", ipForward, s.Profile.Name)
	case s.Profile.Verifies:
		result = health.Failed(reasonForwardingOff, "%s is 0, so %s refuses to join", ipForward, s.Profile.Name)
	default:
		result = forwardingMayBeNeeded()
	}
	if joined && result.Status == health.Pass {
		if cutOff, found := s.withoutIPv6Forwarding(); found {
			return cutOff
		}
	}
	if result.Status.IsProblem() && result.Remedy == "" {
		result = result.WithRemedy("%s", s.Advice().Sysctls(sysctl{ipForward, 1}.String()))
	}
	return result.WithFacts(health.Facts{Value: &value})
}

func forwardingMayBeNeeded() health.Result {
	return health.Warned(reasonForwardingOff, "%s is 0, so pods will be cut off unless the network plugin turns it on", ipForward)
}

// withoutForwarding judges a node whose global setting is off. The kernel goes by that of the interface that a packet comes in on.
func (s checks) withoutForwarding() health.Result {
	network, podLinks := s.podNetwork(), s.podLinks()
	gateways := append(s.gatewaysOf(network, podLinks), ovnPort)
	switch {
	case overlap(gateways, s.Host.RoutedIPv6()) && !overlap(gateways, s.Host.RoutedIPv4()):
		return health.Passed("%s is off, but this node's pods have only IPv6 addresses", ipForward)
	case s.ipv6Only():
		return health.Passed("%s is off, but this host routes only IPv6, which it forwards", ipForward)
	case s.hasInterface(ovnPort) && s.forwardOn(ovnPort):
		return health.Passed("%s is off, and OVN-Kubernetes has turned forwarding on for its own interfaces alone", ipForward)
	case s.hasInterface(ovnPort):
		return health.Failed(reasonForwardingOff, "forwarding is off on %s, so pods cannot reach the Services that pass through this host", ovnPort).
			WithRemedy("delete this node's ovnkube-node pod: its replacement turns forwarding on again")
	case s.Profile.Name == "openshift" && len(podLinks) == 0:
		return health.Passed("%s is off, and OpenShift's network turns it on for its own interfaces as it starts", ipForward)
	case network.attachment == direct, network.switched && slices.Contains(s.uplinks(), network.bridge):
		return health.Passed("%s is off, which pods that sit on the host's own link do not need", ipForward)
	case len(podLinks) > 0 && s.forwardOn(append(s.uplinks(), s.gatewaysOf(network, podLinks)...)...):
		return health.Passed("%s is off, but forwarding is on for the pods' interfaces and the default route's", ipForward)
	case len(podLinks) > 0 && !network.switched:
		return health.Failed(reasonForwardingOff, "%s is 0, so the pods on this node are cut off", ipForward)
	default:
		return forwardingMayBeNeeded()
	}
}

// withoutIPv6Forwarding finds pods whose IPv6 addresses the host routes to, and does not forward for.
func (s checks) withoutIPv6Forwarding() (health.Result, bool) {
	h := s.Host.BestEffort()
	value, err := h.Sysctl(ipv6ForwardAll)
	if err != nil || value != 0 {
		return health.Result{}, false
	}
	uplinks := s.uplinks()
	routed := slices.DeleteFunc(h.RoutedIPv6(), func(name string) bool { return name == "lo" || slices.Contains(uplinks, name) })
	if len(routed) == 0 {
		return health.Result{}, false
	}
	network := s.podNetwork()
	// From 6.17 the kernel can forward for single interfaces.
	gateways := slices.DeleteFunc(s.gatewaysOf(network, s.podLinks()), func(name string) bool {
		return !slices.Contains(routed, name) || slices.Contains(h.ConfigLines("/proc/sys/net/ipv6/conf/"+name+"/force_forwarding"), "1")
	})
	if len(gateways) == 0 || network.switched {
		return health.Result{}, false
	}
	return failIf(!overlap(gateways, h.RoutedIPv4()))(reasonForwardingOff, "%s is 0, so the pods on this node are cut off from IPv6", ipv6ForwardAll).
		WithRemedy("%s", s.turnOnIPv6()).WithFacts(health.Facts{Value: &value}), true
}

// turnOnIPv6 begins with accept_ra, since a host that forwards ignores router advertisements.
func (s checks) turnOnIPv6() string {
	return "if the default route comes from router advertisements, first set that interface's accept_ra to 2; then " +
		s.Advice().Sysctls(sysctl{ipv6ForwardAll, 1}.String(), sysctl{ipv6Forward, 1}.String())
}

func overlap(some, others []string) bool {
	return slices.ContainsFunc(some, func(name string) bool { return slices.Contains(others, name) })
}

func (s checks) podLinks() []string {
	return slices.DeleteFunc(s.Host.Interfaces(), func(name string) bool { return !hasAnyPrefix(name, "veth", "cali", "eni", "azv", "gke") })
}

// gatewaysOf returns the interfaces on which the pods' packets reach the host: their bridge, or else their own links.
func (s checks) gatewaysOf(network podNetwork, podLinks []string) []string {
	if network.attachment == bridged {
		interfaces := s.Host.Interfaces()
		for _, name := range append([]string{network.bridge}, usualBridges...) {
			if slices.Contains(interfaces, name) {
				return []string{name}
			}
		}
	}
	return slices.Clone(podLinks)
}

func (s checks) uplinks() []string {
	var names []string
	routes, _ := s.Host.DefaultRoutes()
	for _, route := range routes {
		names = append(names, route.Interface)
	}
	return names
}

// forwardOn reads the files themselves, since an interface's name may hold a dot.
func (s checks) forwardOn(interfaces ...string) bool {
	return !slices.ContainsFunc(interfaces, func(name string) bool {
		return !slices.Equal(s.Host.ConfigLines("/proc/sys/net/ipv4/conf/"+name+"/forwarding"), []string{"1"})
	})
}

// forwardingIPv6 asks what kubeadm asks of a host that joins by an IPv6 address, instead of IPv4's setting.
func (s checks) forwardingIPv6() health.Result {
	value, err := s.Host.Sysctl(ipv6Forward)
	if err != nil {
		return cannotRead(ipv6Forward, err)
	}
	facts := health.Facts{Value: &value}
	if value != 0 {
		return health.Passed("%s is on", ipv6Forward).WithFacts(facts)
	}
	return health.Failed(reasonForwardingOff, "%s is 0, so %s refuses to join", ipv6Forward, s.Profile.Name).
		WithRemedy("%s", s.turnOnIPv6()).WithFacts(facts)
}

func (s checks) ipv6Only() bool {
	forwards, _ := s.Host.Sysctl(ipv6ForwardAll)
	routes, _ := s.Host.DefaultRoutes()
	return forwards == 1 && len(routes) > 0 && !slices.ContainsFunc(routes, func(r host.Route) bool { return !r.Gateway.Is6() })
}
