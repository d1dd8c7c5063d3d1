package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonNoRoute          probes.Reason = "NoDefaultRoute"
	reasonPortInUse        probes.Reason = "PortInUse"
	reasonLoopbackResolver probes.Reason = "LoopbackResolver"
	reasonResolverMissing  probes.Reason = "ResolverFileMissing"
	reasonFirewall         probes.Reason = "FirewallActive"

	hostResolver = "/etc/resolv.conf"
	// upstreamResolver is where systemd-resolved lists the servers behind its loopback stub.
	upstreamResolver = "/run/systemd/resolve/resolv.conf"
)

func (s *Sources) networkProbes() []probes.Probe {
	return []probes.Probe{{
		ID:    "network.route",
		Reads: "the routing table",
		Why:   "Kubernetes picks the node's address by the default route, and Service addresses need one to be reached.",
		Run:   s.route,
	}, {
		ID:    "network.ports",
		Reads: "the listening TCP sockets and, for a port that is taken, the process that holds it",
		Why:   "A component whose port is taken exits. After a join, this is checked only while the kubelet is down.",
		Run:   s.ports,
	}, {
		ID: "network.resolver", OS: probes.Linux,
		Reads: "the resolv.conf that the kubelet hands to pods",
		Why:   "With a name server on a loopback address, CoreDNS forwards to itself and crashes.",
		Run:   s.resolver,
	}, {
		ID: "network.firewall", OS: probes.Linux, Stage: probes.BeforeJoin,
		Reads: "whether firewalld runs, and ufw's config",
		Why:   "Their defaults block the kubelet's port and traffic between pods.",
		Run:   s.firewall,
	}}
}

func (s *Sources) route(context.Context) probes.Result {
	routes, err := s.Host.DefaultRoutes()
	switch {
	case err != nil:
		return unseen("its routing table", err)
	case len(routes) == 0:
		return probes.Warned(reasonNoRoute, "there is no default route, by which Kubernetes picks the node's address and reaches Services").
			WithRemedy("add one; on an isolated network, one through a dummy interface will do")
	case !routes[0].Gateway.IsValid():
		return probes.Passed("the default route is on %s", routes[0].Interface)
	default:
		return probes.Passed("the default route is through %s on %s", routes[0].Gateway, routes[0].Interface)
	}
}

