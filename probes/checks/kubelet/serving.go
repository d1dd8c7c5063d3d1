package kubelet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net"
	"net/netip"
	"strings"
	"time"

	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonNoServing       health.Reason = "ServingCertificateMissing"
	reasonServingInvalid  health.Reason = "ServingCertificateInvalid"
	reasonServingExpiring health.Reason = "ServingCertificateExpiring"

	handshakeTimeout = 4 * time.Second
	// approvalTime is ample for a controller that approves requests.
	approvalTime = 30 * time.Second

	whatFails = "`kubectl logs`, `exec` and `top` fail"
)

// Serving is the check kubelet.serving. It shakes hands as the API server does, and sends no request.
func Serving(env *node.Env) health.Check {
	c := &servingCheck{env: env}
	env.Logs.Kubelet.Subscribe(c.refused.read)
	return health.Check{
		ID: health.KubeletServing, Area: health.Kubelet, Stage: health.AfterJoin, ForPods: true, OnHostNetwork: true,
		// Pods run all the same, and a new node would wait for the same approval.
		Problems: health.Problems{{Reason: reasonNoServing}, {Reason: reasonServingInvalid}},
		Reads:    "the certificate that the kubelet shows in a TLS handshake on its own port, and its log, for clients that refuse it",
		Why:      "Without a valid one the node stays Ready, while kubectl logs and exec fail for all of its pods.",
		Run:      c.run,
	}
}

type servingCheck struct {
	env     *node.Env
	refused refusals
	// address is where the process owner listens. It is kept, since finding it takes a walk of all the host's sockets.
	address netip.AddrPort
	owner   *host.Process
}

func (c *servingCheck) run(ctx context.Context) health.Result {
	env := c.env
	state := env.Kubelet.Look(ctx)
	if state.Process == nil {
		return health.Skipped("the kubelet is not running")
	}
	if !state.Process.Is(c.owner) {
		addresses, err := env.Host.Listening(state.Settings.Port)
		if len(addresses) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			return health.Skipped("the kubelet does not listen on port %d", state.Settings.Port)
		} else if err != nil {
			return health.Unreadable("the host's listening sockets", err)
		}
		if c.address, c.owner = addresses[0], state.Process; c.address.Addr().IsUnspecified() {
			c.address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), c.address.Port())
		}
	}
	certificate, err := shakeHands(ctx, c.address)
	alert, _ := errors.AsType[*net.OpError](err)
	switch age, dated := env.Host.Age(state.Process); {
	case certificate != nil:
		result := judgeServing(env, certificate, state.Settings)
		if result.Status == health.Pass {
			result = c.refused.judge(ctx, env, certificate, result)
		}
		return result.WithFacts(health.Facts{NotAfter: certificate.NotAfter})
	case health.Starved(err):
		return health.Unreadable("the kubelet's port", err)
	case alert == nil || alert.Op != "remote error":
		return health.Skipped("the kubelet's port does not answer; kubelet.health says why")
	case dated && age < approvalTime:
		return health.Warned(health.ReasonStarting, "the kubelet has just started, and has no serving certificate yet")
	default:
		return missingCertificate(ctx, env, state.Settings, err)
	}
}

func shakeHands(ctx context.Context, address netip.AddrPort) (shown *x509.Certificate, err error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	// Nothing is sent, and the certificate is judged afterwards.
	config := &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		shown = state.PeerCertificates[0]
		return nil
	}}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address.String())
	if err == nil {
		err = conn.Close()
	}
	return shown, err
}

func approval(ctx context.Context, env *node.Env) string {
	return "find the newest request of system:node:" + env.Kubelet.NodeName(ctx) + " in `kubectl get csr --field-selector spec.signerName=kubernetes.io/kubelet-serving`, " +
		"check its addresses, and run `kubectl certificate approve NAME`; if there is none, see whether the Node has an IP address, without which the kubelet makes none"
}

func missingCertificate(ctx context.Context, env *node.Env, settings kubelet.Settings, refusal error) health.Result {
	result := health.Failed(reasonNoServing, "the kubelet has no serving certificate, so %s", whatFails)
	if !settings.ServerTLSBootstrap {
		return result.Noting("its port answers with %q", refusal).
			WithRemedy("check the kubelet's TLS settings; if it asks the cluster for its certificate, %s", approval(ctx, env))
	}
	// The kubelet stops showing a rotated certificate once that has expired.
	if last, path, err := kubelet.RotatedServingCertificate(env.Host.BestEffort(), settings); err == nil && time.Now().After(last.NotAfter) {
		return result.Noting("the one in %s expired at %s, and the cluster has issued no other", path, words.Moment(last.NotAfter)).
			WithRemedy("%s", approval(ctx, env)).WithFacts(health.Facts{Path: path, NotAfter: last.NotAfter})
	}
	return result.Noting("serverTLSBootstrap is on, and either its request waits for approval or it has made none").WithRemedy("%s", approval(ctx, env))
}

// signedItself knows the issuer that a kubelet makes up for itself.
func signedItself(certificate *x509.Certificate) bool {
	return strings.Contains(certificate.Issuer.CommonName, "-ca@") && strings.Contains(certificate.Subject.CommonName, "@")
}

func judgeServing(env *node.Env, certificate *x509.Certificate, settings kubelet.Settings) health.Result {
	if signedItself(certificate) {
		return health.Passed("the kubelet serves a certificate that it signed itself, which only clients that do not verify it accept")
	}
	renewal := "issue a new one, put it in the kubelet's tlsCertFile, and restart the kubelet"
	switch {
	case settings.ServerTLSBootstrap:
		renewal = "find the kubelet in `kubectl get csr`, and approve its request for a new one"
	case env.Profile.Kubelet.RancherConfig != "":
		renewal = renewalOf(env.Host, env.Profile)
	}
	const subject = "the kubelet's serving certificate"
	var result health.Result
	switch left := time.Until(certificate.NotAfter); expiry.Of(certificate, time.Now(), 0) {
	case expiry.Expired:
		result = health.Failed(reasonServingInvalid, "%s expired %s ago, at %s, so %s wherever it is verified", subject, words.Span(left), words.Moment(certificate.NotAfter), whatFails).
			WithRemedy("if the clock is right, %s", renewal)
	case expiry.NotYetValid:
		result = health.Failed(reasonServingInvalid, "%s is not valid until %s, so %s wherever it is verified", subject, words.Moment(certificate.NotBefore), whatFails).
			WithRemedy("correct this host's clock, or that of the host that issued the certificate")
	case expiry.Expiring:
		return health.Warned(reasonServingExpiring, "%s expires in %s, at %s", subject, words.Span(left), words.Moment(certificate.NotAfter)).
			WithRemedy("%s", renewal).AsEscalating()
	default:
		return health.Passed("%s is valid for another %s", subject, words.Span(left))
	}
	// Nobody who wants it verified would use one that signs itself.
	if certificate.Issuer.String() == certificate.Subject.String() {
		return result.AsWarning()
	}
	return result
}
