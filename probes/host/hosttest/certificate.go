package hosttest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"
)

// Certificate returns a self-signed certificate in PEM, valid between two offsets from now.
func Certificate(tb testing.TB, commonName string, from, to time.Duration) string {
	tb.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}, NotBefore: time.Now().Add(from), NotAfter: time.Now().Add(to)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		tb.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// Kubeconfig returns a kubeconfig that signs in to a server with the certificate in a file.
func Kubeconfig(server, certificateFile string) string {
	return `---
{apiVersion: v1, kind: Config, current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
  clusters: [{name: a, cluster: {server: "` + server + `"}}], users: [{name: a, user: {client-certificate: "` + certificateFile + `"}}]}`
}
