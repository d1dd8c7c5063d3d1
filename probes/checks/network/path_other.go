//go:build !linux

package network

import (
	"net/netip"

	"nodevet/probes/host"
)

// onThisHost says nothing, since Windows' firewall and routes are not read.
func onThisHost(*host.Host, netip.AddrPort, bool) ending { return ending{} }
