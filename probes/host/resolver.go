package host

import (
	"net/netip"
	"strings"
)

// NameServers returns those of a resolv.conf. Like the resolver, it passes over one that is no address.
func (h *Host) NameServers(file string) (servers []netip.Addr, err error) {
	text, err := h.ReadText(file)
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
			if address, err := netip.ParseAddr(fields[1]); err == nil {
				servers = append(servers, address)
			}
		}
	}
	return servers, err
}
