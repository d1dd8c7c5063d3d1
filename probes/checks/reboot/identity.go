package reboot

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/node"
)

const (
	reasonNameChanges health.Reason = "NodeNameWouldChange"
	reasonAddressLost health.Reason = "AddressLostAtBoot"
)

// Identity finds a name or an address that the node will not have after a reboot.
func Identity(env *node.Env) health.Check {
	reader := sharedReader(env)
	return check(health.Check{
		ID: "reboot.identity", OS: health.Linux, ForPods: true, OnHostNetwork: true,
		Reads: "/etc/hostname and the kubelet's next --hostname-override and --node-ip, and the node's address against the network's configs and leases",
		Why:   "A kubelet under a new name may not touch its Node, and an address that was added by hand is gone after a reboot.",
		Run: func(ctx context.Context) health.Result {
			next := reader.read(ctx)
			if !next.kubelet.Joined || next.kubelet.Err != nil || next.kubelet.Settings.FlagsHidden {
				return health.Skipped("the kubelet's next flags are not known")
			}
			var found obstacles
			checkName(ctx, env, next, &found)
			checkAddress(ctx, env, next, &found)
			return found.or(health.Passed("the node will keep its name and its address"))
		},
	}, reasonNameChanges, reasonAddressLost)
}

func checkName(ctx context.Context, env *node.Env, next nextStart, found *obstacles) {
	settings := next.kubelet.Settings
	registered, certified := env.Kubelet.CertifiedName(ctx)
	if !certified {
		registered, _ = env.Cluster.NodeName()
	}
	registered = cmp.Or(registered, env.Kubelet.NodeName(ctx))
	name, source := settings.HostnameOverride, "--hostname-override"
	if name == "" {
		name, source = nameAtBoot(env.Host), "the host name"
		if !strings.EqualFold(name, env.Host.Name()) {
			source = "/etc/hostname"
		}
	}
	// A container has a host name of its own, and k3s's --with-node-id adds a suffix.
	hidden := settings.HostnameOverride == "" && env.Host.Apart("uts") && source != "/etc/hostname"
	if name = strings.ToLower(name); name == registered || settings.CloudNamesNode || hidden || env.Profile.Kubelet.RancherConfig != "" && strings.HasPrefix(registered, name+"-") {
		return
	}
	if source == "the host name" && next.kubelet.Proven && namedBeforeKubelet(ctx, env) { // Its launcher has a rule of its own.
		return
	}
	remedy := "give the kubelet --hostname-override=" + registered
	if settings.HostnameOverride == "" {
		remedy = env.Advice().HostName(registered)
	}
	found.add(reasonNameChanges, remedy, "after a reboot the kubelet would take the name %s from %s, and its Node is %s", name, source, registered)
}

// namedBeforeKubelet reports whether the running kubelet started under the name that the host has now.
func namedBeforeKubelet(ctx context.Context, env *node.Env) bool {
	process := env.Kubelet.Look(ctx).Process
	info, err := env.Host.Stat("/etc/hostname")
	if process == nil || err != nil {
		return process != nil
	}
	age, _ := env.Host.Age(process)
	return time.Since(info.ModTime()) > age
}

// nameAtBoot returns /etc/hostname's name, unless the host is named by something else.
func nameAtBoot(h *host.Host) string {
	if name, set := boot.RunningArgs(h).Value("systemd.hostname"); set {
		return name
	}
	lines := h.ConfigLines("/etc/hostname")
	info, err := h.Stat("/etc/hostname")
	if err != nil || len(lines) == 0 || strings.HasPrefix(lines[0], "localhost") || boot.InContainer(h) {
		return h.Name()
	}
	// A file that this boot has read already, without the name to show for it, is overruled at each boot or was by hand.
	booted, known := boot.Time(h)
	overruled := !boot.BySystemd(h) || slices.ContainsFunc([]string{"/run/cloud-init", "/etc/default/instance_configs.cfg", "/var/lib/waagent"}, h.Exists)
	if edited := known && info.ModTime().After(booted); !edited && (overruled || boot.Mentions(h, "hostname") || boot.Mentions(h, "hostnamectl")) {
		return h.Name()
	}
	return lines[0]
}

func checkAddress(ctx context.Context, env *node.Env, next nextStart, found *obstacles) {
	h := env.Host
	first, _, _ := strings.Cut(next.kubelet.Settings.NodeIP, ",")
	address, _ := netip.ParseAddr(first)
	if address.Is4() && !address.IsUnspecified() && next.kubelet.Settings.NodeIP != env.Kubelet.Look(ctx).Settings.NodeIP {
		if present, err := h.HasAddress(address); err == nil && !present {
			found.add(reasonAddressLost, "correct that flag", "the kubelet's --node-ip is now %s, which is no address of this host", address)
			return
		}
	}
	if !boot.BySystemd(h) || boot.InContainer(h) || fromImage(env.Profile) {
		return
	}
	// Without --node-ip, the node's address is the first on the interface of its default route.
	routes, _ := h.DefaultRoutes()
	all := h.Addresses()
	i := slices.IndexFunc(all, func(a host.Address) bool {
		return a.IP == address || !address.IsValid() && len(routes) > 0 && a.Interface == routes[0].Interface
	})
	// A VPN gives its own interface, which is no Ethernet link, an address at each start.
	if i >= 0 && all[i].Permanent && slices.Equal(h.ConfigLines("/sys/class/net/"+all[i].Interface+"/type"), []string{"1"}) &&
		!boot.ConfiguresAddress(h, all[i].IP.String()) {
		found.add(reasonAddressLost, "put that address in the network's config",
			"the node's address, %s on %s, is in no network config or lease, so a reboot would lose it", all[i].IP, all[i].Interface)
	}
}
