// Package podnetwork tests the pod network through this node's witness, and decides whose fault a failure is.
//
// The node is blamed only when three things hold: a test keeps failing here, other nodes say that it has worked for them
// since, and the host shows nothing that a tenant or a NetworkPolicy could have done.
package podnetwork

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/wait"
	"nodevet/probes/witness"
)

const (
	reasonPeers    health.Reason = "PodsUnreachable"
	reasonFullSize health.Reason = "LargePacketsLost"
	reasonService  health.Reason = "ServicesUnreachable"
	reasonDNS      health.Reason = "DNSUnreachable"

	reasonClusterPeers   health.Reason = "ClusterPodNetworkFailing"
	reasonClusterService health.Reason = "ClusterServicesFailing"
	reasonClusterDNS     health.Reason = "ClusterDNSFailing"
	reasonSomePeers      health.Reason = "SomeNodesUnreachable"
	reasonUnattributed   health.Reason = "NetworkFaultUnattributed"

	reasonPolicy    health.Reason = "WitnessBlockedByPolicy"
	reasonClaimed   health.Reason = "TrafficClaimedByWorkload"
	reasonCongested health.Reason = "NetworkCongested"

	reasonNoPeers  health.Reason = "PeersNotTested"
	reasonHostOnly health.Reason = "TrafficNotTested"
	reasonHostSide health.Reason = "PodTrafficAtRisk"

	// grace is how long the witness may be away, as in a rollout, before that is reported.
	grace = 45 * time.Second
	// hurriedPause is the time between rounds while a failure is new, and shortestPause the least at any time.
	hurriedPause, shortestPause = 3 * time.Second, 1500 * time.Millisecond
	// A complaint is renewed often while it is new, since only one that follows a node's own failure counts there.
	complainEvery, complainRarely = 10 * time.Second, time.Minute
)

// inspector looks at the host.
type inspector interface {
	// remember notes the way that packets take while they arrive.
	remember(ctx context.Context, r *round)
	// explain returns a cause for each probe.
	explain(ctx context.Context, r *round, failed []witness.Probe) []cause
	// alone judges the host's side with no traffic to go by.
	alone(ctx context.Context) (cause, bool)
}

type check struct {
	// ask is nil where no witness is deployed.
	ask     func(context.Context, witness.Request) (witness.Report, string, error)
	cluster *witness.Cluster
	host    inspector
	now     func() time.Time

	sample  sample
	history history
	// last is the latest verdict, which stands while a change is in doubt.
	last            health.Result
	stored          atomic.Pointer[health.Result]
	ran, answered   time.Time
	complained      time.Time
	hurried         atomic.Bool
	told, toldToKey string
}

// Pods is the check network.pods.
func Pods(env *node.Env) health.Check {
	c := &check{cluster: env.Witnesses, host: newInspector(env), now: time.Now, sample: sample{random: rand.Uint64}}
	run := c.withoutWitness
	if env.Witness != nil {
		c.ask, run = env.Witness.Ask, c.recall
		if env.Continuous {
			run = c.run
		}
	}
	var problems health.Problems
	for _, reason := range []health.Reason{reasonPeers, reasonFullSize, reasonService, reasonDNS} {
		problems = append(problems, health.ProblemType{Reason: reason, Repair: health.Reboot})
	}
	return health.Check{
		ID: "network.pods", Area: health.PodNetwork, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true, OnHostNetwork: true,
		Reads:    "what the witness reaches: other nodes' pods, a Service and the cluster's DNS; after a failure, the host's firewall, routes and links",
		Why:      "A node whose pods reach nothing stays Ready, and keeps being given more.",
		Problems: problems, Timeout: 3 * witness.Longest, Run: run, Await: c.await,
		Resume: func(last health.Result) { c.stored.Store(&last) },
	}
}

var errNoHurry = errors.New("no failure waits to be confirmed")

func (c *check) await(ctx context.Context) error {
	if !c.hurried.Load() || !wait.Sleep(ctx, hurriedPause) {
		return errNoHurry
	}
	return nil
}

func (c *check) run(ctx context.Context) health.Result {
	if c.answered.IsZero() {
		c.answered, c.last = c.now(), health.Skipped("the witness has not finished its first tests")
	}
	if stored := c.stored.Swap(nil); stored != nil && c.last.Status == health.Skip {
		c.last, c.history.blamedBefore = *stored, stored.Status == health.Fail
	}
	if c.now().Sub(c.ran) < shortestPause {
		return c.last
	}
	defer func() { c.ran = c.now() }()
	r, err := c.test(ctx)
	away := c.now().Sub(c.answered)
	switch {
	case err == nil:
		c.answered = c.now()
		c.judge(ctx, r)
	case away > grace:
		c.history = history{}
		c.last = health.Undecided(health.ReasonWitnessMissing, "the pod network is not tested: %v", err).
			WithRemedy("see why with `nodevet explain daemonset nodevet-witness` in nodevet's namespace")
	}
	c.hurried.Store(err != nil && away <= grace || err == nil && c.history.isNew(r))
	return c.last
}

var errDisturbed = errors.New("the witness is flooded, or cannot reach even itself")

