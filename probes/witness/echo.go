package witness

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"

	"github.com/dchest/siphash"
)

const (
	signedSize  = 17
	messageSize = signedSize + 8
	// largest is the greatest MTU that is tested, which is above any jumbo frame's.
	largest = 9216
	ageUnit = 100 * time.Millisecond
)

// message is what witnesses exchange. Both ways it is signed with the key of the one that is asked, so a stranger can
// neither get an answer nor give one. A reply is as long as its request.
type message struct {
	reply bool
	nonce uint64
	mtu   int
	Testimony
}

func sign(key string, signed []byte) uint64 {
	k0, k1 := siphash.Hash128(0, 0, []byte(key))
	return siphash.Hash(k0, k1, signed)
}

// writeTo fills the start of a packet.
func (m message) writeTo(packet []byte, key string) {
	b := packet[:1]
	b[0] = 0
	if m.reply {
		b[0] = 1
	}
	b = binary.BigEndian.AppendUint64(b, m.nonce)
	for _, field := range []uint16{uint16(m.mtu), uint16(m.Passes), uint16(m.Fails), uint16(min(m.Age, time.Hour) / ageUnit)} {
		b = binary.BigEndian.AppendUint16(b, field)
	}
	binary.BigEndian.PutUint64(packet[signedSize:], sign(key, b))
}

func parse(packet []byte, key string) (m message, genuine bool) {
	if len(packet) < messageSize || binary.BigEndian.Uint64(packet[signedSize:]) != sign(key, packet[:signedSize]) {
		return m, false
	}
	field := func(i int) uint16 { return binary.BigEndian.Uint16(packet[9+2*i:]) }
	return message{packet[0] == 1, binary.BigEndian.Uint64(packet[1:]), int(field(0)), Testimony{Set(field(1)), Set(field(2)), time.Duration(field(3)) * ageUnit}}, true
}

// exchange sends a packet of the given size from a new port, so that it takes no path that an old connection has left
// open. The kernel's discovery of the path's MTU applies, as it does to any pod.
func exchange(to netip.AddrPort, key string, request message, size int) (message, error) {
	conn, err := dial("udp", to)
	if err != nil {
		return message{}, err
	}
	defer conn.Close()
	headers := 28
	if to.Addr().Is6() {
		headers = 48
	}
	packet := make([]byte, max(messageSize, size-headers))
	request.nonce = rand.Uint64()
	request.writeTo(packet, key)
	if _, err := conn.Write(packet); err != nil {
		return message{}, err
	}
	for {
		n, err := conn.Read(packet)
		if err != nil {
			return message{}, err
		}
		if reply, genuine := parse(packet[:n], key); genuine && reply.reply && reply.nonce == request.nonce && n == len(packet) {
			return reply, nil
		}
	}
}

// Ping sends one small packet to a witness, and waits for its answer.
func Ping(address netip.Addr, key string) error {
	_, err := exchange(netip.AddrPortFrom(address, Port), key, message{}, 0)
	return err
}

// Answer replies to other witnesses until the connection is closed.
func (w *Witness) Answer(conn *net.UDPConn) {
	packet := make([]byte, largest)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		request, genuine := parse(packet[:n], w.Key)
		if !genuine || request.reply {
			w.strangers.Add(1)
			continue
		}
		w.hear(request.Testimony)
		reply := w.greeting("")
		// Who asks is not known, so nothing is said of the peers, among which it may be.
		reply.reply, reply.nonce, reply.Testimony = true, request.nonce, reply.OfServices()
		reply.writeTo(packet, w.Key)
		_, _ = conn.WriteToUDPAddrPort(packet[:n], from) // The other side counts the loss.
	}
}
