//go:build e2e && linux

package lab

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// newAPIClient serves the reads that tests poll, where starting kubectl each time costs too much.
func newAPIClient(t testing.TB, l *Lab) *http.Client {
	t.Helper()
	admin, err := tls.LoadX509KeyPair(filepath.Join(l.Dir, "admin.crt"), filepath.Join(l.Dir, "admin.key"))
	Must(t, err)
	ca, err := os.ReadFile(filepath.Join(l.Dir, "pki/ca.crt"))
	Must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{admin}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(ca)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: config}, Timeout: time.Minute}
}

// Get decodes an API path, such as /api/v1/namespaces/default/events, read as the administrator.
func (l *Lab) Get(t testing.TB, path string, into any) {
	t.Helper()
	body, err := Fetch(l.api, l.Server+path)
	Must(t, err)
	Must(t, json.Unmarshal([]byte(body), into))
}

// Kubectl runs kubectl as the administrator, requires success and returns its output.
func (l *Lab) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return l.TryKubectl(t, "", args...).OK(t)
}

// TryKubectl runs kubectl with the given standard input. It may fail.
func (l *Lab) TryKubectl(t testing.TB, stdin string, args ...string) Result {
	t.Helper()
	cmd := l.Command(append([]string{"kubectl"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return Run(t, cmd)
}

// Apply creates or updates the objects in a YAML or JSON manifest.
func (l *Lab) Apply(t testing.TB, manifest string) {
	t.Helper()
	l.TryKubectl(t, manifest, "apply", "-f", "-").OK(t)
}
