package firewall

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"nodevet/probes/routes"
)

// Bits of a connection's state, which both kinds of firewall share, and of its status.
const (
	stateEstablished, stateNew = 0x02, 0x08
	statusTranslated           = 0x20
)

type isLocal func(netip.Addr) bool

func localAddresses() isLocal {
	known := map[netip.Addr]bool{}
	return func(address netip.Addr) bool {
		if _, found := known[address]; !found {
			route, err := routes.Lookup(routes.Query{To: address})
			known[address] = err == nil && route.Local
		}
		return known[address]
	}
}

// machine runs one rule, as the kernel's interpreter does.
type machine struct {
	*walk
	registers [80]byte
	// blind is set once a value has been loaded that cannot be known. The next test of a register is then open.
	blind bool
	// loaded is set from a load until its test. The library leaves out the expressions that it does not know, so a test
	// with nothing loaded is one of an unknown value.
	loaded bool
	// unsure marks a rule that has matched only as far as can be told.
	unsure bool

	comment     string
	target      string
	destination netip.AddrPort
}

func (m *machine) run(expressions []expr.Any) (outcome, error) {
	for _, e := range expressions {
		matches, result := true, continued
		switch e := e.(type) {
		case *expr.Cmp:
			open := m.open()
			matches = open || holds(e.Op, bytes.Compare(m.register(e.Register)[:len(e.Data)], e.Data))
			if e.Op == expr.CmpOpGte { // A range's upper end follows, on the same value.
				m.loaded, m.blind = true, open
			}
		case *expr.Range:
			value := m.register(e.Register)[:len(e.FromData)]
			matches = m.open() || between(value, e.FromData, e.ToData) == (e.Op == expr.CmpOpEq)
		case *expr.Lookup:
			var err error
			if matches, result, err = m.lookUp(e); err != nil {
				return continued, err
			}
		case *expr.Match:
			matches = m.extensionMatches(e)
		case *expr.Limit, *expr.Quota, *expr.Connlimit:
			m.unsure = true
		case *expr.Objref: // It may be a limit with a name.
			m.unsure = m.unsure || e.Type != unix.NFT_OBJECT_COUNTER
		case *expr.Dynset: // It may hold a limit for each address. Its key is no concern of the next test.
			m.unsure, m.blind, m.loaded = m.unsure || len(e.Exprs) > 0, false, false
		default:
			m.load(e)
			result = m.act(e)
		}
		if !matches || result != continued {
			return result, nil
		}
	}
	return continued, nil
}

// register returns the bytes from a register on. The first four have 16 bytes each, and overlap those of 4 bytes.
func (m *machine) register(number uint32) []byte {
	if number >= unix.NFT_REG32_00 {
		return m.registers[16+(number-unix.NFT_REG32_00)*4:]
	}
	return m.registers[number*16:]
}

// store fills whole registers, as a key of several fields needs. A nil value is one that cannot be known.
func (m *machine) store(number uint32, value []byte) {
	m.blind, m.loaded = m.blind || value == nil, true
	clear(m.register(number)[:(len(value)+3)/4*4])
	copy(m.register(number), value)
}

// open reports whether the test at hand cannot be decided.
func (m *machine) open() bool {
	blind := m.blind || !m.loaded
	m.unsure, m.blind, m.loaded = m.unsure || blind, false, false
	return blind
}

func holds(op expr.CmpOp, order int) bool {
	switch op {
	case expr.CmpOpEq:
		return order == 0
	case expr.CmpOpNeq:
		return order != 0
	case expr.CmpOpLt:
		return order < 0
	case expr.CmpOpLte:
		return order <= 0
	case expr.CmpOpGt:
		return order > 0
	default:
		return order >= 0
	}
}

func between(value, low, high []byte) bool {
	return bytes.Compare(value, low) >= 0 && bytes.Compare(value, high) <= 0
}

func masked(value, mask []byte) []byte {
	result := make([]byte, len(mask))
	for i := range result {
		result[i] = value[i] & mask[i]
	}
	return result
}

func word(value uint32) []byte { return native.AppendUint32(nil, value) }

func (m *machine) load(e expr.Any) {
	p := m.packet
	switch e := e.(type) {
	case *expr.Immediate:
		m.store(e.Register, e.Data)
	case *expr.Numgen:
		m.store(e.Register, word(e.Offset))
	case *expr.Payload:
		if e.DestRegister != 0 {
			m.store(e.DestRegister, p.field(e))
		}
	case *expr.Bitwise:
		value := masked(m.register(e.SourceRegister), e.Mask)
		for i := range min(len(value), len(e.Xor)) {
			value[i] ^= e.Xor[i]
		}
		m.blind = m.blind || !m.loaded || len(value) == 0 // The last is a shift.
		m.store(e.DestRegister, value)
	case *expr.Meta:
		if !e.SourceRegister {
			m.store(e.Register, p.meta(e.Key))
		} else if e.Key == expr.MetaKeyMARK {
			m.mark(native.Uint32(m.register(e.Register)), !m.open())
		}
	case *expr.Ct:
		if e.Register != 0 {
			m.store(e.Register, p.connection(e.Key))
		}
	case *expr.Fib:
		m.store(e.Register, m.addressType(e))
	case *expr.Exthdr, *expr.Hash:
		m.blind = true
	}
}

