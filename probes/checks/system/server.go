package system

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"nodevet/probes/apiserver"
	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonUnresolved     health.Reason = "ServerNameUnresolved"
	reasonUnreachable    health.Reason = "ServerUnreachable"
	reasonNotAPIServer   health.Reason = "ServerUnhealthy"
	reasonHandshake      health.Reason = "TLSHandshakeFailed"
	reasonBadCertificate health.Reason = "ServerCertificateInvalid"
	reasonVersionSkew    health.Reason = "VersionSkew"
)

// ServerName is the check server.name.
func ServerName(env *node.Env) health.Check {
	return health.Check{
		ID: "server.name", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the host's resolver, for the name in --server",
		Why:   "A name that resolves on a laptop often does not resolve on a new host.",
		Run:   checks{env}.afterStep(apiserver.Resolving, checks{env}.serverName),
	}
}

// ServerConnection is the check server.connection.
func ServerConnection(env *node.Env) health.Check {
	return health.Check{
		ID: "server.connection", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "one direct TCP connection to --server, and its answer to GET /version",
		Why:   "A join that cannot reach the API server hangs for five minutes before it says so.",
		Run:   checks{env}.afterStep(apiserver.Connecting, checks{env}.serverConnection),
	}
}

// ServerTLS is the check server.tls.
func ServerTLS(env *node.Env) health.Check {
	return health.Check{
		ID: "server.tls", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the certificate that --server presents and, with --server-ca, its chain",
		Why:   "The kubelet refuses a certificate that has expired, lacks the name, or comes from an intercepting proxy.",
		Run:   checks{env}.afterStep(apiserver.Handshaking, checks{env}.serverTLS),
	}
}

// ServerClock is the check server.clock.
func ServerClock(env *node.Env) health.Check {
	return health.Check{
		ID: "server.clock", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the Date header of the server's answer",
		Why:   "To a host whose clock is behind, a certificate issued just now is not yet valid.",
		Run:   checks{env}.afterStep(apiserver.Finished, serverClock),
	}
}

// ServerVersion is the check server.version.
func ServerVersion(env *node.Env) health.Check {
	return health.Check{
		ID: "server.version", Area: health.Precondition, Stage: health.BeforeJoin,
		Reads: "the server's version, against --kubelet-version or the kubelet's Debian package",
		Why:   "A kubelet may not be newer than the API server, nor more than three minor versions older.",
		Run:   checks{env}.afterStep(apiserver.Finished, checks{env}.serverVersion),
	}
}

// afterStep skips a check when the conversation ended before its step, so that one fault is one failure.
func (s checks) afterStep(needed apiserver.Step, judge func(context.Context, *apiserver.Contact) health.Result) func(context.Context) health.Result {
	return func(ctx context.Context) health.Result {
		if s.Server == nil {
			return health.Skipped("needs --server")
		}
		c := s.Server.Talk(ctx)
		if c.Reached < needed {
			return health.Skipped("an earlier check of %s failed", s.Server.Address())
		}
		result := judge(ctx, c)
		if proxy := apiserver.ProxyFor(s.Server.URL, os.Environ()); proxy != "" && c.Reached <= apiserver.Connecting && result.Status == health.Fail {
			return result.AsWarning().Noting("a join from this shell would go through the proxy %s, which was not tried", proxy)
		}
		return result
	}
}

func (s checks) serverName(_ context.Context, c *apiserver.Contact) health.Result {
	name := s.Server.URL.Hostname()
	switch {
	case c.Reached == apiserver.Resolving:
		return health.Failed(reasonUnresolved, "%s does not resolve: %v", name, c.Err).
			WithRemedy("correct the name or this host's resolver, or add the name to the hosts file")
	case net.ParseIP(name) != nil:
		return health.Passed("%s is an IP address, and needs no lookup", name)
	default:
		return health.Passed("%s resolves to %s", name, words.List(c.Addresses)).WithFacts(health.Facts{Items: c.Addresses})
	}
}

