package kubelet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func issued(t *testing.T, issuer, subject string, until time.Duration) *tls.Certificate {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: subject}, NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: time.Now().Add(until)}
	der, err := x509.CreateCertificate(rand.Reader, template, &x509.Certificate{Subject: pkix.Name{CommonName: issuer}}, key.Public(), key)
	hosttest.Must(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// serving answers one handshake as a kubelet does, and returns its port.
func serving(t *testing.T, certificate *tls.Certificate) uint16 {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	hosttest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_ = tls.Server(conn, &tls.Config{ClientAuth: tls.RequestClientCert, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			if certificate == nil {
				return nil, errors.New("no serving certificate available for the kubelet")
			}
			return certificate, nil
		}}).Handshake()
	}()
	return netip.MustParseAddrPort(listener.Addr().String()).Port()
}

func TestTheServingCertificate(t *testing.T) {
	const day, bootstrap = 24 * time.Hour, "--rotate-server-certificates"
	stale := hosttest.Files{"/var/lib/kubelet/pki/kubelet-server-current.pem": hosttest.Certificate(t, "w1", -9*day, -day)}
	for name, c := range map[string]struct {
		shown  *tls.Certificate
		flag   string
		files  hosttest.Files
		status health.Status
		says   string
	}{
		"valid":                  {issued(t, "kubernetes", "w1", 90*day), "", nil, health.Pass, "90 days"},
		"its own, and expired":   {issued(t, "w1-ca@1", "w1@1", -day), "", nil, health.Pass, "signed itself"},
		"issued, and expired":    {issued(t, "kubernetes", "w1", -3*day), "", nil, health.Fail, "expired 3 days ago"},
		"a renewal is overdue":   {issued(t, "kubernetes", "w1", 3*day), bootstrap, nil, health.Warn, "approve its request"},
		"never approved":         {nil, bootstrap, nil, health.Fail, "its request waits for approval or it has made none"},
		"a renewal not approved": {nil, bootstrap, stale, health.Fail, "kubelet-server-current.pem expired"},
		"none, for no reason":    {nil, "", nil, health.Fail, "tls: internal error"},
	} {
		t.Run(name, func(t *testing.T) {
			port := serving(t, c.shown)
			table := hosttest.Files{"/proc/1/net/tcp": fmt.Sprintf("0: 00000000:%04X 00000000:0000 0A 0:0 0:0 0 0 0 55\n", port)}
			h := hosttest.New(t, hosttest.Process(7, time.Hour, "kubelet", fmt.Sprint("--port=", port), c.flag), table, c.files)
			nodetest.Expect(t, envOf(t, h), Serving, c.status, c.says)
		})
	}
	nodetest.Expect(t, envOf(t, hosttest.New(t, running(""))), Serving, health.Skip, "does not listen")
}

func TestClientsThatRefuseTheCertificate(t *testing.T) {
	const bad, year = "remote error: tls: bad certificate", 365 * 24 * time.Hour
	own, signed := issued(t, "w1-ca@1", "w1@1", year), issued(t, "cluster", "w1", year)
	for name, c := range map[string]struct {
		shown   *tls.Certificate
		alert   string
		seconds []int
		status  health.Status
		says    string
	}{
		"its own":      {own, bad, []int{90, 50, 10}, health.Warn, "most recently 192.0.2.7; the kubelet signed it itself"},
		"another's":    {signed, "remote error: tls: unknown certificate authority", []int{90, 50, 10}, health.Warn, `trusts the issuer "cluster"`},
		"one burst":    {own, bad, []int{12, 11, 10}, health.Pass, "signed itself"},
		"long ago":     {own, bad, []int{490, 450, 410}, health.Pass, "signed itself"},
		"a port probe": {own, "EOF", []int{90, 50, 10}, health.Pass, "signed itself"},
	} {
		t.Run(name, func(t *testing.T) {
			port, log := serving(t, c.shown), ""
			h := hosttest.New(t, running(fmt.Sprint("--port=", port)), hosttest.Files{"/proc/1/net/tcp": fmt.Sprintf("0: 00000000:%04X 00000000:0000 0A 0:0 0:0 0 0 0 55\n", port)})
			for _, ago := range c.seconds {
				at := time.Now().UTC().Add(-time.Duration(ago) * time.Second).Format("0102 15:04:05.000000")
				log += "I" + at + " 7 log.go:1] http: TLS handshake error from 192.0.2.7:4000: " + c.alert + "\n"
			}
			h.Write(hosttest.Files{"/kubelet.log": log})
			env := nodetest.Open(t, h.Host, node.Options{LogLocations: node.LogLocations{Kubelet: "/kubelet.log"}})
			nodetest.Expect(t, env, Serving, c.status, c.says)
		})
	}
}