func (s *Sources) ports(ctx context.Context) probes.Result {
	wanted := s.needs().Ports
	if s.joined(ctx) && !s.foreignKubelet(ctx) {
		if s.Stage == probes.BeforeJoin || s.kubeletSettled(ctx) {
			return probes.Skipped("the kubelet is running, and holds its ports")
		}
		wanted = []distro.Port{{Number: s.settings(ctx).Port, User: "the kubelet"}}
	}
	users := map[int]string{}
	for _, port := range wanted {
		users[port.Number] = port.User
	}
	numbers := slices.Sorted(maps.Keys(users))
	listeners, err := s.Host.Listeners(numbers...)
	if err != nil {
		return unseen("its listening sockets", err)
	}
	var taken []string
	for _, listener := range listeners {
		if s.mayBeKubelet(ctx, listener.Holder) {
			continue
		}
		port := int(listener.Address.Port())
		taken = append(taken, fmt.Sprintf("port %d, which %s needs, is held by %s", port, users[port], holderName(listener.Holder)))
	}
	if len(taken) == 0 {
		return probes.Passed("nothing else listens on %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", "))
	}
	slices.Sort(taken)
	taken = slices.Compact(taken)
	return probes.Failed(reasonPortInUse, "%s", strings.Join(taken, "; ")).
		WithRemedy("stop the holder, and keep it from starting at boot").
		WithFacts(probes.Facts{Items: taken}).Explaining(probes.KubeletCannotStart()...)
}

// mayBeKubelet allows for a holder that is out of sight, and for a kubelet inside a program that no profile knows.
func (s *Sources) mayBeKubelet(ctx context.Context, holder *host.Process) bool {
	sighting := s.Kubelet.Look(ctx)
	named := holder != nil && (holder.Name == "kubelet" || slices.Contains(s.Profile.Kubelet.Embedders, holder.Name))
	if s.Stage == probes.BeforeJoin {
		// A kubelet that is known not to be signed in is in the way like any other holder.
		return named && sighting.ProcessErr != nil
	}
	return named || holder == nil || sighting.Settings.Assumed
}

func holderName(holder *host.Process) string {
	if holder == nil {
		return "a process that only an administrator can see"
	}
	return fmt.Sprintf("%s (pid %d)", holder.Name, holder.PID)
}

func (s *Sources) resolver(ctx context.Context) probes.Result {
	sighting := s.Kubelet.Look(ctx)
	settings := sighting.Settings
	file := settings.ResolvConf
	switch {
	case file == "":
		return probes.Skipped("the kubelet hands pods no resolver of the host's")
	case sighting.SettingsErr != nil:
		return probes.Skipped("the kubelet's settings cannot be read")
	case file == hostResolver && (s.Profile.Kubelet.RancherConfig != "" || s.Profile.Name == distro.MicroK8s || settings.Assumed && s.Profile.PreparesKernel):
		return probes.Skipped("%s picks a resolver that pods can use", s.Profile.Name)
	case settings.Assumed && s.Profile.Verifies && s.Host.Exists(upstreamResolver):
		file = upstreamResolver
	}
	if sighting.Process != nil {
		file = s.Host.ProcessPath(sighting.Process, file)
	}
	if _, err := s.Host.ReadFile(file); errors.Is(err, fs.ErrNotExist) && file != hostResolver && s.Host.Exists(hostResolver) {
		return probes.Failed(reasonResolverMissing, "the kubelet's resolvConf is %s, which does not exist, so no pod can start", file).
			WithRemedy("start systemd-resolved if the file is its own, or correct resolvConf in %s", s.advice().KubeletConfig()).WithFacts(probes.Facts{Path: file})
	} else if err != nil {
		return unseen(file, err)
	}
	return s.judgeResolver(file)
}

func (s *Sources) judgeResolver(file string) probes.Result {
	var servers []string
	loopback := ""
	for _, line := range s.Host.ConfigLines(file) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
			servers = append(servers, fields[1])
			if address, err := netip.ParseAddr(fields[1]); err == nil && address.IsLoopback() {
				loopback = fields[1]
			}
		}
	}
	facts := probes.Facts{Path: file, Items: servers}
	if loopback == "" {
		return probes.Passed("%s lists %s, none on loopback", file, words.Count(len(servers), "name server")).WithFacts(facts)
	}
	better := "a file that lists the upstream servers"
	if file != upstreamResolver && s.Host.Exists(upstreamResolver) {
		better = upstreamResolver
	}
	return probes.Warned(reasonLoopbackResolver, "the kubelet hands pods %s, whose name server %s is a loopback address, so each pod would ask itself", file, loopback).
		WithRemedy("set resolvConf to %s in %s", better, s.advice().KubeletConfig()).WithFacts(facts)
}

func (s *Sources) firewall(context.Context) probes.Result {
	const advice = "allow TCP port 10250, the network plugin's ports and forwarding from the pods' range, or switch it off with `%s`"
	if running, _ := s.Host.FindProcesses("firewalld"); len(running) > 0 {
		return probes.Warned(reasonFirewall, "firewalld is running, and by default it blocks the kubelet's port and traffic between pods").
			WithRemedy(advice, "systemctl disable --now firewalld")
	}
	if slices.Contains(s.Host.ConfigLines("/etc/ufw/ufw.conf"), "ENABLED=yes") {
		return probes.Warned(reasonFirewall, "ufw is enabled, and by default it blocks the kubelet's port and traffic between pods").
			WithRemedy(advice, "ufw disable")
	}
	return probes.Passed("neither firewalld nor ufw is on")
}
