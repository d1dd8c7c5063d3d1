package host

import (
	"net"
	"net/netip"
	"os"
	"slices"
	"unsafe"

	sockets "github.com/shirou/gopsutil/v3/net"
	"golang.org/x/sys/windows"
)

// Listeners returns the sockets that listen on any of the TCP ports.
func (h *Host) Listeners(ports ...int) ([]Listener, error) {
	all, err := sockets.Connections("tcp")
	if err != nil {
		return nil, err
	}
	var listeners []Listener
	for _, socket := range all {
		if socket.Status == "LISTEN" && slices.Contains(ports, int(socket.Laddr.Port)) {
			address, _ := netip.ParseAddr(socket.Laddr.IP)
			listeners = append(listeners, Listener{netip.AddrPortFrom(address, uint16(socket.Laddr.Port)), h.named(int(socket.Pid))})
		}
	}
	return listeners, nil
}

// Listening returns the addresses on which a TCP port is open.
func (h *Host) Listening(port int) (addresses []netip.AddrPort, err error) {
	listeners, err := h.Listeners(port)
	for _, listener := range listeners {
		addresses = append(addresses, listener.Address)
	}
	return addresses, err
}

// named returns a process with its name alone, which needs no rights. It is nil when there is none.
func (h *Host) named(pid int) *Process {
	all, _ := h.ProcessLoads()
	if i := slices.IndexFunc(all, func(p ProcessLoad) bool { return p.PID == pid }); i >= 0 {
		return &Process{PID: pid, Name: all[i].Name}
	}
	return nil
}

// DefaultRoutes returns the default routes, IPv4 first.
func (*Host) DefaultRoutes() ([]Route, error) {
	var table *windows.MibIpForwardTable2
	if err := windows.GetIpForwardTable2(windows.AF_UNSPEC, &table); err != nil {
		return nil, os.NewSyscallError("GetIpForwardTable2", err)
	}
	defer windows.FreeMibTable(unsafe.Pointer(table))
	var v4, v6 []Route
	for _, row := range table.Rows() {
		if row.DestinationPrefix.PrefixLength != 0 {
			continue
		}
		adapter, err := net.InterfaceByIndex(int(row.InterfaceIndex))
		if err != nil { // It has just gone.
			continue
		}
		if route := (Route{adapter.Name, gatewayOf(&row.NextHop)}); row.DestinationPrefix.Prefix.Family == windows.AF_INET {
			v4 = append(v4, route)
		} else {
			v6 = append(v6, route)
		}
	}
	return append(v4, v6...), nil
}

func gatewayOf(hop *windows.RawSockaddrInet) netip.Addr {
	gateway := netip.AddrFrom16((*windows.RawSockaddrInet6)(unsafe.Pointer(hop)).Addr)
	if hop.Family == windows.AF_INET {
		gateway = netip.AddrFrom4((*windows.RawSockaddrInet4)(unsafe.Pointer(hop)).Addr)
	}
	if gateway.IsUnspecified() {
		return netip.Addr{}
	}
	return gateway
}