func (s checks) serverConnection(_ context.Context, c *apiserver.Contact) health.Result {
	address := s.Server.Address()
	const behind = "check the API server, and any load balancer in front of it"
	switch {
	case c.Reached == apiserver.Connecting:
		err := c.Err
		if cause, ok := errors.AsType[*os.SyscallError](err); ok {
			err = cause.Err
		}
		return health.Failed(reasonUnreachable, "cannot connect to %s: %v", address, err).
			WithRemedy("check the address and port, that the API server runs, and the firewalls between here and there")
	case c.Reached == apiserver.Handshaking:
		return health.Passed("%s accepts connections", c.Peer)
	case c.Reached == apiserver.Asking:
		return health.Failed(reasonNotAPIServer, "%s accepts connections but does not answer a request: %v", c.Peer, c.Err).WithRemedy(behind)
	case c.Version != "":
		return health.Passed("%s answers as Kubernetes %s", c.Peer, c.Version)
	case c.Status == http.StatusUnauthorized || c.Status == http.StatusForbidden:
		return health.Passed("%s is reachable, and wants credentials (%d)", c.Peer, c.Status)
	case c.Status >= http.StatusInternalServerError:
		return health.Failed(reasonNotAPIServer, "%s answers with status %d", c.Peer, c.Status).WithRemedy(behind)
	default:
		return health.Warned(reasonNotAPIServer, "%s answers with status %d, but not as an API server does", c.Peer, c.Status).
			WithRemedy("check the address and port; a supervisor's port, such as RKE2's 9345, may answer this way")
	}
}

func (s checks) serverTLS(_ context.Context, c *apiserver.Contact) health.Result {
	if c.Reached == apiserver.Handshaking {
		return health.Failed(reasonHandshake, "the TLS handshake with %s failed: %v", c.Peer, c.Err).
			WithRemedy("check that this is the API server's port, and that a load balancer there has a healthy backend")
	}
	leaf, name, now := c.Chain[0], s.Server.URL.Hostname(), time.Now()
	facts := health.Facts{NotAfter: leaf.NotAfter, Items: slices.Clone(leaf.DNSNames)}
	for _, address := range leaf.IPAddresses {
		facts.Items = append(facts.Items, address.String())
	}
	var result health.Result
	switch {
	case now.After(leaf.NotAfter) || now.Before(leaf.NotBefore):
		result = health.Failed(reasonBadCertificate, "the server's certificate is valid from %s to %s, and this host's clock says %s",
			words.Moment(leaf.NotBefore), words.Moment(leaf.NotAfter), words.Moment(now)).
			WithRemedy("if this host's clock is right, renew the API server's certificate")
	case leaf.VerifyHostname(name) != nil:
		result = health.Failed(reasonBadCertificate, "the server's certificate is not for %s, but for: %s", name, strings.Join(facts.Items, ", ")).
			WithRemedy("join by one of those names, or issue the certificate again with this one")
	case s.Server.Roots == nil:
		result = health.Passed("the server's certificate is for %s and in date; its chain is verified only with --server-ca", name)
	default:
		result = verifyChain(s.Server, c.Chain)
	}
	return result.WithFacts(facts)
}

func verifyChain(s *apiserver.Server, chain []*x509.Certificate) health.Result {
	options := x509.VerifyOptions{Roots: s.Roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return health.Failed(reasonBadCertificate, "the server's certificate, issued by %s, does not verify against --server-ca: %v", chain[0].Issuer, err).
			WithRemedy("check that the file is this cluster's CA, and that nothing on the way intercepts TLS")
	}
	return health.Passed("the server's certificate is for %s, in date, and verifies against --server-ca", s.URL.Hostname())
}

func serverClock(_ context.Context, c *apiserver.Contact) health.Result {
	if !c.Dated {
		return health.Skipped("the server's answer has no date")
	}
	return judgeOffset(c.Offset)
}

func (s checks) serverVersion(ctx context.Context, c *apiserver.Contact) health.Result {
	server, _ := kubelet.ParseVersion(c.Version)
	own := s.settings(ctx).Version
	switch {
	case !server.Known():
		return health.Skipped("the server does not give its version without credentials")
	case !own.Known():
		return health.Skipped("the server is %s, and the kubelet's version is not known; give --kubelet-version", server)
	}
	return judgeSkew(own, server).WithFacts(health.Facts{Found: own.String(), Version: server.String()})
}

func judgeSkew(own, server kubelet.Version) health.Result {
	if own.MayTrail(server) {
		return health.Passed("the kubelet %s may join a server at %s", own, server)
	}
	return health.Failed(reasonVersionSkew, "the kubelet is %s, and a server at %s supports 1.%d to 1.%d", own, server, server.Minor-min(own.MostSkew(), server.Minor), server.Minor).
		WithRemedy("install a kubelet of 1.%d", server.Minor)
}
