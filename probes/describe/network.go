package describe

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"

	"nodevet/probes/description"
	"nodevet/probes/host"
)

// cni describes the config that the runtime uses, which is the first by name, and the plugins beside it.
func (r *Reader) cni(_ context.Context, s *sheet) {
	configDirs, pluginDirs := r.Profile.Runtime.CNIDirs, []string{host.ForOS("/opt/cni/bin", `C:\opt\cni\bin`)}
	for _, setting := range s.follows(description.Runtime) {
		switch setting.Name[strings.LastIndexByte(setting.Name, '.')+1:] {
		case "conf_dir", "network_dir", "--cni-conf-dir":
			configDirs = []string{setting.Value}
		case "bin_dir", "bin_dirs", "plugin_dirs", "--cni-bin-dir":
			pluginDirs = strings.Split(setting.Value, ",")
		}
	}
	for _, dir := range append(slices.Clone(configDirs), host.ForOS("", `C:\etc\cni\net.d`)) {
		if files := s.list(dir, ".conf", ".conflist", ".json"); dir != "" && len(files) > 0 {
			parsed, from := s.parse(files[0], parseJSON)
			s.setTree("", parsed, from)
			s.setPlain("config in use", path.Base(files[0]), origin{dir, from.modified})
			break
		}
	}
	for _, dir := range slices.Backward(pluginDirs) {
		for _, file := range s.list(dir, "", ".exe") {
			s.setProgram("plugin "+path.Base(file), file)
		}
	}
}

// uplink returns the interface of the first default route, and records the routes' families. Their gateways go by subnet.
func (r *Reader) uplink(s *sheet) string {
	routes, err := r.Host.DefaultRoutes()
	if !s.ok(err) || len(routes) == 0 {
		return ""
	}
	if s.section == description.Network {
		for _, route := range routes {
			family := map[bool]string{true: "IPv6", false: "IPv4"}[route.Gateway.Is6()]
			s.setPlain("default route for "+family, description.Present, origin{})
		}
		s.setPlain("default interface", routes[0].Interface, origin{})
	}
	return routes[0].Interface
}

const uplinkMTU = "MTU of the default interface"

// network leaves out the pods' own links, and the bridges, whose MTU follows the pods that are on them.
func (r *Reader) network(_ context.Context, s *sheet) {
	uplink := r.uplink(s)
	if iptables, err := r.Host.Stat("/usr/sbin/iptables"); s.ok(err) {
		nft, err := r.Host.Stat("/usr/sbin/xtables-nft-multi")
		s.setPlain("iptables", map[bool]string{true: "nft", false: "legacy"}[s.ok(err) && os.SameFile(iptables, nft)], origin{})
	}
	for _, dir := range s.list("/sys/class/net") {
		name := path.Base(dir)
		_, kind, _ := strings.Cut(s.word(dir+"/uevent"), "DEVTYPE=")
		kind, _, _ = strings.Cut(kind, "\n")
		switch {
		case name == uplink:
			s.setPlain(uplinkMTU, s.word(dir+"/mtu"), origin{})
			if _, driver, found := strings.Cut(s.word(dir+"/device/uevent"), "DRIVER="); found {
				driver, _, _ = strings.Cut(driver, "\n")
				s.setPlain("driver of the default interface", driver, origin{})
			}
		case slices.Contains([]string{"vxlan", "geneve", "wireguard", "bond"}, kind):
			s.setPlain("MTU of "+name, s.word(dir+"/mtu"), origin{})
		case kind == "vlan", name == "tunl0", r.Host.Exists(dir + "/device"):
			s.setAside(description.Key{Section: description.Interface, Name: name + " MTU"}, s.word(dir+"/mtu"), origin{})
		}
	}
}

// resolvers describes the host's file, and the kubelet's if pods get another.
func (r *Reader) resolvers(ctx context.Context, s *sheet) {
	const ofHost = "/etc/resolv.conf"
	read := func(file, suffix string) {
		s.eachLine(file, func(line string, from origin) {
			words := strings.Fields(line)
			s.add(words[0]+suffix, strings.Join(words[1:], ","), from)
		})
	}
	read(ofHost, "")
	var pinned []string
	var hosts origin
	s.eachLine("/etc/hosts", func(line string, from origin) {
		words := host.Words(line)
		if address, err := netip.ParseAddr(words[0]); err == nil && address.IsGlobalUnicast() && len(words) > 1 {
			pinned, hosts = append(pinned, words[1]+"="+words[0]), from
		}
	})
	if slices.Sort(pinned); len(pinned) > 0 {
		s.setPlain("fixed names", strings.Join(pinned, ","), hosts)
	}
	if ofPods := r.Kubelet.Look(ctx).Settings.ResolvConf; cmp.Or(ofPods, ofHost) != ofHost {
		read(ofPods, " for pods")
	}
}

// identity gives the words by which the host's other settings may differ from its peers' without being different.
func (r *Reader) identity(ctx context.Context, s *sheet) {
	name := r.Host.Name()
	short, _, _ := strings.Cut(name, ".")
	s.setPlain("host name", strings.Join(slices.Compact([]string{name, short}), " "), origin{})
	if node := r.Kubelet.NodeName(ctx); node != name {
		s.setPlain("node name", node, origin{})
	}
	addresses := strings.FieldsFunc(r.Kubelet.Look(ctx).Settings.NodeIP, func(r rune) bool { return r == ',' })
	if link, err := net.InterfaceByName(r.uplink(s)); err == nil && !r.Host.Apart("net") {
		// Later ones may be a load balancer's, which move from node to node.
		if all, _ := link.Addrs(); len(all) > 0 {
			if first, err := netip.ParsePrefix(all[0].String()); err == nil && len(addresses) == 0 {
				addresses = []string{first.Addr().String()}
			}
		}
	}
	if len(addresses) > 0 {
		s.setPlain("address", strings.Join(addresses, " "), origin{})
	}
}
