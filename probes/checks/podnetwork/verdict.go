package podnetwork

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/witness"
	"nodevet/probes/words"
)

// weight is how much a finding on the host says about a failed test.
type weight int

const (
	// trail only says how far the packets got.
	trail weight = iota //nolint:unused,nolintlint // Only Linux follows packets.
	// hint may be the cause.
	hint //nolint:unused,nolintlint // As above.
	// doubt is something that keeps a failure with no proven cause from being held against the node.
	doubt
	// proof loses the test's packets, and no tenant can have brought it about.
	proof
	// excuse loses them too, and is the doing of a tenant or a policy.
	excuse
)

// cause is a finding on the host.
type cause struct {
	weight weight
	// reason is set for a doubt and an excuse.
	reason       health.Reason
	text, remedy string
	// servedHere marks a Service whose server may be on this node, where a tenant can overload it for this node alone.
	servedHere bool
}

func (c cause) excuses() bool { return c.weight == doubt || c.weight == excuse }

func (c cause) onto(result health.Result) health.Result {
	if c.weight >= proof {
		result = result.Because("%s", c.text)
	} else if c.text != "" {
		result = result.Noting("%s", c.text)
	}
	// The words hold names and figures that change with the sample, while the next step changes only with the cause.
	result.Cause = words.Clip(c.remedy, 40)
	return result.WithRemedy("%s", cmp.Or(c.remedy, "read the log of the network plugin's pod on this node, and check the firewalls between the nodes"))
}

// verdict judges one round. While a failure is too new to judge, it gives none.
func verdict(r *round, failures []failure, sampleErr error) (result health.Result, decided bool) {
	those := func(keep func(*failure) bool) []failure {
		return slices.DeleteFunc(slices.Clone(failures), func(f failure) bool { return !keep(&f) })
	}
	whole := those(func(f *failure) bool { return f.whole && f.confirmed(r.ended) })
	own := those(func(f *failure) bool {
		// Old addresses would make every peer seem lost.
		current := !f.probe.Test.BetweenPeers() || r.listed.After(f.since)
		return f.confirmed(r.ended) && f.others == works && (f.whole && current || f.cause.weight == proof)
	})
	if f, found := atFault(own, whole); found {
		return f.cause.onto(health.Failed(reasons(f.probe.Test).own, "%s", f.symptom(r))).Noting("%s", alsoFailing(f, whole)), true
	}
	if len(whole) > 0 {
		return unblamed(r, whole, own)
	}
	if slices.ContainsFunc(failures, func(f failure) bool { return f.whole || f.cause.weight == proof && !f.settled(r.ended) }) {
		return result, false
	}
	if lost := r.lostNodes(); len(lost) > r.few() {
		return health.Warned(reasonSomePeers, "pods on this node cannot reach those of %d of %d other nodes (%s)", len(lost), len(r.peers), words.Few(lost)).
			WithRemedy("see what those nodes share, such as a zone or a subnet, and check the routes and firewalls on the way there"), failures[0].confirmed(r.ended)
	}
	if sampleErr != nil {
		return health.Unreadable("the list of other nodes' witnesses", sampleErr), true
	}
	return passed(r), true
}

// atFault picks the failure for which this node is to blame, among those of tests that work elsewhere.
func atFault(own, whole []failure) (failure, bool) {
	if i := slices.IndexFunc(own, func(f failure) bool { return f.cause.weight == proof }); i >= 0 {
		// What is proven for the most basic test accounts for the rest.
		if first := slices.IndexFunc(whole, func(f failure) bool { return f.cause.weight == proof }); first >= 0 && whole[first].others != failsToo {
			return whole[first], true
		}
		return own[i], true
	}
	if len(own) == 0 || slices.ContainsFunc(whole, func(f failure) bool { return f.cause.excuses() }) {
		return failure{}, false
	}
	// A tenant can flood the peers, but then they still reach this node.
	if i := slices.IndexFunc(own, func(f failure) bool { return f.probe.Test.BetweenPeers() && f.mutual }); i >= 0 {
		return own[i], true
	}
	// It can also overload one server, or use up this node's ports to it. So a single one that fails proves nothing.
	service := slices.ContainsFunc(own, func(f failure) bool { return f.probe.Test == witness.Service })
	dns := slices.ContainsFunc(own, func(f failure) bool { return f.probe.Test == witness.DNSOverUDP && !f.cause.servedHere })
	return own[0], service && dns
}

