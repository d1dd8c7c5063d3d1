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

	"nodevet/probes"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

const (
	reasonUnresolved     probes.Reason = "ServerNameUnresolved"
	reasonUnreachable    probes.Reason = "ServerUnreachable"
	reasonNotAPIServer   probes.Reason = "ServerUnhealthy"
	reasonHandshake      probes.Reason = "TLSHandshakeFailed"
	reasonBadCertificate probes.Reason = "ServerCertificateInvalid"
	reasonVersionSkew    probes.Reason = "VersionSkew"
)

func (s *Sources) serverProbes() []probes.Probe {
	all := []probes.Probe{{
		ID:    "server.name",
		Reads: "the host's resolver, for the name in --server",
		Why:   "A name that resolves on a laptop often does not resolve on a new host.",
		Run:   s.afterStep(resolving, s.serverName),
	}, {
		ID:    "server.connection",
		Reads: "one direct TCP connection to --server, and its answer to GET /version",
		Why:   "A join that cannot reach the API server hangs for five minutes before it says so.",
		Run:   s.afterStep(connecting, s.serverConnection),
	}, {
		ID:    "server.tls",
		Reads: "the certificate that --server presents and, with --server-ca, its chain",
		Why:   "The kubelet refuses a certificate that has expired, lacks the name, or comes from an intercepting proxy.",
		Run:   s.afterStep(handshaking, s.serverTLS),
	}, {
		ID:    "server.clock",
		Reads: "the Date header of the server's answer",
		Why:   "To a host whose clock is behind, a certificate issued just now is not yet valid.",
		Run:   s.afterStep(finished, serverClock),
	}, {
		ID:    "server.version",
		Reads: "the server's version, against --kubelet-version or the kubelet's Debian package",
		Why:   "A kubelet may not be newer than the API server, nor more than three minor versions older.",
		Run:   s.afterStep(finished, s.serverVersion),
	}}
	for i := range all {
		all[i].Stage = probes.BeforeJoin
	}
	return all
}

// afterStep skips a check when the conversation ended before its step, so that one fault is one failure.
func (s *Sources) afterStep(needed step, judge func(context.Context, *contact) probes.Result) func(context.Context) probes.Result {
	return func(ctx context.Context) probes.Result {
		if s.Server == nil {
			return probes.Skipped("needs --server")
		}
		c := s.Server.talk(ctx)
		if c.reached < needed {
			return probes.Skipped("an earlier check of %s failed", s.Server.address())
		}
		result := judge(ctx, c)
		if proxy := proxyFor(s.Server.url, os.Environ()); proxy != "" && c.reached <= connecting && result.Status == probes.Fail {
			result.Status, result.Message = probes.Warn, result.Message+"; a join from this shell would go through the proxy "+proxy+", which was not tried"
		}
		return result
	}
}

func (s *Sources) serverName(_ context.Context, c *contact) probes.Result {
	name := s.Server.url.Hostname()
	switch {
	case c.reached == resolving:
		return probes.Failed(reasonUnresolved, "%s does not resolve: %v", name, c.err).
			WithRemedy("correct the name or this host's resolver, or add the name to the hosts file")
	case net.ParseIP(name) != nil:
		return probes.Passed("%s is an IP address, and needs no lookup", name)
	default:
		return probes.Passed("%s resolves to %s", name, words.List(c.addresses)).WithFacts(probes.Facts{Items: c.addresses})
	}
}

