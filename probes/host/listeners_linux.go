package host

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Listeners returns the sockets that listen on any of the TCP ports.
func (h *Host) Listeners(ports ...int) ([]Listener, error) {
	v4, err := h.netTable("tcp")
	if err != nil {
		return nil, err
	}
	v6, _ := h.netTable("tcp6") // IPv6 may be switched off.
	var listeners []Listener
	var inodes []string
	for _, socket := range parseListeners(v4 + "\n" + v6) {
		if slices.Contains(ports, int(socket.address.Port())) {
			listeners, inodes = append(listeners, Listener{Address: socket.address}), append(inodes, socket.inode)
		}
	}
	for i, pid := range h.socketHolders(inodes) {
		listeners[i].Holder, _ = h.Process(pid)
	}
	return listeners, nil
}

type listeningSocket struct {
	address netip.AddrPort
	inode   string
}

func parseListeners(table string) []listeningSocket {
	const addressField, stateField, inodeField, listening = 1, 3, 9, "0A"
	var sockets []listeningSocket
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inodeField || fields[stateField] != listening {
			continue
		}
		address, port, _ := strings.Cut(fields[addressField], ":")
		if number, err := strconv.ParseUint(port, 16, 16); err == nil {
			sockets = append(sockets, listeningSocket{netip.AddrPortFrom(parseWords(address), uint16(number)), fields[inodeField]})
		}
	}
	return sockets
}

// parseWords reads an address that the kernel printed as 32-bit words in its own byte order.
func parseWords(text string) netip.Addr {
	raw, _ := hex.DecodeString(text)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	return address.Unmap()
}

// socketHolders maps the index of each socket inode to a process that has it open.
func (h *Host) socketHolders(inodes []string) map[int]int {
	holders := map[int]int{}
	if len(inodes) == 0 {
		return holders
	}
	pids, _ := h.PIDs()
	for _, pid := range pids {
		for _, fd := range h.Names(procFile(pid, "fd")) {
			target, _ := call(h, procFile(pid, "fd/"+fd), os.Readlink)
			if i := slices.Index(inodes, strings.TrimSuffix(strings.TrimPrefix(target, "socket:["), "]")); i >= 0 {
				holders[i] = pid
			}
		}
		if len(holders) == len(inodes) {
			break
		}
	}
	return holders
}

// DefaultRoutes returns the default routes of the main table, IPv4 first.
func (h *Host) DefaultRoutes() ([]Route, error) {
	v4, err := h.netTable("route")
	if err != nil {
		return nil, err
	}
	v6, _ := h.netTable("ipv6_route")
	return parseDefaultRoutes(v4, v6), nil
}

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
