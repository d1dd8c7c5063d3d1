package network

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/signature"
	"nodevet/probes/node"
)

const (
	serverID  health.ID = "network.server"
	contactID health.ID = "kubelet.contact"

	reasonProxy       health.Reason = "ProxyBlocksServer"
	reasonBlocked     health.Reason = "ServerBlockedOnHost"
	reasonLocalDown   health.Reason = "LocalServerDown"
	reasonRefused     health.Reason = "KubeletNotAccepted"
	reasonUnreachable health.Reason = "ServerUnreachable"

	// A kubelet that is cut off says so at least this often: it renews its lease every 10 s, with a timeout of 10 s.
	silenceOfRecovery = 30 * time.Second
	// lasting tells a fault from what an API server answers as it starts.
	lasting = 15 * time.Second
)

// obstacle is a kind of error that the kubelet gets from its calls to the API server.
type obstacle struct {
	fault  signature.Fault
	reason health.Reason
	remedy string
}

var (
	reasonOf = map[signature.Fault]health.Reason{
		signature.ProxyBlocks: reasonProxy, signature.NoRoute: reasonBlocked, signature.HostBlocks: reasonBlocked,
		signature.LocalServerDown: reasonLocalDown, signature.NotAccepted: reasonRefused,
	}
	unlisted = obstacle{reason: reasonUnreachable, remedy: "if other nodes reach the API server, check this host's firewall, routes and name servers"}
)

func obstacleIn(sentence string) obstacle {
	if match := signature.Find(signature.Reporting, sentence); match.Known() {
		return obstacle{match.Fault, reasonOf[match.Fault], match.Remedy}
	}
	return unlisted
}

// heartbeats start the messages with which the kubelet says that it could not report to the API server.
var heartbeats = []string{
	"Unable to register node", "Error updating node status", "Failed to ensure lease exists", "failed to ensure node lease exists",
	"Failed to update lease", "failed to update node lease", "Failed while requesting a signed certificate",
}

// outage is an unbroken series of such messages. Its obstacle is the one that has lately said the most.
type outage struct {
	obstacle
	quote string
	// end is where a new try on the same path ends.
	end ending
	// named is when a message last had this obstacle.
	first, named, last time.Time
}

func (o outage) lasts() bool { return o.named.Sub(o.first) >= lasting }

// endingAt lets what was tried overrule what the log's words suggest.
func (o outage) endingAt(end ending) outage {
	if end.reason == reasonBlocked || o.reason == reasonUnreachable && end.where != "" && o.lasts() {
		o.end, o.reason, o.remedy = end, cmp.Or(end.reason, o.reason), end.remedy
	}
	return o
}

// explain adds where the path ends, if that is known, and the kubelet's own error.
func (o outage) explain(result health.Result) health.Result {
	if o.end.where == "" {
		return result.Quoting(health.Quote{Speaker: health.OwnError, Text: o.quote})
	}
	return result.Because("%s", o.end.where).Quoting(health.Quote{Speaker: health.OwnLog, Text: o.quote})
}

type contact struct {
	log      *logs.Daemon
	verifier *logs.Verifier
	tracer   *tracer
	// routed reports whether the host has a default route.
	routed, booting func() bool
	cluster         *health.ClusterView

	mu      sync.Mutex
	current outage
}

// newContact follows the kubelet's calls to the API server, and tries their path only while they fail. Its two checks
// differ in whose fault an error is, and so in their condition.
func newContact(env *node.Env) *contact {
	c := &contact{log: env.Logs.Kubelet, cluster: env.Cluster, booting: env.Host.Booting, routed: func() bool {
		routes, err := env.Host.DefaultRoutes()
		return err != nil || len(routes) > 0
	}}
	c.tracer = &tracer{Env: env, tracing: bounded.Single[ending]{Keep: traceEvery}}
	c.verifier = c.log.SubscribeVerified(func(line logs.Line, verified bool) bool {
		mattered := logs.ContainsAny(line.Text, heartbeats...)
		if mattered && verified {
			c.read(line)
		}
		return mattered
	})
	return c
}

// KubeletContact is the check kubelet.contact.
func KubeletContact(env *node.Env) health.Check {
	c := node.Shared(env, newContact)
	return health.Check{
		ID: contactID, Area: health.Kubelet, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true,
		Problems: health.Problems{{Reason: reasonRefused, Repair: health.Replace, Shared: true}},
		Reads:    "the kubelet's log, for failures to register, to renew its lease and to report its status",
		Why:      "A kubelet that the API server does not accept keeps running and answering, while its Node goes unreachable.",
		Run:      func(ctx context.Context) health.Result { return c.run(ctx, judgeContact) },
	}
}

// Server is the check network.server.
func Server(env *node.Env) health.Check {
	c := node.Shared(env, newContact)
	return health.Check{
		ID: serverID, Area: health.Network, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true,
		Problems: health.Problems{
			{Reason: reasonBlocked, Repair: health.Reboot},
			{Reason: reasonProxy, Repair: health.Replace, Shared: true, Causes: []health.Effect{{ID: "network.proxy"}}},
			{Reason: reasonLocalDown, Repair: health.Restart, Shared: true},
		},
		Reads: "the kubelet's log, and while its calls to the API server fail, one TLS connection there, and this host's routes and firewall",
		Why:   "From the cluster, such a node looks switched off.",
		Run:   func(ctx context.Context) health.Result { return c.run(ctx, judgeServer) },
	}
}

