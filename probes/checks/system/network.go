package system

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonNoRoute          health.Reason = "NoDefaultRoute"
	reasonPortInUse        health.Reason = "PortInUse"
	reasonLoopbackResolver health.Reason = "LoopbackResolver"
	reasonResolverMissing  health.Reason = "ResolverFileMissing"
	reasonFirewall         health.Reason = "FirewallActive"

	hostResolver = "/etc/resolv.conf"
	// upstreamResolver is where systemd-resolved lists the servers behind its loopback stub.
	upstreamResolver = "/run/systemd/resolve/resolv.conf"
)

// Route is the check network.route.
func Route(env *node.Env) health.Check {
	return health.Check{
		ID: "network.route", Area: health.Precondition,
		Reads: "the routing table",
		Why:   "Kubernetes picks the node's address by the default route, and Service addresses need one to be reached.",
		Run:   checks{env}.route,
	}
}

// Ports is the check network.ports.
func Ports(env *node.Env) health.Check {
	return health.Check{
		ID: "network.ports", Area: health.Precondition, ForPods: true,
		Problems: health.Problems{health.StopsKubelet(reasonPortInUse, "address already in use", "only one usage")},
		Reads:    "the listening TCP sockets and, for a port that is taken, the process that holds it",
		Why:      "A component whose port is taken exits. After a join, this is checked only while the kubelet is down.",
		Run:      checks{env}.ports,
	}
}

// Resolver is the check network.resolver.
func Resolver(env *node.Env) health.Check {
	return health.Check{
		ID: "network.resolver", Area: health.Precondition, OS: health.Linux, ForPods: true,
		Reads: "the resolv.conf that the kubelet hands to pods",
		Why:   "With a name server on a loopback address, CoreDNS forwards to itself and crashes.",
		Run:   checks{env}.resolver,
	}
}

// Firewall is the check network.firewall.
func Firewall(env *node.Env) health.Check {
	return health.Check{
		ID: "network.firewall", Area: health.Precondition, OS: health.Linux, Stage: health.BeforeJoin,
		Reads: "whether firewalld runs, and ufw's config",
		Why:   "Their defaults block the kubelet's port and traffic between pods.",
		Run:   checks{env}.firewall,
	}
}

func (s checks) route(context.Context) health.Result {
	routes, err := s.Host.DefaultRoutes()
	switch {
	case err != nil:
		return cannotRead("its routing table", err)
	case len(routes) == 0:
		return health.Warned(reasonNoRoute, "there is no default route, by which Kubernetes picks the node's address and reaches Services").
			WithRemedy("add one; on an isolated network, one through a dummy interface will do")
	case !routes[0].Gateway.IsValid():
		return health.Passed("the default route is on %s", routes[0].Interface)
	default:
		return health.Passed("the default route is through %s on %s", routes[0].Gateway, routes[0].Interface)
	}
}

