package witness

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	attempts       = 3
	attemptTimeout = time.Second
	// Longest bounds a request: a small packet and then a full-size one, each with all its attempts, and some slack.
	Longest = 2*attempts*attemptTimeout + 4*time.Second

	verdictLasts = 2 * time.Minute
	// flood is more packets from strangers, between two rounds, than a port scan sends.
	flood          = 300
	mostHeard      = 32
	largestMessage = 1 << 20
)

// Witness runs the tests inside the pod.
type Witness struct {
	Key string
	// Port is the one on which it and its peers answer.
	Port uint16
	// Service is the API server's Service. It is not valid if the pod has been given a name instead.
	Service netip.AddrPort
	DNS     DNS
	// Link describes the pod's network interface.
	Link func() (addresses []netip.Addr, mtu int)

	strangers atomic.Int64

	mu          sync.Mutex
	mtu         int
	began       time.Time
	probes      []Probe
	heard       []heard
	dnsAnswered bool
	verdict     json.RawMessage
}

type heard struct {
	Testimony
	at time.Time
}

// Serve takes the agent's requests, one at a time, until the listener fails.
func (w *Witness) Serve(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		var request Request
		if conn.SetReadDeadline(time.Now().Add(Longest)) == nil && json.NewDecoder(io.LimitReader(conn, largestMessage)).Decode(&request) == nil {
			_ = json.NewEncoder(conn).Encode(w.handle(request)) // It fails only when the agent has gone.
		}
		_ = conn.Close()
	}
}

func (w *Witness) handle(request Request) Report {
	if request.Test {
		return w.Test(request)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if request.Verdict != nil {
		w.verdict = request.Verdict
	}
	if time.Since(w.began) > verdictLasts {
		return Report{}
	}
	return Report{Verdict: w.verdict}
}

// Ask is the agent's side of Serve. It closes the connection.
func Ask(ctx context.Context, conn net.Conn, request Request) (report Report, err error) {
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, Longest)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return report, err
	}
	err = json.NewDecoder(io.LimitReader(conn, largestMessage)).Decode(&report)
	// A later release's witness may know more tests.
	report.Probes = slices.DeleteFunc(report.Probes, func(p Probe) bool { return p.Test >= tests })
	return report, err
}

