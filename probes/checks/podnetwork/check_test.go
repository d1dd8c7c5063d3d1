package podnetwork

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/witness"
)

var seeds = flag.Int("seeds", 3, "how many clusters of each size to simulate")

func everyTest() []witness.Test {
	return []witness.Test{witness.Peers, witness.FullSize, witness.Service, witness.DNSOverUDP}
}

// onFirst loses the tests that begin or end on node 0.
func onFirst(tests ...witness.Test) func(witness.Test, int, int) bool {
	return func(test witness.Test, from, to int) bool {
		return (from == 0 || to == 0) && slices.Contains(tests, test)
	}
}

func everywhere(tests ...witness.Test) func(witness.Test, int, int) bool {
	return func(test witness.Test, _, _ int) bool { return slices.Contains(tests, test) }
}

func shownOnFirst(w weight, reason health.Reason) func(int, witness.Test) cause {
	return func(node int, _ witness.Test) cause {
		if node != 0 {
			return cause{}
		}
		return cause{weight: w, reason: reason, text: "a rule drops them"}
	}
}

func provenEverywhere(int, witness.Test) cause {
	return cause{weight: proof, text: "a rule drops them"}
}

// eachCluster gives healthy clusters whose nodes run at different moments.
func eachCluster(t *testing.T, sizes []int, test func(*cluster)) {
	t.Helper()
	for _, size := range sizes {
		for seed := range uint64(*seeds) {
			c := newCluster(size, seed)
			c.run(time.Minute+time.Duration(seed)*7*time.Second, func(m *member) {
				if m.result.Status != health.Pass {
					t.Fatalf("a healthy node has %+v", m.result)
				}
			})
			if test(c); t.Failed() {
				t.Fatalf("that was with %d nodes and the seed %d", size, seed)
			}
		}
	}
}

func TestOnlyTheFaultyNodeIsBlamedAndWithinAMinute(t *testing.T) {
	proven, usual := shownOnFirst(proof, ""), []int{3, 5, 20}
	for name, c := range map[string]struct {
		fault
		sizes []int
		want  health.Reason
	}{
		"nothing is forwarded":      {fault{lost: onFirst(everyTest()...), cause: proven}, []int{2, 3, 5, 20}, reasonPeers},
		"the routes are lost":       {fault{lost: onFirst(witness.Peers), cause: proven}, []int{2, 3, 5, 20}, reasonPeers},
		"something beyond the host": {fault{lost: onFirst(witness.Peers)}, usual, reasonPeers},
		"the peers lose its routes": {fault{lost: onFirst(witness.Peers), cause: provenEverywhere}, usual, reasonPeers},
		"a small MTU":               {fault{lost: onFirst(witness.FullSize)}, usual, reasonFullSize},
		"kube-proxy's rules":        {fault{lost: onFirst(witness.Service, witness.DNSOverUDP)}, []int{2, 3, 20}, reasonService},
		"a rule against DNS":        {fault{lost: onFirst(witness.DNSOverUDP), cause: proven}, usual, reasonDNS},
		"no new connection leaves":  {fault{lost: func(_ witness.Test, from, _ int) bool { return from == 0 }}, usual, reasonPeers},
		"one route is lost":         {fault{lost: func(_ witness.Test, from, to int) bool { return from+to == 1 && from >= 0 && to >= 0 }, cause: proven}, []int{3, 4}, reasonPeers},
	} {
		t.Run(name, func(t *testing.T) {
			eachCluster(t, c.sizes, func(cluster *cluster) {
				peersPass := func(m *member) {
					if m.number != 0 && (m.result.Status == health.Fail || len(m.nodes) > 2 && m.result.Status != health.Pass) {
						t.Errorf("%s has %+v", m.name(), m.result)
					}
				}
				blamed := func(m *member) {
					if peersPass(m); m.nodes[0].result.Status != health.Fail || m.nodes[0].result.Reason != c.want {
						t.Fatalf("with %d nodes, the faulty one has %+v", len(m.nodes), m.nodes[0].result)
					}
				}
				cluster.fault = c.fault
				cluster.run(time.Minute, peersPass)
				cluster.run(3*time.Minute, blamed)
				cluster.nodes[0].restart()
				cluster.run(2*time.Minute, blamed)
				cluster.fault = fault{}
				if cluster.run(20*time.Second, peersPass); cluster.nodes[0].result.Status != health.Pass {
					t.Errorf("the mended node has %+v", cluster.nodes[0].result)
				}
			})
		})
	}
}

