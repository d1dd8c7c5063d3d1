package kubelet

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"nodevet/probes/expiry"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node/nodetest"
)

func TestCertificateDates(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		age, left time.Duration
		rotates   bool
		want      health.Reason
	}{
		{300 * day, 65 * day, true, "OK"},
		{345 * day, 20 * day, true, expiry.Expiring},
		{3300 * day, 350 * day, true, "OK"},
		{12 * time.Hour, 12 * time.Hour, true, "OK"},
		{12 * time.Hour, 12 * time.Hour, false, expiry.Expiring},
		{365 * day, -time.Second, true, expiry.Expired},
		{-time.Hour, 365 * day, true, expiry.NotYetValid},
	} {
		certificate := &x509.Certificate{NotBefore: now.Add(-c.age), NotAfter: now.Add(c.left)}
		if got := judgeCertificate(certificate, "/c", c.rotates, now); got.Reason != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestTheCertificateIsFoundThroughTheKubeconfig(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("w1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for user, want := range map[string]health.Status{
		"{client-certificate: pki/current.pem}": health.Pass,
		"{client-certificate: /missing.pem}":    health.Unknown,
		"{token: s3cr3t}":                       health.Skip,
		"{client-key-data: [s3cr3t]}":           health.Unknown,
	} {
		h := hosttest.New(t, running("--kubeconfig=/k/config"), hosttest.Files{
			"/k/pki/current.pem": string(key) + string(certificate),
			"/k/config":          "current-context: c\ncontexts: [{name: c, context: {user: u}}]\nusers: [{name: u, user: " + user + "}]",
		})
		if got := nodetest.Run(t, envOf(t, h), Certificate); got.Status != want || strings.Contains(got.Message, "s3cr3t") {
			t.Errorf("%s: got %+v", user, got)
		}
	}
}

func TestARotatingKubeletPrefersItsLatestCertificate(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for flags, want := range map[string]health.Status{
		"--cert-dir=/pki":                       health.Fail,
		"--rotate-certificates":                 health.Fail,
		"--rotate-certificates --cert-dir=/pki": health.Pass,
		"--rotate-certificates --cert-dir=/pki --bootstrap-kubeconfig=/gone": health.Warn,
	} {
		h := hosttest.New(t, running("--kubeconfig=/k "+flags), hosttest.Files{
			"/k": hosttest.Kubeconfig("https://api", "/old.pem"), "/old.pem": hosttest.Certificate(t, "system:node:w1", -year, -time.Hour),
			"/pki/kubelet-client-current.pem": hosttest.Certificate(t, "system:node:w1", -time.Hour, year),
		})
		if got := nodetest.Run(t, envOf(t, h), Certificate); got.Status != want {
			t.Errorf("%s: got %+v", flags, got)
		}
	}
}
