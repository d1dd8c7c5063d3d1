package system

import (
	"context"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/host"
)

const (
	reasonBridgeUnfiltered probes.Reason = "BridgeNetfilterOff"
	reasonConntrackFull    probes.Reason = "ConntrackNearlyFull"

	bridgeFilter = "net.bridge.bridge-nf-call-iptables"
	bridgeModule = "br_netfilter"
)

func (s *Sources) netfilterProbes() []probes.Probe {
	return []probes.Probe{{
		ID: "kernel.forwarding", OS: probes.Linux,
		Reads: ipForward + ", or IPv6's setting when --server is an IPv6 address, and, when it is off, the pod network and each interface's own setting",
		Why:   "Without forwarding no packet gets into or out of a pod, and kubeadm refuses to join.",
		Run:   s.onHostNetwork(s.forwarding),
	}, {
		ID: "kernel.bridgeNetfilter", OS: probes.Linux,
		Reads: bridgeFilter + ", the kernel's lists of modules, the CNI config and the network interfaces",
		Why:   "Without it, Services and DNS fail between pods on one node of a bridged network, such as Flannel's.",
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

func (s *Sources) bridgeNetfilter(ctx context.Context) probes.Result {
	value, err := s.Host.Sysctl(bridgeFilter)
	if err == nil && value != 0 {
		return probes.Passed("bridged traffic passes through iptables")
	}
	fault, remedy := bridgeFilter+" is 0", s.advice().Sysctls(sysctl{bridgeFilter, 1}.String())
	mendedAtStart := s.Profile.PreparesKernel
	if err != nil {
		if !s.Host.Exists("/proc/sys/net/ipv4") {
			return unseen(bridgeFilter, err)
		}
		fault, remedy = "the "+bridgeModule+" module is not loaded", s.advice().LoadModule(bridgeModule)
		switch s.Host.Module(bridgeModule) {
		case host.ModuleLoaded, host.ModuleBuiltIn: // Kernels before 5.3 have the sysctl only in the first network namespace.
			return probes.Passed("the kernel has %s", bridgeModule)
		case host.ModuleMissing:
			fault, remedy, mendedAtStart = "the kernel has no "+bridgeModule+" module", s.advice().Reimage(moduleAdvice), false
		case host.ModuleLoadable, host.ModuleUnlisted:
		}
	}
	result := s.withoutBridgeNetfilter(ctx, fault, mendedAtStart)
	if result.Status.IsProblem() {
		result.Remedy = remedy
	}
	return result
}

func (s *Sources) withoutBridgeNetfilter(ctx context.Context, fault string, mendedAtStart bool) probes.Result {
	switch joined, network := s.joined(ctx), s.podNetwork(); {
	case joined && network.attachment == bridged && network.inUse:
		return probes.Failed(reasonBridgeUnfiltered, "%s, and pods here are on a bridge, so they cannot reach each other through a Service", fault)
	case network.needsNoBridgeFilter():
		return probes.Passed("%s, which this node's pod network does not need", fault)
	case !joined && mendedAtStart:
		return probes.Passed("%s, and %s fixes that as it starts", fault, s.Profile.Name)
	default:
		return probes.Warned(reasonBridgeUnfiltered, "%s, which a bridged pod network such as Flannel's needs", fault)
	}
}

func (s *Sources) conntrack(ctx context.Context) probes.Result {
	const limitName = "net.netfilter.nf_conntrack_max"
	limit, err := s.Host.Sysctl(limitName)
	if err == nil {
		used, err := s.Host.Sysctl("net.netfilter.nf_conntrack_count")
		if err != nil {
			return unseen("the number of tracked connections", err)
		}
		return s.judgeTable(reasonConntrackFull, "the connection tracking table", used, sysctl{limitName, limit})
	}
	switch state := s.Host.Module("nf_conntrack"); {
	case state == host.ModuleLoadable && s.Profile.Name == distro.MicroK8s && s.Stage != probes.BeforeJoin && !s.kubeletSettled(ctx) && !s.Host.Booting():
		// kube-proxy sets the table's size before it writes the rule that would load the module, and takes the kubelet down with it.
		return probes.Failed(reasonModuleMissing, "the nf_conntrack module is installed but not loaded, and microk8s's kubelite exits without it").
			WithRemedy("%s", s.advice().LoadModule("nf_conntrack")).Explaining(append(probes.KubeletCannotStart(), probes.Effect{ID: "microk8s.services", Reason: "UnitRestarting"})...)
	case state >= host.ModuleLoadable:
		return probes.Passed("the nf_conntrack module is installed, and loads on first use")
	case !s.Host.Exists("/proc/sys/net/ipv4"):
		return unseen(limitName, err)
	default:
		return probes.Warned(reasonModuleMissing, "the kernel does not track connections, which kube-proxy needs, and no nf_conntrack module was found").
			WithRemedy("%s", s.advice().Reimage(moduleAdvice))
	}
}