func TestNoNodeIsBlamedForWhatMayNotBeItsFault(t *testing.T) {
	usual, cutOff := []int{3, 5, 20}, onFirst(everyTest()...)
	for name, c := range map[string]struct {
		fault
		sizes []int
		// The first node ends with one of these.
		want []health.Reason
	}{
		"DNS is down":               {fault{lost: everywhere(witness.DNSOverUDP), cause: provenEverywhere}, []int{2, 3, 20}, []health.Reason{reasonClusterDNS}},
		"no Service works":          {fault{lost: everywhere(witness.Service, witness.DNSOverUDP), cause: provenEverywhere}, usual, []health.Reason{reasonClusterService}},
		"nothing works anywhere":    {fault{lost: everywhere(everyTest()...), cause: provenEverywhere}, usual, []health.Reason{reasonClusterPeers, reasonUnattributed}},
		"the MTU is wrong on all":   {fault{lost: everywhere(witness.FullSize)}, usual, []health.Reason{reasonClusterPeers}},
		"every other node dies":     {fault{dead: func(node int) bool { return node != 0 }, cause: provenEverywhere}, []int{2, 3, 20}, []health.Reason{reasonUnattributed}},
		"one node dies":             {fault{dead: func(node int) bool { return node == 1 }, cause: provenEverywhere}, usual, []health.Reason{"OK"}},
		"two nodes lose each other": {fault{lost: everywhere(witness.Peers)}, []int{2}, []health.Reason{reasonUnattributed}},
		"a node is alone":           {fault{lost: cutOff, cause: provenEverywhere}, []int{1}, []health.Reason{reasonUnattributed}},
		"the API server is away":    {fault{lost: onFirst(witness.Peers), noAPIServer: true}, usual, []health.Reason{reasonUnattributed}},
		"the peers were replaced while the API server was away": {
			fault{lost: func(_ witness.Test, from, to int) bool { return from == 0 && to > 0 }, noAPIServer: true}, usual, []health.Reason{reasonUnattributed},
		},
		"its peers are flooded":              {fault{lost: func(_ witness.Test, from, to int) bool { return from == 0 && to > 0 }}, usual, []health.Reason{reasonPeers}},
		"a policy":                           {fault{lost: cutOff, cause: shownOnFirst(excuse, reasonPolicy)}, usual, []health.Reason{reasonPolicy}},
		"a hostPort":                         {fault{lost: onFirst(witness.Peers), cause: shownOnFirst(excuse, reasonClaimed)}, usual, []health.Reason{reasonClaimed}},
		"a flood":                            {fault{lost: cutOff, cause: shownOnFirst(doubt, reasonCongested)}, usual, []health.Reason{reasonCongested}},
		"the node's DNS cache is overloaded": {fault{lost: onFirst(witness.DNSOverUDP)}, usual, []health.Reason{reasonDNS}},
		"the ports to the API server are used up":     {fault{lost: onFirst(witness.Service)}, usual, []health.Reason{reasonService}},
		"the other witnesses' addresses are hijacked": {fault{lost: func(_ witness.Test, _, to int) bool { return to > 0 }}, []int{3, 5}, []health.Reason{reasonClusterPeers, reasonUnattributed}},
		"a zone is cut off":                           {fault{lost: func(_ witness.Test, from, to int) bool { return to >= 0 && (from%3 == 0) != (to%3 == 0) }}, []int{9, 30}, []health.Reason{reasonSomePeers}},
	} {
		t.Run(name, func(t *testing.T) {
			eachCluster(t, c.sizes, func(cluster *cluster) {
				unblamed := func(m *member) {
					if m.result.Status == health.Fail {
						t.Fatalf("with %d nodes, %s has %+v", len(m.nodes), m.name(), m.result)
					}
				}
				cluster.fault = c.fault
				if cluster.run(4*time.Minute, unblamed); !slices.Contains(c.want, cluster.nodes[0].result.Reason) {
					t.Errorf("the first node has %+v", cluster.nodes[0].result)
				}
				cluster.fault = fault{}
				cluster.run(time.Minute, unblamed)
			})
		})
	}
}

func TestAClusterWithNoDNSRaisesNothing(t *testing.T) {
	c := newCluster(3, 0)
	c.lost = everywhere(witness.DNSOverUDP)
	c.run(5*time.Minute, func(m *member) {
		if m.result.Status != health.Pass || !strings.HasSuffix(m.result.Message, "none: DNS") {
			t.Fatalf("got %+v", m.result)
		}
	})
}

func TestAMissingWitnessIsUnknownAfterAWhile(t *testing.T) {
	c := newCluster(3, 0)
	c.fault = fault{lost: onFirst(witness.Peers)}
	ignore, first := func(*member) {}, c.nodes[0]
	c.run(2*time.Minute, ignore)
	first.check.ask = func(context.Context, witness.Request) (witness.Report, string, error) {
		return witness.Report{}, "", errors.New("no witness pod runs on this node")
	}
	for _, want := range []health.Status{health.Fail, health.Unknown} {
		if c.run(25*time.Second, ignore); first.result.Status != want {
			t.Errorf("got %+v, want %s", first.result, want)
		}
		c.run(10*time.Second, ignore)
	}
}

func TestTheCostForANodeIsFlat(t *testing.T) {
	const period = 150 * time.Second
	type cost struct{ packets, requests, objects int }
	// The busiest node of each cluster counts.
	measure := func(size int) (most cost) {
		c := newCluster(size, 1)
		c.run(period, func(m *member) {
			most = cost{max(most.packets, m.packets), max(most.requests, m.requests), max(most.objects, m.objects)}
		})
		t.Logf("%d nodes, in the first %s: %+v", size, period, most)
		return most
	}
	small, medium, large := measure(5), measure(50), measure(5000)
	if large.packets > small.packets || large.requests > small.requests || large != medium {
		t.Error("the cost grows with the cluster")
	}
}
