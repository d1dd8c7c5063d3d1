package kubelet

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"nodevet/probes/distro"
	"nodevet/probes/distro/snap"
	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// manualNotice is the least warning for a certificate that someone has to renew by hand.
const manualNotice = 7 * 24 * time.Hour

// Certificate checks the dates of the certificate with which the kubelet signs in to the API server.
func Certificate(env *node.Env) health.Check {
	return health.Check{
		ID: health.KubeletCertificate, Area: health.Kubelet, Stage: health.AfterJoin, ForPods: true,
		Problems: health.Problems{{Reason: expiry.Expired, Repair: health.Replace}, {Reason: expiry.NotYetValid, Repair: health.Reboot}},
		Reads:    "the client certificate in the kubelet's kubeconfig, or the newer one that it has rotated to",
		Why:      "With an expired certificate the kubelet keeps running and answering, but its Node goes unreachable.",
		Run:      func(ctx context.Context) health.Result { return checkCertificate(ctx, env) },
	}
}

func checkCertificate(ctx context.Context, env *node.Env) health.Result {
	h, settings := env.Host, env.Kubelet.Look(ctx).Settings
	certificate, path, err := kubelet.ClientCertificate(h, settings)
	switch {
	case errors.Is(err, kubelet.ErrNoCertificate):
		return health.Skipped("%s signs in without a client certificate", settings.Kubeconfig)
	case path == "" && (settings.Kubeconfig == "" || errors.Is(err, fs.ErrNotExist)):
		return health.Skipped("the kubelet has no kubeconfig yet")
	case err != nil:
		return health.Unreadable("the kubelet's client certificate", err)
	}
	result := judgeCertificate(certificate, path, settings.RotateCertificates, time.Now())
	if renewal := renewalOf(h, env.Profile); renewal != "" && result.Reason == expiry.Expiring {
		result = result.WithRemedy("%s", renewal)
	} else if renewal != "" && result.Reason == expiry.Expired {
		result = result.WithRemedy("if the clock is right, %s", renewal)
	}
	if !result.Status.IsProblem() && kubelet.ExpiredForRestart(h, settings) {
		result = health.Warned(expiry.Expiring, "%s, but the one in %s has expired, so the kubelet will exit at its next start", result.Message, settings.Kubeconfig).
			WithRemedy("in that file, set client-certificate and client-key to %s, and remove their -data forms", path).AsEscalating()
	}
	return result.WithFacts(health.Facts{Path: path, NotAfter: certificate.NotAfter})
}

// renewalOf says how to get a new certificate, where the distribution issues it and the kubelet does not.
func renewalOf(h *host.Host, profile distro.Profile) string {
	switch {
	case profile.Kubelet.RancherConfig != "":
		return fmt.Sprintf("restart %s with `systemctl restart %s`: it issues a new certificate as it starts, and pods keep running",
			profile.Name, words.Shell(profile.Kubelet.Service))
	case profile.Name == distro.MicroK8s:
		return snap.Renewal(h, "kubelet.crt")
	case profile.Name == "rke1":
		return "run `rke cert rotate --service kubelet`, or rotate the kubelet's certificate in Rancher"
	default:
		return ""
	}
}

func judgeCertificate(certificate *x509.Certificate, path string, rotates bool, now time.Time) health.Result {
	subject := "the kubelet's client certificate in " + path
	left := certificate.NotAfter.Sub(now)
	var notice time.Duration
	renewal := "the kubelet should have renewed it by now: look for a pending request with `kubectl get csr`"
	if !rotates {
		notice, renewal = manualNotice, "issue a new one, or set rotateCertificates in the kubelet's config"
	}
	switch expiry.Of(certificate, now, notice) {
	case expiry.Expired:
		return health.Failed(expiry.Expired, "%s expired %s ago, at %s", subject, words.Span(left), words.Moment(certificate.NotAfter)).
			WithRemedy("check the clock; if it is right, issue a new certificate or join the node again, since an expired one cannot renew itself")
	case expiry.NotYetValid:
		return health.Failed(expiry.NotYetValid, "%s is not valid until %s, and the clock says %s",
			subject, words.Moment(certificate.NotBefore), words.Moment(now)).
			WithRemedy("correct this host's clock, or that of the host that issued the certificate")
	case expiry.Expiring:
		return health.Warned(expiry.Expiring, "%s expires in %s, at %s", subject, words.Span(left), words.Moment(certificate.NotAfter)).
			WithRemedy("%s", renewal).AsEscalating()
	default:
		return health.Passed("%s is valid for another %s", subject, words.Span(left))
	}
}
