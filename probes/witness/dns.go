package witness

import (
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// DNS is the cluster's DNS. The zero value stands for none.
type DNS struct {
	// Servers has at most one of each IP family.
	Servers []netip.AddrPort
	// Name is that of the API server's Service, which every cluster has.
	Name string
}

// ClusterDNS reads a pod's resolv.conf. A kubelet with no cluster DNS hands out the host's servers, which are not ours to
// test, and then leaves out the search domain of the pod's namespace.
func ClusterDNS(resolvConf, namespace string) (dns DNS) {
	for line := range strings.Lines(resolvConf) {
		fields := append(strings.Fields(line), "", "")
		if domain, ours := strings.CutPrefix(fields[1], namespace+".svc."); fields[0] == "search" && ours {
			dns.Name = "kubernetes.default.svc." + strings.TrimSuffix(domain, ".") + "."
		}
		server, err := netip.ParseAddr(fields[1])
		if fields[0] == "nameserver" && err == nil && !slices.ContainsFunc(dns.Servers, func(s netip.AddrPort) bool { return s.Addr().Is6() == server.Is6() }) {
			dns.Servers = append(dns.Servers, netip.AddrPortFrom(server, 53))
		}
	}
	if dns.Name == "" {
		return DNS{}
	}
	return dns
}

// resolve asks one server once. Go's resolver would retry, search, and move from UDP to TCP by itself.
func resolve(network string, server netip.AddrPort, name string) error {
	question := dnsmessage.Question{Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	var err error
	if question.Name, err = dnsmessage.NewName(name); err != nil {
		return err
	}
	query := dnsmessage.Message{Header: dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true}, Questions: []dnsmessage.Question{question}}
	packet, err := query.Pack()
	if err != nil {
		return err
	}
	conn, err := dial(network, server)
	if err != nil {
		return err
	}
	defer conn.Close()
	const headerSize, largestAnswer = 12, 514
	lengthSize := 0
	if network == "tcp" {
		lengthSize, packet = 2, append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...)
	}
	if _, err := conn.Write(packet); err != nil {
		return err
	}
	answer := make([]byte, largestAnswer)
	if _, err := io.ReadAtLeast(conn, answer, lengthSize+headerSize); err != nil {
		return err
	}
	switch header, err := new(dnsmessage.Parser).Start(answer[lengthSize:]); {
	case err != nil || header.ID != query.ID || !header.Response:
		return errors.New("not a DNS answer")
	case header.RCode != dnsmessage.RCodeSuccess:
		return errors.New("the answer is " + strings.TrimPrefix(header.RCode.String(), "RCode"))
	default:
		return nil
	}
}