func (s checks) ports(ctx context.Context) health.Result {
	wanted := s.needs().Ports
	if s.joined(ctx) && !s.foreignKubelet(ctx) {
		if s.Stage == health.BeforeJoin || s.kubeletSettled(ctx) {
			return health.Skipped("the kubelet is running, and holds its ports")
		}
		wanted = append(s.kubelitePorts(), distro.Port{Number: s.settings(ctx).Port, User: "the kubelet"})
	}
	users := map[int]string{}
	for _, port := range wanted {
		users[port.Number] = port.User
	}
	numbers := slices.Sorted(maps.Keys(users))
	listeners, err := s.Host.Listeners(numbers...)
	if err != nil {
		return cannotRead("its listening sockets", err)
	}
	var taken []string
	for _, listener := range listeners {
		port := int(listener.Address.Port())
		if listener.Holder == nil && s.Stage != health.BeforeJoin && s.Kubelet.Look(ctx).Process == nil {
			return health.Unreadable(fmt.Sprint("which process holds port ", port), fs.ErrPermission)
		}
		if s.mayBeKubelet(ctx, listener.Holder) {
			continue
		}
		taken = append(taken, fmt.Sprintf("port %d, which %s needs, is held by %s", port, users[port], holderName(listener.Holder)))
	}
	if len(taken) == 0 {
		return health.Passed("nothing else listens on %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", "))
	}
	slices.Sort(taken)
	taken = slices.Compact(taken)
	return health.Failed(reasonPortInUse, "%s", strings.Join(taken, "; ")).
		WithRemedy("stop the holder, and keep it from starting at boot").
		WithFacts(health.Facts{Items: taken})
}

// kubelitePorts are those of microk8s's control plane, which shares the kubelet's process and takes it down with it.
func (s checks) kubelitePorts() []distro.Port {
	if s.Profile.Name != distro.MicroK8s || snap.Locked(s.Host, snap.Worker) || !snap.Locked(s.Host, snap.Kubelite) {
		return nil
	}
	ports := []distro.Port{{Number: 16443, User: "kube-apiserver"}, {Number: 10257, User: "kube-controller-manager"}, {Number: 10259, User: "kube-scheduler"}}
	for i, port := range ports {
		if moved, err := strconv.Atoi(snap.Arg(s.Host, port.User, "--secure-port")); err == nil {
			ports[i].Number = moved
		}
	}
	return ports
}

// mayBeKubelet allows for a holder that is out of sight, and for a kubelet inside a program that no profile knows.
func (s checks) mayBeKubelet(ctx context.Context, holder *host.Process) bool {
	state := s.Kubelet.Look(ctx)
	named := holder != nil && (holder.Name == "kubelet" || slices.Contains(s.Profile.Kubelet.Embedders, holder.Name))
	if s.Stage == health.BeforeJoin {
		// A kubelet that is known not to be signed in is in the way like any other holder.
		return named && state.ProcessErr != nil
	}
	return named || holder == nil || state.Settings.Assumed
}

func holderName(holder *host.Process) string {
	if holder == nil {
		return "a process that only an administrator can see"
	}
	return fmt.Sprintf("%s (pid %d)", holder.Name, holder.PID)
}

func (s checks) resolver(ctx context.Context) health.Result {
	state := s.Kubelet.Look(ctx)
	settings := state.Settings
	file := settings.ResolvConf
	switch {
	case file == "":
		return health.Skipped("the kubelet hands pods no resolver of the host's")
	case state.SettingsErr != nil:
		return withoutSettings(state.SettingsErr)
	case file == hostResolver && (s.Profile.Kubelet.RancherConfig != "" || s.Profile.Name == distro.MicroK8s || settings.Assumed && s.Profile.PreparesKernel):
		return health.Skipped("%s picks a resolver that pods can use", s.Profile.Name)
	case settings.Assumed && s.Profile.Verifies && s.Host.Exists(upstreamResolver):
		file = upstreamResolver
	}
	if state.Process != nil {
		file = s.Host.ProcessPath(state.Process, file)
	}
	servers, err := s.Host.NameServers(file)
	if errors.Is(err, fs.ErrNotExist) && file != hostResolver && s.Host.Exists(hostResolver) {
		return health.Failed(reasonResolverMissing, "the kubelet's resolvConf is %s, which does not exist, so no pod can start", file).
			WithRemedy("start systemd-resolved if the file is its own, or correct resolvConf in %s", s.Advice().KubeletConfig()).WithFacts(health.Facts{Path: file})
	} else if err != nil {
		return cannotRead(file, err)
	}
	return s.judgeResolver(file, servers)
}

func (s checks) judgeResolver(file string, servers []netip.Addr) health.Result {
	facts := health.Facts{Path: file}
	for _, server := range servers {
		facts.Items = append(facts.Items, server.String())
	}
	loopback := slices.IndexFunc(servers, netip.Addr.IsLoopback)
	if loopback < 0 {
		return health.Passed("%s lists %s, none on loopback", file, words.Count(len(servers), "name server")).WithFacts(facts)
	}
	better := "a file that lists the upstream servers"
	if file != upstreamResolver && s.Host.Exists(upstreamResolver) {
		better = upstreamResolver
	}
	return health.Warned(reasonLoopbackResolver, "the kubelet hands pods %s, whose name server %s is a loopback address, so each pod would ask itself", file, servers[loopback]).
		WithRemedy("set resolvConf to %s in %s", better, s.Advice().KubeletConfig()).WithFacts(facts)
}

func (s checks) firewall(context.Context) health.Result {
	const advice = "allow TCP port 10250, the network plugin's ports and forwarding from the pods' range, or switch it off with `%s`"
	if running, _ := s.Host.FindProcesses("firewalld"); len(running) > 0 {
		return health.Warned(reasonFirewall, "firewalld is running, and by default it blocks the kubelet's port and traffic between pods").
			WithRemedy(advice, "systemctl disable --now firewalld")
	}
	if slices.Contains(s.Host.ConfigLines("/etc/ufw/ufw.conf"), "ENABLED=yes") {
		return health.Warned(reasonFirewall, "ufw is enabled, and by default it blocks the kubelet's port and traffic between pods").
			WithRemedy(advice, "ufw disable")
	}
	return health.Passed("neither firewalld nor ufw is on")
}
