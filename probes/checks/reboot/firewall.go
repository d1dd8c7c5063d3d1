package reboot

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/boot"
	"nodevet/probes/host/systemd"
	"nodevet/probes/node"
)

const reasonFirewallReturns health.Reason = "FirewallReturnsAtBoot"

// firewall is a service that loads rules, and the files that hold them.
type firewall struct {
	service string
	rules   []string
	// blocks reports whether the rules turn away what they do not name.
	blocks func(rules string) bool
}

func firewalls(h *host.Host) []firewall {
	anyOf := func(phrases ...string) func(string) bool {
		return func(rules string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(rules, phrase) })
		}
	}
	iptables := anyOf(":INPUT DROP", "-A INPUT -j REJECT", "-A INPUT -j DROP")
	return []firewall{
		{"firewalld", append(boot.FilesIn(h, "/etc/firewalld/zones"), "/etc/firewalld/firewalld.conf"), func(rules string) bool {
			return !anyOf("DefaultZone=trusted", `target="ACCEPT"`)(rules)
		}},
		{"ufw", []string{"/etc/ufw/ufw.conf", "/etc/ufw/user.rules", "/etc/default/ufw"}, func(rules string) bool {
			return strings.Contains(rules, "ENABLED=yes") && !strings.Contains(rules, `DEFAULT_INPUT_POLICY="ACCEPT"`)
		}},
		{"nftables", []string{"/etc/nftables.conf", "/etc/sysconfig/nftables.conf"}, anyOf("policy drop")},
		{"netfilter-persistent", []string{"/etc/iptables/rules.v4"}, iptables},
		{"iptables", []string{"/etc/sysconfig/iptables"}, iptables},
	}
}

// Firewall finds a firewall that was stopped, and not disabled.
func Firewall(env *node.Env) health.Check {
	return check(health.Check{
		ID: "reboot.firewall", OS: health.Linux, ForPods: true,
		Reads: "whether firewalld, ufw, nftables or iptables is enabled and yet stopped, and whether its rules open the kubelet's port",
		Why:   "A firewall that was only stopped comes back with the host, and blocks the kubelet and the pod network.",
		Run: func(ctx context.Context) health.Result {
			h, port := env.Host, strconv.Itoa(env.Kubelet.Look(ctx).Settings.Port)
			var found obstacles
			for _, wall := range firewalls(h) {
				if !systemd.Wanted(h, wall.service) || systemd.Active(h, wall.service) || systemd.Active(h, "firewalld") {
					continue
				}
				var rules strings.Builder
				for _, file := range wall.rules {
					rules.WriteString(strings.Join(h.ConfigLines(file), "\n") + "\n")
				}
				if wall.blocks(rules.String()) && !boot.HasWord(rules.String(), port) {
					found.add(reasonFirewallReturns, "run `systemctl disable "+wall.service+"`, or open the cluster's ports in it",
						"%s is stopped now but starts at boot, and its rules do not open the kubelet's port, %s", wall.service, port)
				}
			}
			return found.or(health.Passed("no stopped firewall comes back at boot to block the kubelet"))
		},
	}, reasonFirewallReturns)
}
