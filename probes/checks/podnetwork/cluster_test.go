package podnetwork

import (
	"container/heap"
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/witness"
)

// fault is what is wrong with a simulated cluster. Each part may be nil.
type fault struct {
	// lost decides a test. The other end is -1 for a Service and for DNS.
	lost func(test witness.Test, from, to int) bool
	// cause is what a host shows for a failed test.
	cause func(node int, test witness.Test) cause
	// dead nodes do nothing. Their pods stay listed.
	dead        func(node int) bool
	noAPIServer bool
}

// cluster runs the real check of each node against a model of the witnesses and the API server, on a clock of its own.
type cluster struct {
	fault
	random     *rand.Rand
	nodes      []*member
	queue      queue
	now        time.Time
	complaints map[string]witness.Complaint
}

type member struct {
	*cluster
	check  *check
	number int
	clock  time.Time
	result health.Result

	began       time.Time
	probes      []witness.Probe
	heard       []hearing
	dnsAnswered bool

	packets, requests, objects int
}

type hearing struct {
	witness.Testimony
	began time.Time
}

type queue []*member

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].clock.Before(q[j].clock) }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (*queue) Push(any)            {}
func (*queue) Pop() any            { return nil }

const steady = 16 * time.Second

func newCluster(size int, seed uint64) *cluster {
	c := &cluster{random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), complaints: map[string]witness.Complaint{}}
	for i := range size {
		m := &member{cluster: c, number: i, clock: c.now.Add(time.Duration(c.random.Int64N(int64(steady))))}
		m.restart()
		c.nodes, c.queue = append(c.nodes, m), append(c.queue, m)
	}
	heap.Init(&c.queue)
	return c
}

func (m *member) restart() {
	m.check = &check{ask: m.ask, cluster: &witness.Cluster{Directory: m}, host: m, sample: sample{random: m.random.Uint64}, now: func() time.Time { return m.clock }}
	if m.result.Status.IsProblem() {
		m.check.stored.Store(new(m.result))
	}
}

// run lets the time pass, and shows each result.
func (c *cluster) run(period time.Duration, each func(*member)) {
	for c.now = c.now.Add(period); c.queue[0].clock.Before(c.now); heap.Fix(&c.queue, 0) {
		m, pause := c.queue[0], steady
		if !c.isDead(m.number) {
			m.result = health.Render(m.check.run(context.Background()))
			if each(m); m.check.hurried.Load() {
				pause = hurriedPause
			}
		}
		m.clock = m.clock.Add(pause)
	}
}

func (c *cluster) isDead(node int) bool { return c.dead != nil && node >= 0 && c.dead(node) }

func (m *member) name() string { return "w" + strconv.Itoa(m.number) }

var address = netip.MustParseAddr("192.0.2.1")

func (m *member) ask(_ context.Context, request witness.Request) (report witness.Report, key string, err error) {
	if !request.Test {
		return report, "", nil
	}
	began, took := m.clock, 10*time.Millisecond
	try := func(test witness.Test, node string, to int) bool {
		p := witness.Probe{Path: witness.Path{Test: test}, Node: node, To: netip.AddrPortFrom(address, 1), Attempts: 1}
		if m.isDead(to) || m.lost != nil && m.lost(test, m.number, to) {
			p.Attempts, p.Error, took = 3, "no answer", 3*time.Second
		}
		report.Probes, m.packets = append(report.Probes, p), m.packets+p.Attempts
		return !p.Failed()
	}
	try(witness.Service, "", -1)
	m.dnsAnswered = try(witness.DNSOverUDP, "", -1) || m.dnsAnswered
	for _, peer := range request.Peers {
		number, _ := strconv.Atoi(peer.Node[1:])
		if other := m.nodes[number]; try(witness.Peers, peer.Node, number) {
			other.heard = append(other.heard, hearing{witness.Testify(m.probes, peer.Node), m.began})
			m.heard = append(m.heard, hearing{witness.Testify(other.probes, "").OfServices(), other.began})
			try(witness.FullSize, peer.Node, number)
		}
	}
	m.clock = m.clock.Add(took)
	for _, h := range m.heard {
		h.Age = m.clock.Sub(h.began)
		report.Heard = append(report.Heard, h.Testimony)
	}
	m.began, m.probes, m.heard, report.DNSAnswered = began, report.Probes, nil, m.dnsAnswered
	return report, "", nil
}

func (m *member) request() error {
	if m.requests++; m.noAPIServer {
		return errors.New("the API server is away")
	}
	return nil
}

func (m *member) Sample(_ context.Context, place uint64, size int) (peers []witness.Peer, err error) {
	start := int(place % uint64(len(m.nodes)))
	for i := 0; i < len(m.nodes) && len(peers) < size; i++ {
		if other := m.nodes[(start+i)%len(m.nodes)]; other != m {
			peers = append(peers, witness.Peer{Node: other.name()})
		}
	}
	m.objects += len(peers)
	return peers, m.request()
}

func (m *member) Complain(_ context.Context, about string, complaint witness.Complaint) error {
	if err := m.request(); err != nil {
		return err
	}
	complaint.By = m.name()
	m.complaints[about] = complaint
	return nil
}

func (m *member) Complaint(context.Context) (witness.Complaint, error) {
	return m.complaints[m.name()], m.request()
}

func (*member) remember(context.Context, *round)    {}
func (*member) alone(context.Context) (cause, bool) { return cause{}, false }

func (m *member) explain(_ context.Context, _ *round, failed []witness.Probe) []cause {
	causes := make([]cause, len(failed))
	for i, probe := range failed {
		if m.cause != nil {
			causes[i] = m.cause(m.number, probe.Test)
		}
	}
	return causes
}
