package host

import "net/netip"

// Listener is a TCP socket that accepts connections.
type Listener struct {
	Address netip.AddrPort
	// Holder is nil when the process that holds the socket cannot be told.
	Holder *Process
}

// Route is a default route.
type Route struct {
	Interface string
	// Gateway is not valid on a point-to-point link.
	Gateway netip.Addr
}

// Address is one of the host's addresses.
type Address struct {
	IP        netip.Addr
	Interface string
	// Permanent marks one that has no lifetime, as a lease's has.
	Permanent bool
}
