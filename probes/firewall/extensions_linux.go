package firewall

import (
	"github.com/google/nftables/expr"
	"github.com/google/nftables/xt"
)

// iptables' extensions are the same under nftables and legacy. Their layouts are in linux/netfilter/xt_*.h.

func (m *machine) extensionMatches(e *expr.Match) bool {
	p := m.packet
	switch info := e.Info.(type) {
	case *xt.Comment:
		m.comment = string(*info)
		return true
	case *xt.Udp:
		return p.hasPorts(info.SrcPorts, info.DstPorts, uint8(info.InvFlags))
	case *xt.Tcp:
		return p.hasPorts(info.SrcPorts, info.DstPorts, uint8(info.InvFlags)) &&
			(p.tcpFlags()&info.FlagsMask == info.FlagsCmp) != (info.InvFlags&xt.TcpInvFlags != 0)
	case *xt.AddrTypeV1:
		return (info.Source == 0 || (info.Source&(1<<m.routeType(p.From)) != 0) != (info.Flags&1 != 0)) &&
			(info.Dest == 0 || (info.Dest&(1<<m.routeType(p.To)) != 0) != (info.Flags&2 != 0))
	case *xt.ConntrackMtinfo3:
		const state, translated = uint16(xt.ConntrackState), 0x80
		m.unsure = m.unsure || info.MatchFlags&^(state|uint16(xt.ConntrackStateAlias)) != 0
		has := uint32(info.StateMask)&p.state() != 0 || p.Translated && info.StateMask&translated != 0
		return info.MatchFlags&state == 0 || has != (info.InvertFlags&state != 0)
	case *xt.Unknown:
		if matches, known := p.matchesRaw(e.Name, e.Rev, *info); known {
			return matches
		}
	}
	m.unsure = true
	return true
}

func within(value uint16, bounds [2]uint16) bool { return value >= bounds[0] && value <= bounds[1] }

func (p *Packet) hasPorts(from, to [2]uint16, invert uint8) bool {
	return within(p.From.Port(), from) != (invert&1 != 0) && within(p.To.Port(), to) != (invert&2 != 0)
}

func (p *Packet) matchesRaw(name string, revision uint32, data []byte) (matches, known bool) {
	switch {
	case name == "mark" && revision == 1:
		return (p.Mark&native.Uint32(data[4:]) == native.Uint32(data)) != (data[8] != 0), !p.markUnknown
	case name == "state":
		return native.Uint32(data)&p.state() != 0, true
	case name == "length":
		return within(p.size(), [2]uint16{native.Uint16(data), native.Uint16(data[2:])}) != (data[4] != 0), true
	case name == "multiport" && revision == 1:
		return p.hasAnyPort(data), true
	case name == "nfacct":
		return true, true
	default:
		return false, false
	}
}

func (p *Packet) hasAnyPort(data []byte) bool {
	const source, destination, ports, startsRange, invert = 0, 1, 2, 32, 47
	for i := 0; i < int(data[1]); i++ {
		low := native.Uint16(data[ports+2*i:])
		if data[startsRange+i] != 0 {
			i++
		}
		bounds := [2]uint16{low, native.Uint16(data[ports+2*i:])}
		if data[0] != destination && within(p.From.Port(), bounds) || data[0] != source && within(p.To.Port(), bounds) {
			return data[invert] == 0
		}
	}
	return data[invert] != 0
}

func (m *machine) extensionActs(e *expr.Target) outcome {
	switch e.Name {
	case "REJECT":
		return dropped
	case "MASQUERADE", "SNAT", "NFQUEUE":
		return accepted
	case "REDIRECT":
		return m.redirect(nil, 0)
	case "CONNMARK":
		m.packet.markUnknown = true
	case "MARK":
		if data, raw := e.Info.(*xt.Unknown); raw && e.Rev == 2 {
			m.mark(m.packet.Mark&^native.Uint32((*data)[4:])^native.Uint32(*data), true)
		}
	case "DNAT":
		switch to := e.Info.(type) {
		case *xt.NatRange2:
			return m.redirect(to.MinIP, to.MinPort)
		case *xt.NatRange:
			return m.redirect(to.MinIP, to.MinPort)
		case *xt.NatIPv4MultiRangeCompat:
			return m.redirect((*to)[0].MinIP, (*to)[0].MinPort)
		}
	}
	return continued
}
