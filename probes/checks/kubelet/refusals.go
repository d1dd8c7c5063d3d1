package kubelet

import (
	"context"
	"crypto/x509"
	"net/netip"
	"strings"
	"sync"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/node"
)

const (
	reasonServingRefused health.Reason = "ServingCertificateRefused"

	// A series counts from leastRefusals over refusedFor, since some agents try once with verification and then without.
	leastRefusals = 3
	refusedFor    = 30 * time.Second
	// refusalsEnd is the pause that ends a series.
	refusalsEnd = 5 * time.Minute
)

// refusals follows the handshakes that clients break off on seeing the kubelet's certificate. The host cannot know what
// they trust or which name they dial, so only this shows a certificate that does not suit them.
type refusals struct {
	mu          sync.Mutex
	count       int
	first, last time.Time
	client      netip.Addr
}

func (r *refusals) read(line logs.Line) {
	_, rest, found := strings.Cut(line.Text, "TLS handshake error from ")
	if !found {
		return
	}
	peer, alert, _ := strings.Cut(rest, ": remote error: tls: ")
	client, err := netip.ParseAddrPort(peer)
	if err != nil || !strings.Contains(alert, "certificate") {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if line.Time.Sub(r.last) > refusalsEnd {
		r.count, r.first = 0, line.Time
	}
	r.count, r.last, r.client = r.count+1, line.Time, client.Addr().WithZone("")
}

// judge only warns, since any pod can refuse a certificate.
func (r *refusals) judge(ctx context.Context, env *node.Env, certificate *x509.Certificate, otherwise health.Result) health.Result {
	if !env.Continuous { // In the agent, other checks keep reading the log, and report if they cannot.
		_, _ = env.Logs.Kubelet.Poll(ctx)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.count < leastRefusals || r.last.Sub(r.first) < refusedFor || time.Since(r.last) > refusalsEnd || r.last.Before(certificate.NotBefore) {
		return otherwise
	}
	result := health.Warned(reasonServingRefused, "clients keep refusing the kubelet's serving certificate, most recently %s", r.client)
	const when = "if that is the API server or metrics-server, "
	if signedItself(certificate) {
		return result.Noting("the kubelet signed it itself").
			WithRemedy("%sset serverTLSBootstrap in the kubelet's config, restart it, and approve its request in `kubectl get csr`", when)
	}
	return result.WithRemedy("%scheck that it trusts the issuer %q, and that the certificate has the name or address that it dials", when, certificate.Issuer.CommonName)
}
