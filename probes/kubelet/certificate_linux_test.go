package kubelet

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/internal/hosttest"
)

func TestCertificateDates(t *testing.T) {
	const day = 24 * time.Hour
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		age, left time.Duration
		rotates   bool
		want      probes.Reason
	}{
		{300 * day, 65 * day, true, "OK"},
		{345 * day, 20 * day, true, reasonExpiring},
		{3300 * day, 350 * day, true, "OK"},
		{12 * time.Hour, 12 * time.Hour, true, "OK"},
		{12 * time.Hour, 12 * time.Hour, false, reasonExpiring},
		{365 * day, -time.Second, true, reasonExpired},
		{-time.Hour, 365 * day, true, reasonNotYetValid},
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
	for user, want := range map[string]probes.Status{
		"{client-certificate: pki/current.pem}": probes.Pass,
		"{client-certificate: /missing.pem}":    probes.Unknown,
		"{token: s3cr3t}":                       probes.Skip,
		"{client-key-data: [s3cr3t]}":           probes.Unknown,
	} {
		h := hosttest.New(t, running("--kubeconfig=/k/config"), hosttest.Files{
			"/k/pki/current.pem": string(key) + string(certificate),
			"/k/config":          "current-context: c\ncontexts: [{name: c, context: {user: u}}]\nusers: [{name: u, user: " + user + "}]",
		})
		if got := CertificateProbe(finderFor(t, h, "", "")).Run(t.Context()); got.Status != want || strings.Contains(got.Message, "s3cr3t") {
			t.Errorf("%s: got %+v", user, got)
		}
	}
}

func TestTheNodeIsNamedByTheCertificateEvenWhileTheKubeletIsDown(t *testing.T) {
	h := hosttest.New(t, hosttest.Files{"/proc/sys/kernel/hostname": "Host-A\n"})
	profile := distro.Profile{Kubelet: distro.Kubelet{Kubeconfig: "/kubeconfig"}}
	finder, err := NewFinder(h.Host, profile, "", "")
	if err != nil {
		t.Fatal(err)
	}
	before := finder.NodeName(t.Context())
	h.Write(hosttest.Files{"/kubeconfig": hosttest.Kubeconfig("https://api", "/c.pem"), "/c.pem": hosttest.Certificate(t, "system:node:w7", 0, time.Hour)})
	if after := finder.NodeName(t.Context()); before != "host-a" || after != "w7" {
		t.Errorf("got %s, then %s", before, after)
	}
}
