package host

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// DefaultRoutes returns the default routes of the main table, IPv4 first.
func (h *Host) DefaultRoutes() ([]Route, error) {
	v4, err := h.netTable("route")
	if err != nil {
		return nil, err
	}
	v6, _ := h.netTable("ipv6_route")
	return parseDefaultRoutes(v4, v6), nil
}

// parseDefaultRoutes does without procfs, which has no table for IPv6 and reads the flags of IPv4 as decimal.
func parseDefaultRoutes(v4, v6 string) []Route {
	var routes []Route
	add := func(name, flags string, gateway netip.Addr) {
		bits, err := strconv.ParseUint(flags, 16, 32)
		if err != nil || bits&unix.RTF_REJECT != 0 || name == "lo" || name == "*" {
			return
		}
		if gateway.IsUnspecified() {
			gateway = netip.Addr{}
		}
		routes = append(routes, Route{Interface: name, Gateway: gateway})
	}
	for line := range strings.Lines(v4) {
		// Interface, destination, gateway, flags, three counters, mask.
		if f := strings.Fields(line); len(f) >= 8 && f[1] == "00000000" && f[7] == "00000000" {
			add(f[0], f[3], parseWords(f[2]))
		}
	}
	for line := range strings.Lines(v6) {
		// Destination and its length, source and its length, gateway, three counters, flags, interface.
		if f := strings.Fields(line); len(f) >= 10 && f[1] == "00" {
			raw, _ := hex.DecodeString(f[4])
			gateway, _ := netip.AddrFromSlice(raw)
			add(f[9], f[8], gateway)
		}
	}
	return routes
}