func (c *contact) read(line logs.Line) {
	record := logs.Parse(line.Text)
	// A patch holds the Node's whole status, whose messages could pass for the error.
	if at := strings.LastIndex(record.Err, `" for node "`); at >= 0 && strings.HasPrefix(record.Err, "failed to patch status") {
		_, record.Err, _ = strings.Cut(record.Err[at:], `": `)
	}
	sentence := record.Sentence()
	// A conflict, or a Node that is not there yet, is an answer of the API server's.
	if record.Level != logs.Error || !hasPrefix(sentence, heartbeats...) || logs.ContainsAny(sentence, "has been modified", "not found", "already exists") {
		return
	}
	next := outage{obstacle: obstacleIn(sentence), first: line.Time, named: line.Time, last: line.Time}
	c.mu.Lock()
	defer c.mu.Unlock()
	if now := &c.current; line.Time.Sub(now.last) < silenceOfRecovery {
		now.last = line.Time
		if now.remedy == next.remedy {
			now.named = line.Time
			return
		}
		if next.reason == reasonUnreachable && line.Time.Sub(now.named) < silenceOfRecovery {
			return
		}
	}
	// The request's address is long, and the same for every cause.
	if _, request, found := strings.Cut(record.Err, ` "https://`); found {
		_, record.Err, _ = strings.Cut(request, `": `)
	}
	next.quote = logs.Quote(cmp.Or(record.Err, sentence))
	c.current = next
}

func (c *contact) run(ctx context.Context, judge func(outage, logs.Location) health.Result) health.Result {
	log, err := c.log.Poll(ctx)
	if c.log.Process(ctx) == nil {
		return health.Skipped("the kubelet is not running")
	}
	if err != nil && !errors.Is(err, logs.ErrSkipped) {
		return logs.Unread(err)
	}
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if time.Since(current.last) > silenceOfRecovery || current.last.Before(c.log.Started()) {
		current = outage{}
	}
	// With a default route, it is a router that says so.
	if current.fault == signature.NoRoute && c.routed() {
		current.obstacle = unlisted
	}
	if current.reason != "" && current.reason != reasonRefused && current.reason != reasonProxy {
		current = current.endingAt(c.tracer.trace(ctx))
	}
	result := judge(current, log)
	if result.Status == health.Pass && err != nil {
		return logs.Unread(err)
	}
	if result.Status == health.Fail && current.end.reason != reasonBlocked && c.verifier.Forged() {
		result = result.AsWarning().Noting("a pod has forged lines of that log, and may have forged this one")
	}
	if result.Status == health.Fail && c.booting() {
		result = result.WhileBooting()
	}
	if result.Status.IsProblem() {
		result.Remedy, result.Cause = current.remedy, logs.Fingerprint(cmp.Or(current.end.where, current.quote))
		return result.TriedAt(current.last, result.Reason)
	}
	return result.TriedAt(c.cluster.KubeletHeard(), reasonRefused, reasonProxy, reasonLocalDown)
}

func judgeServer(o outage, log logs.Location) health.Result {
	switch {
	case o.reason == reasonProxy:
		return o.explain(health.Failed(o.reason, "the kubelet cannot reach the API server through the proxy that its environment names"))
	case o.reason == reasonBlocked:
		return o.explain(health.Failed(o.reason, "this host keeps the kubelet from the API server"))
	case o.reason == reasonLocalDown && o.lasts():
		return health.Failed(o.reason, "the kubelet looks for the API server on this host itself, where nothing answers: %s", o.quote)
	default:
		return health.Passed("%s shows nothing on this host that keeps the kubelet from the API server", log)
	}
}

func judgeContact(o outage, log logs.Location) health.Result {
	switch {
	case o.reason == reasonProxy, o.reason == reasonBlocked, o.reason == reasonLocalDown && o.lasts():
		return health.Skipped("the kubelet's calls do not leave this host; %s says why", serverID)
	case o.reason == "":
		return health.Passed("%s shows no failure to report to the API server", log)
	case !o.lasts():
		return health.Passed("the kubelet has failed to report to the API server, but only for a moment so far: %s", o.quote)
	case o.reason == reasonRefused && strings.Contains(o.quote, "x509:"):
		return health.Failed(o.reason, "the kubelet reaches the API server, and does not accept its certificate: %s", o.quote)
	case o.reason == reasonRefused:
		return health.Failed(o.reason, "the kubelet reaches the API server, which does not accept its credential: %s", o.quote)
	case o.end.where != "":
		return o.explain(health.Warned(o.reason, "the kubelet cannot report to the API server"))
	default:
		// An API server that is away must not make every node's condition True.
		return health.Warned(o.reason, "the kubelet cannot report to the API server, and the cause may not be on this host: %s", o.quote)
	}
}