// unblamed reports failures that cannot be held against this node.
func unblamed(r *round, whole, own []failure) (health.Result, bool) {
	f := whole[0]
	if i := slices.IndexFunc(whole, func(f failure) bool { return f.cause.excuses() && f.others != failsToo }); i >= 0 {
		f = whole[i]
		return f.cause.onto(health.Undecided(f.cause.reason, "%s", f.symptom(r))), f.cause.weight == excuse || f.others == works || f.settled(r.ended)
	}
	switch {
	case f.others == failsToo:
		result := health.Warned(reasons(f.probe.Test).cluster, "on this node and on others, %s", strings.Replace(f.symptom(r), " on this node", "", 1))
		if f.cause.weight < proof {
			f.cause.remedy = reasons(f.probe.Test).remedy
		}
		return f.cause.onto(result), r.ended.Sub(f.since) >= 2*confirmAfter
	case len(own) > 0 && f.others == works:
		return f.cause.onto(health.Warned(reasons(f.probe.Test).own, "%s", f.symptom(r))).
			Noting("this works on other nodes, but a workload could be the cause"), !f.probe.Test.BetweenPeers() || f.settled(r.ended)
	}
	why := "no other node has said that this works for it, so the fault may be theirs too"
	switch {
	case len(r.peers) == 0:
		why = "with no other node's witness, a fault of this node cannot be told from one of the cluster"
	case len(r.peers) == 1 && f.probe.Test.BetweenPeers():
		why = "with two nodes, a fault of this one cannot be told from one of " + r.peers[0].Node
	}
	return f.cause.onto(health.Undecided(reasonUnattributed, "%s", f.symptom(r))).Noting("%s", why), f.settled(r.ended) || len(r.peers) == 0 && f.cause.weight == proof
}

type testReasons struct {
	own, cluster health.Reason
	// remedy is for a fault of the cluster.
	remedy string
}

func reasons(test witness.Test) testReasons {
	switch test {
	case witness.Peers:
		return testReasons{reasonPeers, reasonClusterPeers, "look at the network plugin, the cluster-wide network policies, and the firewalls between the nodes"}
	case witness.FullSize:
		return testReasons{reasonFullSize, reasonClusterPeers, "lower the network plugin's MTU to what the network between the nodes carries"}
	case witness.Service:
		return testReasons{reasonService, reasonClusterService, "look at the API server's endpoints, at kube-proxy, and at the cluster-wide network policies"}
	default:
		return testReasons{reasonDNS, reasonClusterDNS, "look at the DNS pods with `kubectl -n kube-system get pods -l k8s-app=kube-dns -o wide`"}
	}
}

func (f *failure) symptom(r *round) string {
	p, nodes, family := f.probe, []string{f.probe.Node}, ""
	if f.whole {
		nodes = r.lostNodes()
	}
	if p.IPv6 {
		family = " over IPv6"
	}
	switch p.Test {
	case witness.Peers:
		return fmt.Sprintf("pods on this node cannot reach the pods of %s%s", words.Few(nodes), family)
	case witness.FullSize:
		return fmt.Sprintf("pods on this node lose full-size packets (%d bytes) to or from the pods of %s%s, while small ones arrive", p.Size, words.Few(nodes), family)
	case witness.Service:
		return fmt.Sprintf("pods on this node cannot reach the API server's Service (%s: %s)", p.To, p.Error)
	case witness.DNSOverUDP:
		return fmt.Sprintf("pods on this node cannot use the cluster's DNS (UDP to %s: %s)", p.To.Addr(), p.Error)
	default:
		return fmt.Sprintf("pods on this node cannot use the cluster's DNS (TCP to %s: %s)", p.To.Addr(), p.Error)
	}
}

func subject(test witness.Test) string {
	return [...]string{"other nodes' pods", "other nodes' pods", "Services", "DNS", "DNS"}[test]
}

func alsoFailing(lead failure, whole []failure) string {
	var others []string
	for _, f := range whole {
		if name := subject(f.probe.Test); name != subject(lead.probe.Test) && !slices.Contains(others, name) {
			others = append(others, name)
		}
	}
	if len(others) == 0 {
		return "other nodes do not have this fault"
	}
	return "the tests of " + words.List(others) + " fail too, and other nodes do not have this fault"
}

// passed says what was tested, and what was not.
func passed(r *round) health.Result {
	var reached, untested []string
	for _, test := range []witness.Test{witness.Peers, witness.Service, witness.DNSOverUDP} {
		if slices.ContainsFunc(r.Probes, func(p witness.Probe) bool { return p.Test == test && !p.Failed() }) {
			reached = append(reached, subject(test))
		} else {
			untested = append(untested, subject(test))
		}
	}
	if len(reached) == 0 {
		return health.Skipped("the witness has found no peer, Service or DNS to test")
	}
	result := health.Passed("pods on this node reach %s", words.List(reached))
	if len(untested) > 0 {
		result.Message += "; not tested, since the witness found none: " + words.List(untested)
	}
	if len(r.peers) == 0 {
		result.Reason = reasonNoPeers
	}
	return result
}
