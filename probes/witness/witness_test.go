package witness

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

var loopback = netip.MustParseAddr("127.0.0.1")

func listen(t *testing.T) (*net.UDPConn, netip.AddrPort) {
	t.Helper()
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback.AsSlice()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, netip.MustParseAddrPort(conn.LocalAddr().String())
}

func newWitness(key string, port uint16, mtu int) *Witness {
	return &Witness{Key: key, Port: port, Link: func() ([]netip.Addr, int) { return []netip.Addr{loopback}, mtu }}
}

// respond answers each packet as a function says.
func respond(conn *net.UDPConn, answer func([]byte) []byte) {
	packet := make([]byte, largest)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		_, _ = conn.WriteToUDPAddrPort(answer(packet[:n]), from)
	}
}

func TestPeersExchangeFullSizePacketsAndWhatWorksForThem(t *testing.T) {
	conn, at := listen(t)
	other := newWitness("key of w2", at.Port(), 1450)
	other.Test(Request{})
	other.probes = []Probe{{Path: Path{Test: Service}}, {Path: Path{Test: DNSOverUDP}, Error: "no answer"}, {Path: Path{Test: Peers}, Node: "w1"}}
	go other.Answer(conn)

	peer := Peer{Node: "w2", Key: "key of w2", Addresses: []netip.Addr{loopback, netip.IPv6Loopback()}}
	report := newWitness("key of w1", at.Port(), 9000).Test(Request{Peers: []Peer{peer}})
	if len(report.Probes) != 2 || slices.ContainsFunc(report.Probes, Probe.Failed) || report.Probes[1].Size != 1450 {
		t.Errorf("want a small and a full-size probe over IPv4 alone, got %+v", report.Probes)
	}
	if len(report.Heard) != 1 || report.Heard[0].Passes != (Path{Test: Service}).Set() || report.Heard[0].Fails != (Path{Test: DNSOverUDP}).Set() {
		t.Errorf("heard %+v", report.Heard)
	}
}

func TestAStrangerGetsNoAnswerAndIsNotHeard(t *testing.T) {
	conn, at := listen(t)
	w := newWitness("key", at.Port(), 1500)
	go w.Answer(conn)
	stranger, _ := listen(t)
	forged, reply := make([]byte, messageSize), make([]byte, messageSize)
	message{Testimony: Testimony{Passes: 1}}.writeTo(forged, "a guess")
	message{reply: true, Testimony: Testimony{Passes: 1}}.writeTo(reply, "key")
	for _, packet := range [][]byte{nil, []byte("hello"), make([]byte, 1400), forged, reply} {
		if _, err := stranger.WriteToUDPAddrPort(packet, at); err != nil {
			t.Fatal(err)
		}
	}
	// The witness takes its packets in order, so it has dealt with the others once it answers this.
	if _, err := exchange(at, "key", message{}, 0); err != nil {
		t.Fatal(err)
	}
	_ = stranger.SetReadDeadline(time.Now().Add(50 * time.Millisecond))
	if _, err := stranger.Read(make([]byte, largest)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the stranger got an answer, or %v", err)
	}
	if heard := w.Test(Request{}).Heard; len(heard) > 0 {
		t.Errorf("heard %+v", heard)
	}
}

func TestAFloodedWitnessDoubtsItsFailures(t *testing.T) {
	conn, at := listen(t)
	closed, nowhere := listen(t)
	_ = closed.Close()
	w := newWitness("key", at.Port(), 1500)
	w.DNS = DNS{[]netip.AddrPort{nowhere}, "a."}
	go w.Answer(conn)
	stranger, _ := listen(t)
	for i := range flood + 1 {
		_, _ = stranger.WriteToUDPAddrPort([]byte("junk"), at)
		if i%50 == 0 { // This waits for the witness to empty its socket.
			_, _ = exchange(at, "key", message{}, 0)
		}
	}
	for _, want := range []bool{true, false} {
		if report := w.Test(Request{}); report.Disturbed != want {
			t.Errorf("want Disturbed to be %t in %+v", want, report)
		}
	}
}

func TestAnAnswerThatCameInTimeCountsHoweverLateItIsRead(t *testing.T) {
	server, at := listen(t)
	conn, err := dial("udp", at)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = server.WriteTo([]byte("x"), conn.LocalAddr())
	_ = conn.SetReadDeadline(time.Now().Add(-time.Second))
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Error(err)
	}
}

func TestAForgedReplyDoesNotCount(t *testing.T) {
	for name, answer := range map[string]func([]byte) []byte{
		"the request itself": func(request []byte) []byte { return request },
		"an old reply":       func(request []byte) []byte { message{reply: true}.writeTo(request, "key"); return request },
		"with another key": func(request []byte) []byte {
			m, _ := parse(request, "key")
			m.reply = true
			m.writeTo(request, "a guess")
			return request
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, at := listen(t)
			go respond(conn, answer)
			if reply, err := exchange(at, "key", message{}, 0); err == nil {
				t.Errorf("took %+v", reply)
			}
		})
	}
}

func TestDNSHasToGiveAnAnswer(t *testing.T) {
	for code, want := range map[dnsmessage.RCode]string{dnsmessage.RCodeSuccess: "<nil>", dnsmessage.RCodeServerFailure: "the answer is ServerFailure"} {
		conn, at := listen(t)
		go respond(conn, func(query []byte) []byte {
			query[2], query[3] = query[2]|0x80, byte(code)
			return query
		})
		if got := fmt.Sprint(resolve("udp", at, "kubernetes.default.svc.cluster.local.")); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOnlyTheClustersDNSIsTested(t *testing.T) {
	for text, want := range map[string]DNS{
		"search nodevet.svc.k8s.example svc.k8s.example\nnameserver 10.96.0.10\nnameserver 10.96.0.11\nnameserver fd00::a\n": {
			[]netip.AddrPort{netip.MustParseAddrPort("10.96.0.10:53"), netip.MustParseAddrPort("[fd00::a]:53")}, "kubernetes.default.svc.k8s.example.",
		},
		"search corp.example\nnameserver 192.0.2.53\n": {},
		"": {},
	} {
		if got := ClusterDNS(text, "nodevet"); !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}
