package firewall

import (
	"cmp"
	"encoding/binary"
	"net"
	"slices"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const tcpSYN, tcpACK = 0x02, 0x10

// sourceOffset is where the IP header with addresses of that size has the source. The destination follows.
func sourceOffset(addressSize int) int {
	if addressSize == net.IPv6len {
		return 8
	}
	return 12
}

func (p *Packet) size() uint16 {
	const small = 80
	return uint16(cmp.Or(p.Size, small))
}

func (p *Packet) tcpFlags() byte {
	if p.Reply {
		return tcpSYN | tcpACK
	}
	return tcpSYN
}

func (p *Packet) state() uint32 {
	if p.Reply {
		return stateEstablished
	}
	return stateNew
}

// field returns a part of the packet's headers. Like the methods below, it returns nil for what cannot be known.
func (p *Packet) field(e *expr.Payload) []byte {
	const hops, ipv6Header = 64, 40
	var header []byte
	switch {
	case e.Base == expr.PayloadBaseTransportHeader:
		header = make([]byte, 14)
		binary.BigEndian.PutUint16(header, p.From.Port())
		binary.BigEndian.PutUint16(header[2:], p.To.Port())
		header[13] = p.tcpFlags()
	case e.Base != expr.PayloadBaseNetworkHeader:
	case p.To.Addr().Is6():
		header = append(binary.BigEndian.AppendUint16([]byte{0x60, 0, 0, 0}, p.size()-ipv6Header), byte(p.Protocol), hops)
	default:
		header = append(binary.BigEndian.AppendUint16([]byte{0x45, 0}, p.size()), 0, 0, 0x40, 0, hops, byte(p.Protocol), 0, 0)
	}
	if e.Base == expr.PayloadBaseNetworkHeader {
		header = slices.Concat(header, p.From.Addr().AsSlice(), p.To.Addr().AsSlice())
	}
	if int(e.Offset+e.Len) > len(header) {
		return nil
	}
	return header[e.Offset:][:e.Len]
}

func (p *Packet) meta(key expr.MetaKey) []byte {
	switch key {
	case expr.MetaKeyNFPROTO:
		if p.To.Addr().Is6() {
			return []byte{unix.NFPROTO_IPV6}
		}
		return []byte{unix.NFPROTO_IPV4}
	case expr.MetaKeyL4PROTO:
		return []byte{byte(p.Protocol)}
	case expr.MetaKeyMARK:
		if p.markUnknown {
			return nil
		}
		return word(p.Mark)
	case expr.MetaKeyIIFNAME:
		return linkName(p.In)
	case expr.MetaKeyOIFNAME:
		return linkName(p.Out)
	case expr.MetaKeyIIF:
		return linkIndex(p.In)
	case expr.MetaKeyOIF:
		return linkIndex(p.Out)
	default:
		return nil
	}
}

func linkName(name string) []byte {
	padded := make([]byte, linkNameSize)
	copy(padded, name)
	return padded
}

func linkIndex(name string) []byte {
	if link, err := net.InterfaceByName(name); err == nil {
		return word(uint32(link.Index))
	}
	return word(0)
}

func (p *Packet) connection(key expr.CtKey) []byte {
	switch {
	case key == expr.CtKeySTATE:
		return word(p.state())
	case key == expr.CtKeySTATUS && p.Translated:
		return word(statusTranslated)
	case key == expr.CtKeySTATUS:
		return word(0)
	default:
		return nil
	}
}
