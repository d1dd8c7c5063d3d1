// Package routes asks the kernel where it would send a packet, and describes the links and neighbors on that way.
// It reads the caller's own network namespace, on Linux, and needs no capability.
package routes

import (
	"net"
	"net/netip"
)

// Query describes a packet. One that the host itself sends needs only To.
type Query struct {
	From, To netip.Addr
	// In is the link on which a forwarded packet arrives.
	In   string
	Mark uint32
}

// Route is the kernel's answer.
type Route struct {
	// Local marks an address of the host's own, and Default one that no narrower route covers.
	Local, Default bool
	Link           Link
	// Gateway is not valid for a destination on the link itself.
	Gateway netip.Addr
	// Source is the address that the host's own packets would have.
	Source netip.Addr
}

// Link is a network interface.
type Link struct {
	Name  string
	Index int
	// Kind is the driver's word, such as veth, bridge or vxlan.
	Kind string
	MAC  string
	MTU  int
	Up   bool
	// Port and ID are a tunnel's UDP port and network identifier.
	Port, ID int
	// Packets and Bytes count both directions.
	Packets, Bytes uint64
}

// Overhead is how many bytes a tunnel adds to a packet, over IPv4. It is 0 for any other link.
func (l Link) Overhead() int {
	return map[string]int{"vxlan": 50, "geneve": 50, "ipip": 20, "wireguard": 60}[l.Kind]
}

// Neighbor is an entry of the ARP or NDP table. The zero value stands for none.
type Neighbor struct {
	// MAC is nil while the neighbor has not answered.
	MAC       net.HardwareAddr
	Permanent bool
	// Silent marks one that was asked, and has not answered.
	Silent bool
}