func (m *machine) mark(value uint32, known bool) {
	if !known || m.unsure {
		m.packet.markUnknown = true
	} else {
		m.packet.Mark = value
	}
}

func (m *machine) addressType(e *expr.Fib) []byte {
	switch {
	case !e.ResultADDRTYPE:
		return nil
	case e.FlagSADDR:
		return word(m.routeType(m.packet.From))
	default:
		return word(m.routeType(m.packet.To))
	}
}

func (m *machine) routeType(of netip.AddrPort) uint32 {
	if m.local(of.Addr()) {
		return unix.RTN_LOCAL
	}
	return unix.RTN_UNICAST
}

func (m *machine) act(e expr.Any) outcome {
	switch e := e.(type) {
	case *expr.Verdict:
		return m.follow(e)
	case *expr.Target:
		return m.extensionActs(e)
	case *expr.Reject:
		return dropped
	case *expr.Masq, *expr.Queue:
		return accepted
	case *expr.Redir:
		return m.redirect(nil, 0)
	case *expr.NAT:
		if e.Type != expr.NATTypeDestNAT {
			return accepted
		}
		var port uint16
		if e.RegProtoMin != 0 {
			port = binary.BigEndian.Uint16(m.register(e.RegProtoMin))
		}
		if e.RegAddrMin == 0 {
			return m.redirect(m.packet.To.Addr().AsSlice(), port)
		}
		return m.redirect(m.register(e.RegAddrMin)[:m.packet.To.Addr().BitLen()/8], port)
	default:
		return continued
	}
}

// redirect with no address is to the host itself.
func (m *machine) redirect(to []byte, port uint16) outcome {
	address, valid := netip.AddrFromSlice(to)
	if !valid && m.packet.To.Addr().Is6() {
		address = netip.IPv6Loopback()
	} else if !valid {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	m.destination = netip.AddrPortFrom(address, cmp.Or(port, m.packet.To.Port()))
	return redirected
}

func (m *machine) follow(verdict *expr.Verdict) outcome {
	m.target = verdict.Chain
	switch verdict.Kind {
	case expr.VerdictAccept, expr.VerdictQueue:
		return accepted
	case expr.VerdictDrop:
		return dropped
	case expr.VerdictReturn:
		return returned
	case expr.VerdictJump:
		return jumped
	case expr.VerdictGoto:
		return went
	default:
		return continued
	}
}

func (m *machine) lookUp(e *expr.Lookup) (matches bool, result outcome, err error) {
	if m.open() {
		m.doubtful = m.doubtful || e.IsDestRegSet
		return !e.IsDestRegSet, continued, nil
	}
	s, err := m.elements(e.SetName)
	if err != nil {
		return false, continued, err
	}
	element := s.find(m.register(e.SourceRegister)[:s.keySize])
	switch {
	case element == nil, !e.IsDestRegSet:
		return (element != nil) != e.Invert, continued, nil
	case e.DestRegister != unix.NFT_REG_VERDICT:
		m.store(e.DestRegister, element.Val)
		return true, continued, nil
	}
	// The library leaves a map's verdict as two netlink attributes: the code, and perhaps a chain.
	const code, chain = 4, 12
	verdict := &expr.Verdict{Kind: expr.VerdictKind(int32(binary.BigEndian.Uint32(element.Val[code:])))}
	if len(element.Val) > chain {
		verdict.Chain = unix.ByteSliceToString(element.Val[chain:])
	}
	return true, m.follow(verdict), nil
}

func (s *set) find(key []byte) *nftables.SetElement {
	// A range is an element for its start and one for its end, unless the key has several fields.
	var below *nftables.SetElement
	for i := range s.elements {
		switch e := &s.elements[i]; {
		case e.KeyEnd != nil:
			if fieldsBetween(key, e.Key, e.KeyEnd) {
				return e
			}
		case bytes.Equal(e.Key, key) && !e.IntervalEnd:
			return e
		case !s.ranges || bytes.Compare(e.Key, key) > 0:
		case below == nil || bytes.Compare(e.Key, below.Key) > 0 || bytes.Equal(e.Key, below.Key) && below.IntervalEnd:
			below = e
		}
	}
	if below != nil && !below.IntervalEnd {
		return below
	}
	return nil
}

// fieldsBetween takes each 4 bytes for a field, which is right for all but a range of IPv6 addresses that is no prefix.
func fieldsBetween(key, low, high []byte) bool {
	for i := 0; i+4 <= len(key); i += 4 {
		if !between(key[i:i+4], low[i:i+4], high[i:i+4]) {
			return false
		}
	}
	return true
}
