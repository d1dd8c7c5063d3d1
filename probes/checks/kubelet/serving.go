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

	"nodevet/probes/health"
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
	return health.Check{
		ID: health.KubeletServing, Area: health.Kubelet, Stage: health.AfterJoin, ForPods: true, OnHostNetwork: true,
		// Pods run all the same, and a new node would wait for the same approval.
		Problems: health.Problems{{Reason: reasonNoServing}, {Reason: reasonServingInvalid}},
		Reads:    "the certificate that the kubelet shows in a TLS handshake on its own port",
		Why:      "Without a valid one the node stays Ready, while kubectl logs and exec fail for all of its pods.",
		Run:      func(ctx context.Context) health.Result { return checkServing(ctx, env) },
	}
}

func checkServing(ctx context.Context, env *node.Env) health.Result {
	state := env.Kubelet.Look(ctx)
	if state.Process == nil {
		return health.Skipped("the kubelet is not running")
	}
	addresses, err := env.Host.Listening(state.Settings.Port)
	if len(addresses) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return health.Skipped("the kubelet does not listen on port %d", state.Settings.Port)
	} else if err != nil {
		return health.Unreadable("the host's listening sockets", err)
	}
	address := addresses[0]
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	certificate, err := shakeHands(ctx, address)
	alert, _ := errors.AsType[*net.OpError](err)
	switch age, dated := env.Host.Age(state.Process); {
	case certificate != nil:
		return judgeServing(env, certificate, state.Settings).WithFacts(health.Facts{NotAfter: certificate.NotAfter})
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
		"check its addresses, and run `kubectl certificate approve NAME`; Kubernetes never approves these by itself"
}

func missingCertificate(ctx context.Context, env *node.Env, settings kubelet.Settings, refusal error) health.Result {
	result := health.Failed(reasonNoServing, "the kubelet has no serving certificate, so %s", whatFails)
	if !settings.ServerTLSBootstrap {
		return result.Noting("its port answers with %q", refusal).
			WithRemedy("check the kubelet's TLS settings; if it asks the cluster for its certificate, %s", approval(ctx, env))
	}
	// The kubelet stops showing a rotated certificate once that has expired.
	if last, path, err := kubelet.RotatedServingCertificate(env.Host.BestEffort(), settings); err == nil && time.Now().After(last.NotAfter) {
		return result.Because("the one in %s expired at %s, and its request for another waits for approval", path, words.Moment(last.NotAfter)).
			WithRemedy("%s", approval(ctx, env)).WithFacts(health.Facts{Path: path, NotAfter: last.NotAfter})
	}
	return result.Because("serverTLSBootstrap is on, and its request waits for approval").WithRemedy("%s", approval(ctx, env))
}

func judgeServing(env *node.Env, certificate *x509.Certificate, settings kubelet.Settings) health.Result {
	// This is the issuer that a kubelet makes up for itself.
	if strings.Contains(certificate.Issuer.CommonName, "-ca@") && strings.Contains(certificate.Subject.CommonName, "@") {
		return health.Passed("the kubelet serves a certificate that it signed itself, whose dates nothing verifies")
	}
	renewal := "issue a new one, put it in the kubelet's tlsCertFile, and restart the kubelet"
	switch {
	case settings.ServerTLSBootstrap:
		renewal = "the kubelet has asked for a new one: approve its request, which `kubectl get csr` shows"
	case env.Profile.Kubelet.RancherConfig != "":
		renewal = renewalOf(env.Host, env.Profile)
	}
	const subject = "the kubelet's serving certificate"
	var result health.Result
	switch left := time.Until(certificate.NotAfter); {
	case left <= 0:
		result = health.Failed(reasonServingInvalid, "%s expired %s ago, at %s, so %s wherever it is verified", subject, words.Span(left), words.Moment(certificate.NotAfter), whatFails).
			WithRemedy("if the clock is right, %s", renewal)
	case time.Now().Before(certificate.NotBefore):
		result = health.Failed(reasonServingInvalid, "%s is not valid until %s, so %s wherever it is verified", subject, words.Moment(certificate.NotBefore), whatFails).
			WithRemedy("correct this host's clock, or that of the host that issued the certificate")
	case left < min(certificate.NotAfter.Sub(certificate.NotBefore)/10, longestNotice):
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
