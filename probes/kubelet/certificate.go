package kubelet

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/cert"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonExpired     probes.Reason = "CertificateExpired"
	reasonExpiring    probes.Reason = "CertificateExpiring"
	reasonNotYetValid probes.Reason = "CertificateNotYetValid"

	longestNotice = 30 * 24 * time.Hour
	// manualNotice is the least warning for a certificate that someone has to renew by hand.
	manualNotice = 7 * 24 * time.Hour
)

var errNoCertificate = errors.New("no client certificate")

// CertificateProbe checks the dates of the certificate with which the kubelet signs in to the API server.
func CertificateProbe(finder *Finder) probes.Probe {
	return probes.Probe{
		ID: probes.KubeletCertificate, Area: probes.Kubelet, Stage: probes.AfterJoin,
		Reads: "the client certificate in the kubelet's kubeconfig",
		Why:   "With an expired certificate the kubelet keeps running and answering, but its Node goes unreachable.",
		Run: func(ctx context.Context) probes.Result {
			settings := finder.Look(ctx).Settings
			certificate, path, err := clientCertificate(finder.resolver.host, settings.Kubeconfig)
			switch {
			case errors.Is(err, errNoCertificate):
				return probes.Skipped("%s signs in without a client certificate", settings.Kubeconfig)
			case path == "" && (settings.Kubeconfig == "" || errors.Is(err, fs.ErrNotExist)):
				return probes.Skipped("the kubelet has no kubeconfig yet")
			case err != nil:
				return probes.Unreadable("the kubelet's client certificate", err)
			}
			return judgeCertificate(certificate, path, settings.RotateCertificates, time.Now()).
				WithFacts(probes.Facts{Path: path, NotAfter: certificate.NotAfter})
		},
	}
}

// clientCertificate returns the certificate of the kubeconfig's current user, and the file that holds it.
func clientCertificate(h *host.Host, kubeconfig string) (*x509.Certificate, string, error) {
	config, err := loadKubeconfig(h, kubeconfig)
	if err != nil {
		return nil, "", err
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.AuthInfos[current.AuthInfo] == nil {
		return nil, kubeconfig, fmt.Errorf("%s names no current user", kubeconfig)
	}
	user := config.AuthInfos[current.AuthInfo]
	path, pem := kubeconfig, user.ClientCertificateData
	if len(pem) == 0 {
		if path = user.ClientCertificate; path == "" {
			return nil, kubeconfig, errNoCertificate
		}
		if !filepath.IsAbs(path) && !os.IsPathSeparator(path[0]) {
			path = filepath.Join(filepath.Dir(kubeconfig), path)
		}
		if pem, err = h.ReadFile(path); err != nil {
			return nil, path, err
		}
	}
	chain, err := cert.ParseCertsPEM(pem)
	if err != nil {
		return nil, path, fmt.Errorf("%s: %w", path, err)
	}
	return chain[0], path, nil
}

func judgeCertificate(certificate *x509.Certificate, path string, rotates bool, now time.Time) probes.Result {
	subject := "the kubelet's client certificate in " + path
	left := certificate.NotAfter.Sub(now)
	// A kubelet renews between 70% and 90% of the lifetime, so the last tenth means that rotation has failed.
	notice := min(certificate.NotAfter.Sub(certificate.NotBefore)/10, longestNotice)
	renewal := "the kubelet should have renewed it by now: look for a pending request with `kubectl get csr`"
	if !rotates {
		notice, renewal = max(notice, manualNotice), "issue a new one, or set rotateCertificates in the kubelet's config"
	}
	switch {
	case left <= 0:
		return probes.Failed(reasonExpired, "%s expired %s ago, at %s", subject, words.Span(left), words.Moment(certificate.NotAfter)).
			WithRemedy("check the clock; if it is right, issue a new certificate or join the node again, since an expired one cannot renew itself")
	case now.Before(certificate.NotBefore):
		return probes.Failed(reasonNotYetValid, "%s is not valid until %s, and the clock says %s",
			subject, words.Moment(certificate.NotBefore), words.Moment(now)).
			WithRemedy("correct this host's clock, or that of the host that issued the certificate")
	case left < notice:
		return probes.Warned(reasonExpiring, "%s expires in %s, at %s", subject, words.Span(left), words.Moment(certificate.NotAfter)).
			WithRemedy("%s", renewal)
	default:
		return probes.Passed("%s is valid for another %s", subject, words.Span(left))
	}
}