func (s *Sources) serverConnection(_ context.Context, c *contact) probes.Result {
	address := s.Server.address()
	const behind = "check the API server, and any load balancer in front of it"
	switch {
	case c.reached == connecting:
		err := c.err
		if cause, ok := errors.AsType[*os.SyscallError](err); ok {
			err = cause.Err
		}
		return probes.Failed(reasonUnreachable, "cannot connect to %s: %v", address, err).
			WithRemedy("check the address and port, that the API server runs, and the firewalls between here and there")
	case c.reached == handshaking:
		return probes.Passed("%s accepts connections", c.peer)
	case c.reached == asking:
		return probes.Failed(reasonNotAPIServer, "%s accepts connections but does not answer a request: %v", c.peer, c.err).WithRemedy(behind)
	case c.version != "":
		return probes.Passed("%s answers as Kubernetes %s", c.peer, c.version)
	case c.status == http.StatusUnauthorized || c.status == http.StatusForbidden:
		return probes.Passed("%s is reachable, and wants credentials (%d)", c.peer, c.status)
	case c.status >= http.StatusInternalServerError:
		return probes.Failed(reasonNotAPIServer, "%s answers with status %d", c.peer, c.status).WithRemedy(behind)
	default:
		return probes.Warned(reasonNotAPIServer, "%s answers with status %d, but not as an API server does", c.peer, c.status).
			WithRemedy("check the address and port; a supervisor's port, such as RKE2's 9345, may answer this way")
	}
}

func (s *Sources) serverTLS(_ context.Context, c *contact) probes.Result {
	if c.reached == handshaking {
		return probes.Failed(reasonHandshake, "the TLS handshake with %s failed: %v", c.peer, c.err).
			WithRemedy("check that this is the API server's port, and that a load balancer there has a healthy backend")
	}
	leaf, name, now := c.chain[0], s.Server.url.Hostname(), time.Now()
	facts := probes.Facts{NotAfter: leaf.NotAfter, Items: slices.Clone(leaf.DNSNames)}
	for _, address := range leaf.IPAddresses {
		facts.Items = append(facts.Items, address.String())
	}
	var result probes.Result
	switch {
	case now.After(leaf.NotAfter) || now.Before(leaf.NotBefore):
		result = probes.Failed(reasonBadCertificate, "the server's certificate is valid from %s to %s, and this host's clock says %s",
			words.Moment(leaf.NotBefore), words.Moment(leaf.NotAfter), words.Moment(now)).
			WithRemedy("if this host's clock is right, renew the API server's certificate")
	case leaf.VerifyHostname(name) != nil:
		result = probes.Failed(reasonBadCertificate, "the server's certificate is not for %s, but for: %s", name, strings.Join(facts.Items, ", ")).
			WithRemedy("join by one of those names, or issue the certificate again with this one")
	case s.Server.roots == nil:
		result = probes.Passed("the server's certificate is for %s and in date; its chain is verified only with --server-ca", name)
	default:
		result = s.Server.verifyChain(c.chain)
	}
	return result.WithFacts(facts)
}

func (s *Server) verifyChain(chain []*x509.Certificate) probes.Result {
	options := x509.VerifyOptions{Roots: s.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return probes.Failed(reasonBadCertificate, "the server's certificate, issued by %s, does not verify against --server-ca: %v", chain[0].Issuer, err).
			WithRemedy("check that the file is this cluster's CA, and that nothing on the way intercepts TLS")
	}
	return probes.Passed("the server's certificate is for %s, in date, and verifies against --server-ca", s.url.Hostname())
}

func serverClock(_ context.Context, c *contact) probes.Result {
	if !c.dated {
		return probes.Skipped("the server's answer has no date")
	}
	return judgeOffset(c.offset)
}

func (s *Sources) serverVersion(ctx context.Context, c *contact) probes.Result {
	server, _ := kubelet.ParseVersion(c.version)
	own := s.settings(ctx).Version
	switch {
	case !server.Known():
		return probes.Skipped("the server does not give its version without credentials")
	case !own.Known():
		return probes.Skipped("the server is %s, and the kubelet's version is not known; give --kubelet-version", server)
	}
	return judgeSkew(own, server).WithFacts(probes.Facts{Found: own.String(), Version: server.String()})
}

func judgeSkew(own, server kubelet.Version) probes.Result {
	allowed := uint(3)
	if !own.AtLeast(25) {
		allowed = 2
	}
	oldest := server.Minor - min(allowed, server.Minor)
	if own.Minor >= oldest && own.Minor <= server.Minor {
		return probes.Passed("the kubelet %s may join a server at %s", own, server)
	}
	return probes.Failed(reasonVersionSkew, "the kubelet is %s, and a server at %s supports 1.%d to 1.%d", own, server, oldest, server.Minor).
		WithRemedy("install a kubelet of 1.%d", server.Minor)
}
