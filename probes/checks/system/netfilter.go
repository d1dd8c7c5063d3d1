package system

import (
	"context"

	"nodevet/probes/distro"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
)

const (
	reasonBridgeUnfiltered health.Reason = "BridgeNetfilterOff"
	reasonConntrackFull    health.Reason = "ConntrackNearlyFull"

	bridgeFilter = "net.bridge.bridge-nf-call-iptables"
	bridgeModule = "br_netfilter"
)

// BridgeNetfilter is the check kernel.bridgeNetfilter.
func BridgeNetfilter(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.bridgeNetfilter", Area: health.Precondition, OS: health.Linux, ForPods: true, OnHostNetwork: true,
		Reads: bridgeFilter + ", the kernel's lists of modules, the CNI config and the network interfaces",
		Why:   "Without it, Services and DNS fail between pods on one node of a bridged network, such as Flannel's.",
		Run:   checks{env}.bridgeNetfilter,
	}
}

// Conntrack is the check kernel.conntrack.
func Conntrack(env *node.Env) health.Check {
	return health.Check{
		ID: "kernel.conntrack", Area: health.Precondition, OS: health.Linux, ForPods: true, OnHostNetwork: true,
		Problems: health.Problems{{
			Reason: reasonModuleMissing,
			Causes: append(health.KubeletCannotStart(), health.Effect{ID: "microk8s.services", Reason: "UnitRestarting"}),
		}},
		Reads: "net.netfilter.nf_conntrack_count and nf_conntrack_max, and the kernel's lists of modules",
		Why:   "Services depend on connection tracking, and a full table drops new connections at random.",
		Run:   checks{env}.conntrack,
	}
}

func (s checks) bridgeNetfilter(ctx context.Context) health.Result {
	value, err := s.Host.Sysctl(bridgeFilter)
	if err == nil && value != 0 {
		return health.Passed("bridged traffic passes through iptables")
	}
	fault, remedy := bridgeFilter+" is 0", s.Advice().Sysctls(sysctl{bridgeFilter, 1}.String())
	mendedAtStart := s.Profile.PreparesKernel
	if err != nil {
		if !s.Host.Exists("/proc/sys/net/ipv4") {
			return cannotRead(bridgeFilter, err)
		}
		fault, remedy = "the "+bridgeModule+" module is not loaded", s.Advice().LoadModule(bridgeModule)
		switch s.Host.Module(bridgeModule) {
		case host.ModuleLoaded, host.ModuleBuiltIn: // Kernels before 5.3 have the sysctl only in the first network namespace.
			return health.Passed("the kernel has %s", bridgeModule)
		case host.ModuleMissing:
			fault, remedy, mendedAtStart = "the kernel has no "+bridgeModule+" module", s.Advice().Reimage(moduleAdvice), false
		case host.ModuleLoadable, host.ModuleUnlisted:
		}
	}
	result := s.withoutBridgeNetfilter(ctx, fault, mendedAtStart)
	if result.Status.IsProblem() {
		return result.WithRemedy("%s", remedy)
	}
	return result
}

func (s checks) withoutBridgeNetfilter(ctx context.Context, fault string, mendedAtStart bool) health.Result {
	switch joined, network := s.joined(ctx), s.podNetwork(); {
	case joined && network.attachment == bridged && network.inUse:
		return health.Failed(reasonBridgeUnfiltered, "%s, and pods here are on a bridge, so they cannot reach each other through a Service", fault)
	case network.needsNoBridgeFilter():
		return health.Passed("%s, which this node's pod network does not need", fault)
	case !joined && mendedAtStart:
		return health.Passed("%s, and %s fixes that as it starts", fault, s.Profile.Name)
	default:
		return health.Warned(reasonBridgeUnfiltered, "%s, which a bridged pod network such as Flannel's needs", fault)
	}
}

func (s checks) conntrack(ctx context.Context) health.Result {
	const limitName = "net.netfilter.nf_conntrack_max"
	limit, err := s.Host.Sysctl(limitName)
	if err == nil {
		used, err := s.Host.Sysctl("net.netfilter.nf_conntrack_count")
		if err != nil {
			return cannotRead("the number of tracked connections", err)
		}
		return s.judgeTable(reasonConntrackFull, "the connection tracking table", used, sysctl{limitName, limit})
	}
	switch state := s.Host.Module("nf_conntrack"); {
	case state == host.ModuleLoadable && s.Profile.Name == distro.MicroK8s && s.Stage != health.BeforeJoin && !s.kubeletSettled(ctx) && !s.Host.Booting():
		// kube-proxy sets the table's size before it writes the rule that would load the module, and takes the kubelet down with it.
		return health.Failed(reasonModuleMissing, "the nf_conntrack module is installed but not loaded, and microk8s's kubelite exits without it").
			WithRemedy("%s", s.Advice().LoadModule("nf_conntrack"))
	case state >= host.ModuleLoadable:
		return health.Passed("the nf_conntrack module is installed, and loads on first use")
	case !s.Host.Exists("/proc/sys/net/ipv4"):
		return cannotRead(limitName, err)
	default:
		return health.Warned(reasonModuleMissing, "the kernel does not track connections, which kube-proxy needs, and no nf_conntrack module was found").
			WithRemedy("%s", s.Advice().Reimage(moduleAdvice))
	}
}
