package system

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"nodevet/probes/runtimeconfig"
)

// usualBridges are what network plugins call the pods' bridge by default.
var usualBridges = []string{"cni0", "cbr0", "kube-bridge", "weave", "azure0"}

// attachment is how pods are joined to the host's network.
type attachment int

const (
	// undetermined is a node that shows no pod network yet, or one that nodevet does not know.
	undetermined attachment = iota
	// bridged pods share a Linux bridge, across which iptables sees nothing without br_netfilter.
	bridged
	// routed pods each have a link of their own to the host, or a port on Open vSwitch.
	routed
	// direct pods sit on the host's own link, and the host forwards nothing for them.
	direct
)

// podNetwork is what the node shows of its pod network.
type podNetwork struct {
	attachment attachment
	// inUse marks a bridge that exists, as against one that is only configured.
	inUse bool
	// bridge is the name that the config gives it, if any. switched marks one that is not the pods' gateway.
	bridge   string
	switched bool
}

// cniPlugin is a plugin's entry in a CNI config. A file that ends in .conf is one such entry.
type cniPlugin struct {
	Type             string      `json:"type"`
	Bridge           string      `json:"bridge"`
	Mode             string      `json:"mode"`
	IsGateway        bool        `json:"isGateway"`
	IsDefaultGateway bool        `json:"isDefaultGateway"`
	Plugins          []cniPlugin `json:"plugins"`
	Delegate         *cniPlugin  `json:"delegate"`
	Delegates        []cniPlugin `json:"delegates"`
}

// main returns the plugin that makes the pod's interface. Flannel and Multus hand that to another.
func (p cniPlugin) main() cniPlugin {
	switch {
	case len(p.Plugins) > 0:
		return p.Plugins[0].main()
	case len(p.Delegates) > 0:
		return p.Delegates[0].main()
	case p.Type == "flannel":
		delegate := *cmp.Or(p.Delegate, &cniPlugin{})
		delegate.Type, delegate.IsGateway = cmp.Or(delegate.Type, "bridge"), true
		return delegate
	default:
		return p
	}
}

func (p cniPlugin) attachment() attachment {
	switch p.Type {
	case "bridge", "weave-net":
		return bridged
	case "azure-vnet":
		if p.Mode == "bridge" {
			return bridged
		}
		return routed
	case "ptp", "calico", "cilium-cni", "aws-cni", "gke", "ovn-k8s-cni-overlay", "openshift-sdn", "kube-ovn", "antrea", "oci-ptp":
		return routed
	case "macvlan", "ipvlan", "sriov", "host-device", "vlan":
		return direct
	default:
		return undetermined
	}
}

// podNetwork trusts the CNI config before the interfaces, since a bridge outlasts the plugin that made it.
func (s checks) podNetwork() podNetwork {
	plugin := s.cniPlugin()
	onBridge := s.hasInterface(usualBridges...) || slices.Contains(s.Host.Interfaces(), plugin.Bridge)
	switch {
	case plugin.attachment() != undetermined:
		return podNetwork{plugin.attachment(), onBridge, plugin.Bridge, plugin.Type == "bridge" && !plugin.IsGateway && !plugin.IsDefaultGateway}
	case onBridge:
		return podNetwork{attachment: bridged, inUse: true}
	case s.hasInterface("cali", "cilium_", "eni", "azv", "gke", "ovn-", "antrea-", "lxc") || s.hasUnbridgedVeth():
		return podNetwork{attachment: routed}
	case slices.Contains([]string{"eks", "aks", "gke", "bottlerocket", "openshift"}, s.Profile.Name): // Their own networks have no bridge.
		return podNetwork{attachment: routed}
	default:
		return podNetwork{}
	}
}

// cniPlugin reads the config that the runtime uses: the first by name. Multus's own file names no network, and is passed over.
func (s checks) cniPlugin() cniPlugin {
	for _, dir := range s.cniDirs() {
		for _, name := range s.Host.Names(dir) {
			// An older Podman keeps its own network there.
			if !slices.Contains([]string{".conf", ".conflist", ".json"}, path.Ext(name)) || strings.Contains(name, "podman") {
				continue
			}
			var config cniPlugin
			text, _ := s.Host.ReadText(dir + "/" + name)
			if json.Unmarshal([]byte(text), &config) == nil && !strings.HasPrefix(config.main().Type, "multus") {
				return config.main()
			}
		}
	}
	return cniPlugin{}
}

func (s checks) cniDirs() []string {
	if !s.Profile.Runtime.Bundled {
		if config, _ := runtimeconfig.Containerd(s.Host, nil, runtimeconfig.Release{}); config.CNIDir != "" { // The audit has any failed read.
			return []string{config.CNIDir}
		}
	}
	return s.Profile.Runtime.CNIDirs
}

func (s checks) hasInterface(prefixes ...string) bool {
	return slices.ContainsFunc(s.Host.Interfaces(), func(name string) bool { return hasAnyPrefix(name, prefixes...) })
}

func hasAnyPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (s checks) hasUnbridgedVeth() bool {
	return slices.ContainsFunc(s.Host.Interfaces(), func(name string) bool {
		return strings.HasPrefix(name, "veth") && s.Host.Exists("/sys/class/net/"+name) && !s.Host.Exists("/sys/class/net/"+name+"/brport")
	})
}

// needsNoBridgeFilter reports whether the pod network is known to do without br_netfilter.
func (n podNetwork) needsNoBridgeFilter() bool {
	return n.attachment == routed || n.attachment == direct
}
