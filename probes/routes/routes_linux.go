package routes

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Refusal is the kernel's answer that it would not route a packet.
type Refusal struct{ unix.Errno }

// Lookup applies the routing rules and tables, as `ip route get` does. Its error may be a Refusal.
func Lookup(q Query) (Route, error) {
	options := &netlink.RouteGetOptions{Iif: q.In, SrcAddr: q.From.AsSlice(), Mark: q.Mark}
	found, err := netlink.RouteGetWithOptions(q.To.AsSlice(), options)
	if errno, refused := errors.AsType[unix.Errno](err); refused && isRefusal(errno) {
		return Route{}, Refusal{errno}
	} else if err != nil {
		return Route{}, fmt.Errorf("looking up the route to %s: %w", q.To, err)
	}
	route := Route{Local: found[0].Type == unix.RTN_LOCAL, Gateway: addressOf(found[0].Gw), Source: addressOf(found[0].Src)}
	link, err := netlink.LinkByIndex(found[0].LinkIndex)
	if err != nil {
		return Route{}, fmt.Errorf("reading the link to %s: %w", q.To, err)
	}
	route.Link, options.FIBMatch = describe(link), true
	if matched, err := netlink.RouteGetWithOptions(q.To.AsSlice(), options); err == nil && matched[0].Dst != nil {
		bits, _ := matched[0].Dst.Mask.Size()
		route.Default = bits == 0
	}
	return route, nil
}

func isRefusal(errno unix.Errno) bool {
	return errno == unix.ENETUNREACH || errno == unix.EHOSTUNREACH || errno == unix.EACCES || errno == unix.EINVAL || errno == unix.EXDEV
}

func addressOf(ip net.IP) netip.Addr {
	address, _ := netip.AddrFromSlice(ip)
	return address.Unmap()
}

func familyOf(address netip.Addr) int {
	if address.Is6() {
		return netlink.FAMILY_V6
	}
	return netlink.FAMILY_V4
}

func describe(link netlink.Link) Link {
	a := link.Attrs()
	l := Link{Name: a.Name, Index: a.Index, Kind: link.Type(), MAC: a.HardwareAddr.String(), MTU: a.MTU, Up: a.Flags&net.FlagUp != 0}
	if s := a.Statistics; s != nil {
		l.Packets, l.Bytes = s.RxPackets+s.TxPackets, s.RxBytes+s.TxBytes
	}
	switch tunnel := link.(type) {
	case *netlink.Vxlan:
		l.Port, l.ID = tunnel.Port, tunnel.VxlanId
	case *netlink.Geneve:
		l.Port, l.ID = int(tunnel.Dport), int(tunnel.ID)
	}
	return l
}

// Links lists every link.
func Links() ([]Link, error) {
	all, err := netlink.LinkList()
	links := make([]Link, len(all))
	for i, link := range all {
		links[i] = describe(link)
	}
	return links, complete(err)
}

// complete takes a list that changed while it was read, as a busy node's always may.
func complete(err error) error {
	if errors.Is(err, netlink.ErrDumpInterrupted) {
		return nil
	}
	return err
}

// Barriers spells the routes that discard the packet, and then the routing rules that single it out, as `ip` does.
func Barriers(q Query) (barriers []string, err error) {
	err = netlink.RouteListFilteredIter(familyOf(q.To), &netlink.Route{}, netlink.RT_FILTER_TABLE, func(r netlink.Route) bool {
		if kind := q.discardedBy(r); kind != "" {
			barriers = append(barriers, fmt.Sprintf("the route `%s %s` in table %d", kind, r.Dst, r.Table))
		}
		return true
	})
	rules, rulesErr := netlink.RuleList(familyOf(q.To))
	for _, r := range rules {
		if q.singledOutBy(r) {
			barriers = append(barriers, fmt.Sprintf("the routing rule with priority %d", r.Priority))
		}
	}
	return barriers, errors.Join(complete(err), complete(rulesErr))
}

// discardedBy returns the kind of a route that covers the packet and discards it. It is empty for any other route.
func (q Query) discardedBy(r netlink.Route) string {
	kind := map[int]string{unix.RTN_BLACKHOLE: "blackhole", unix.RTN_UNREACHABLE: "unreachable", unix.RTN_PROHIBIT: "prohibit"}[r.Type]
	if kind == "" || !r.Dst.Contains(q.To.AsSlice()) {
		return ""
	}
	return kind
}

// singledOutBy reports whether a rule applies to the packet, and leads to none of the tables that every host has.
func (q Query) singledOutBy(r netlink.Rule) bool {
	marked := r.Mask == nil || (q.Mark^r.Mark)&*r.Mask == 0 // The kernel gives a mask with every mark.
	applies := marked && (r.Src == nil || r.Src.Contains(q.From.AsSlice())) && (r.Dst == nil || r.Dst.Contains(q.To.AsSlice())) &&
		(r.IifName == "" || r.IifName == q.In)
	return applies != r.Invert && (r.Table < unix.RT_TABLE_DEFAULT || r.Table > unix.RT_TABLE_LOCAL)
}

// NeighborOn returns a link's entry for an address.
func NeighborOn(link Link, address netip.Addr) (Neighbor, error) {
	all, err := netlink.NeighList(link.Index, familyOf(address))
	for _, n := range all {
		if addressOf(n.IP) == address {
			return Neighbor{MAC: n.HardwareAddr, Permanent: n.State&netlink.NUD_PERMANENT != 0, Silent: n.State&(netlink.NUD_FAILED|netlink.NUD_INCOMPLETE) != 0}, nil
		}
	}
	return Neighbor{}, complete(err)
}

// PermanentNeighbors counts the entries of one family that never expire.
func PermanentNeighbors(ipv6 bool) (int, error) {
	filter := netlink.Ndmsg{Family: netlink.FAMILY_V4, State: netlink.NUD_PERMANENT}
	if ipv6 {
		filter.Family = netlink.FAMILY_V6
	}
	all, err := netlink.NeighListExecute(filter)
	return len(all), complete(err)
}

// TunnelEnd returns the host to which a VXLAN link sends the frames for a MAC address. It is not valid for none.
func TunnelEnd(link Link, mac net.HardwareAddr) (end netip.Addr, err error) {
	all, err := netlink.NeighList(link.Index, unix.AF_BRIDGE)
	for _, n := range all {
		if bytes.Equal(n.HardwareAddr, mac) {
			return addressOf(n.IP), nil
		}
		if bytes.Equal(n.HardwareAddr, make([]byte, len(mac))) { // It takes what no other entry does.
			end = addressOf(n.IP)
		}
	}
	return end, complete(err)
}