func (c *check) test(ctx context.Context) (*round, error) {
	r := &round{}
	if c.cluster.Directory != nil {
		c.sample.refresh(ctx, c.cluster, c.now(), c.hurried.Load() && c.history.missesPeers())
		if c.history.missesPeers() {
			c.history.hear(c.cluster.Complaint(ctx))
		}
	}
	r.peers, r.listed, r.began = c.sample.next(c.history.missesPeers()), c.sample.read, c.now()
	var err error
	if r.Report, r.key, err = c.ask(ctx, witness.Request{Test: true, Peers: r.peers}); err == nil && r.Disturbed {
		err = errDisturbed
	}
	r.ended = c.now()
	return r, err
}

func (c *check) judge(ctx context.Context, r *round) {
	c.history.add(r)
	c.host.remember(ctx, r)
	failures := c.history.failures(r)
	if len(failures) > 0 {
		probes := make([]witness.Probe, len(failures))
		for i, f := range failures {
			probes[i] = f.probe
		}
		for i, found := range c.host.explain(ctx, r, probes) {
			failures[i].explain(found, r.ended)
		}
		c.complain(ctx, r, failures)
	}
	if result, decided := verdict(r, failures, c.sample.err); decided {
		c.last = result
	}
	c.last.Facts.Paths = measure(r.Probes)
	c.tell(ctx, r.key)
}

// complain tells the few nodes that this one cannot reach. If they are many, the fault is not theirs.
func (c *check) complain(ctx context.Context, r *round, failures []failure) {
	lost := r.lostNodes()
	if len(lost) == 0 || len(lost) > r.few() {
		return
	}
	since := c.now().Sub(c.complained)
	for _, node := range lost {
		s := c.history.longestTo(node)
		if s.rounds < 2 || since < complainEvery || since < complainRarely && r.ended.Sub(s.since) > 2*complainRarely {
			continue
		}
		t := witness.Testify(r.Probes, node)
		ownFault := slices.ContainsFunc(failures, func(f failure) bool { return f.probe.Test.BetweenPeers() && f.cause.weight >= doubt })
		// Without the complaint that node stays Unknown, and says that no peer has spoken.
		_ = c.cluster.Complain(ctx, node, witness.Complaint{Passes: t.Passes, Fails: t.Fails, OwnFault: ownFault, Time: c.now()})
		c.complained = c.now()
	}
}

// tell leaves a changed verdict with the witness.
func (c *check) tell(ctx context.Context, key string) {
	result := health.Render(c.last)
	if result.Facts.Paths = nil; result.Message == c.told && key == c.toldToKey {
		return
	}
	if text, err := json.Marshal(result); err == nil {
		if _, _, err := c.ask(ctx, witness.Request{Verdict: text}); err == nil {
			c.told, c.toldToKey = result.Message, key
		}
	}
}

// recall is the check for a single pass, which shows what the agent has found.
func (c *check) recall(ctx context.Context) health.Result {
	var result health.Result
	if report, _, err := c.ask(ctx, witness.Request{}); err == nil && json.Unmarshal(report.Verdict, &result) == nil && result.Status.Severity() >= 0 {
		return result
	}
	return c.withoutWitness(ctx)
}

// withoutWitness only warns, since a setting alone does not show that traffic is lost.
func (c *check) withoutWitness(ctx context.Context) health.Result {
	// On a node with thousands of Services the firewall is costly to read, so this takes a fixed share of the time.
	const shareOfTime, shortest, longest = 1000, 30 * time.Second, 5 * time.Minute
	began := c.now()
	if began.Before(c.ran) {
		return c.last
	}
	const untested = "with no witness, other nodes' pods, Services and DNS were not tested"
	switch found, examined := c.host.alone(ctx); {
	case !examined:
		c.last = health.Skipped("%s; %s", found.text, untested)
	case found.weight == doubt:
		c.last = health.Undecided(found.reason, "%s; %s", found.text, untested).WithRemedy("%s", found.remedy)
	case found.weight == proof:
		c.last = found.onto(health.Warned(reasonHostSide, "this host is set to lose its pods' traffic")).Noting(untested)
	default:
		c.last = health.Passed("this host forwards its pods' packets; %s", untested)
		c.last.Reason = reasonHostOnly
	}
	c.ran = began.Add(min(max(shortest, shareOfTime*c.now().Sub(began)), longest))
	return c.last
}

// measure sums up each path. A node's name would make the metrics grow with the cluster.
func measure(probes []witness.Probe) (all []health.PathQuality) {
	for _, path := range witness.Paths() {
		var sent, answered int
		var latency time.Duration
		for _, p := range probes {
			if p.Path == path {
				if sent += p.Attempts; !p.Failed() {
					answered, latency = answered+1, max(latency, p.Latency)
				}
			}
		}
		if sent > 0 {
			all = append(all, health.PathQuality{Test: path.Test.String(), Family: familyOf(path), Sent: sent, Lost: sent - answered, LatencySeconds: latency.Seconds()})
		}
	}
	return all
}

func familyOf(path witness.Path) string {
	if path.IPv6 {
		return "IPv6"
	}
	return "IPv4"
}