// Test runs every test at once.
func (w *Witness) Test(request Request) Report {
	began := time.Now()
	var report Report
	report.Addresses, report.MTU = w.Link()
	w.mu.Lock()
	w.mtu = report.MTU
	w.mu.Unlock()

	jobs := w.jobs(request, report)
	results := make([][]Probe, len(jobs))
	var group sync.WaitGroup
	for i, job := range jobs {
		group.Go(func() { results[i] = job() })
	}
	group.Wait()
	report.Probes = slices.Concat(results...)
	if flooded := w.strangers.Swap(0) > flood; slices.ContainsFunc(report.Probes, Probe.Failed) && len(report.Addresses) > 0 {
		_, err := exchange(netip.AddrPortFrom(report.Addresses[0], w.Port), w.Key, message{}, 0)
		report.Disturbed = flooded || err != nil
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	w.dnsAnswered = w.dnsAnswered || slices.ContainsFunc(report.Probes, func(p Probe) bool { return p.Test.IsDNS() && !p.Failed() })
	for _, h := range w.heard {
		h.Age += time.Since(h.at)
		report.Heard = append(report.Heard, h.Testimony)
	}
	w.began, w.probes, w.heard, report.DNSAnswered = began, report.Probes, w.heard[:0], w.dnsAnswered
	return report
}

func (w *Witness) jobs(request Request, own Report) (jobs []func() []Probe) {
	add := func(test Test, to netip.AddrPort, attempt func() error) {
		if HasFamily(own.Addresses, to.Addr()) {
			jobs = append(jobs, func() []Probe { return []Probe{try(Probe{Path: Path{test, to.Addr().Is6()}, To: to}, attempt)} })
		}
	}
	if w.Service.IsValid() {
		add(Service, w.Service, func() error {
			conn, err := dial("tcp", w.Service)
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	for _, server := range w.DNS.Servers {
		add(DNSOverUDP, server, func() error { return resolve("udp", server, w.DNS.Name) })
		add(DNSOverTCP, server, func() error { return resolve("tcp", server, w.DNS.Name) })
	}
	for _, peer := range request.Peers {
		for _, address := range peer.Addresses {
			if HasFamily(own.Addresses, address) {
				jobs = append(jobs, func() []Probe { return w.testPeer(peer, address) })
			}
		}
	}
	return jobs
}

// HasFamily reports whether one of the addresses is of the other's IP family.
func HasFamily(addresses []netip.Addr, other netip.Addr) bool {
	return slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Is6() == other.Is6() })
}

func (w *Witness) testPeer(peer Peer, address netip.Addr) []Probe {
	probe := Probe{Path: Path{Peers, address.Is6()}, Node: peer.Node, To: netip.AddrPortFrom(address, w.Port)}
	request := w.greeting(peer.Node)
	var reply message
	small := try(probe, func() (err error) {
		reply, err = exchange(probe.To, peer.Key, request, 0)
		return err
	})
	if small.Failed() {
		return []Probe{small}
	}
	w.hear(reply.Testimony)
	// TCP too would keep to the smaller of the two ends.
	if probe.Test, probe.Size = FullSize, min(request.mtu, reply.mtu, largest); probe.Size == 0 {
		return []Probe{small}
	}
	return []Probe{small, try(probe, func() error {
		_, err := exchange(probe.To, peer.Key, message{}, probe.Size)
		return err
	})}
}

// greeting holds what the last tests have to tell a node.
func (w *Witness) greeting(node string) message {
	w.mu.Lock()
	defer w.mu.Unlock()
	m := message{mtu: w.mtu, Testimony: Testify(w.probes, node)}
	m.Age = time.Since(w.began)
	return m
}

func (w *Witness) hear(t Testimony) {
	if t.Passes|t.Fails == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heard = append(slices.Delete(w.heard, 0, max(0, len(w.heard)+1-mostHeard)), heard{t, time.Now()})
}

func try(probe Probe, attempt func() error) Probe {
	var err error
	for probe.Attempts < attempts {
		probe.Attempts++
		began := time.Now()
		if err = attempt(); err == nil {
			probe.Latency = time.Since(began)
			return probe
		}
	}
	// The addresses in the error are known already, but for a port that changes each time.
	if cause, found := errors.AsType[*os.SyscallError](err); found {
		err = cause.Err
	}
	probe.Error = err.Error()
	if timeout, found := errors.AsType[net.Error](err); found && timeout.Timeout() {
		probe.Error = "no answer"
	}
	return probe
}

func dial(network string, to netip.AddrPort) (net.Conn, error) {
	deadline := time.Now().Add(attemptTimeout)
	conn, err := (&net.Dialer{Deadline: deadline, KeepAlive: -1}).Dial(network, to.String())
	if err != nil {
		return nil, err
	}
	return &lastLook{Conn: conn}, conn.SetReadDeadline(deadline)
}

// lastLook reads once more after the deadline, so that a witness that waited for a CPU finds the answer that came in time.
type lastLook struct {
	net.Conn
	taken bool
}

func (c *lastLook) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	if c.taken || !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	c.taken = true
	if err := c.SetReadDeadline(time.Now().Add(attemptTimeout / 10)); err != nil {
		return 0, err
	}
	return c.Conn.Read(into)
}

// PodLink describes the interface that has the given addresses, which are the pod's as the kubelet lists them.
func PodLink(addresses []netip.Addr) (func() ([]netip.Addr, int), error) {
	links, err := net.Interfaces()
	for _, link := range links {
		prefixes, _ := link.Addrs()
		if !slices.ContainsFunc(prefixes, func(a net.Addr) bool {
			prefix, _ := netip.ParsePrefix(a.String())
			return slices.Contains(addresses, prefix.Addr())
		}) {
			continue
		}
		return func() ([]netip.Addr, int) {
			if now, err := net.InterfaceByIndex(link.Index); err == nil {
				link = *now
			}
			return addresses, link.MTU
		}, nil
	}
	return nil, errors.Join(errors.New("no interface has the pod's address"), err)
}
