package kube

import (
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// inPod gives the test a pod's credentials, and returns a way to start API servers that note who was asked.
func inPod(t *testing.T, asked *[]string) (serve func(name string, status int) *httptest.Server) {
	t.Helper()
	serve = func(name string, status int) *httptest.Server {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), "findings") || r.Header.Get("Authorization") != "Bearer secret" {
				t.Errorf("%s got %q with %v", name, body, r.Header)
			}
			*asked = append(*asked, name)
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `{"kind": "Node", "apiVersion": "v1"}`)
		}))
		t.Cleanup(server.Close)
		return server
	}
	service := serve("service", http.StatusOK)
	address, _ := url.Parse(service.URL)
	t.Setenv("KUBERNETES_SERVICE_HOST", address.Hostname())
	t.Setenv("KUBERNETES_SERVICE_PORT", address.Port())
	t.Setenv("CONTAINER_SANDBOX_MOUNT_POINT", t.TempDir())
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})
	for _, err := range []error{
		os.MkdirAll(credentialsDir(), 0o700),
		os.WriteFile(filepath.Join(credentialsDir(), "token"), []byte("secret"), 0o600),
		os.WriteFile(filepath.Join(credentialsDir(), "ca.crt"), ca, 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return serve
}

func TestAPodPrefersTheKubeletsAddress(t *testing.T) {
	var asked []string
	serve := inPod(t, &asked)
	working, refusing, dead := serve("kubelet's", http.StatusOK).URL, serve("gateway", http.StatusUnauthorized).URL, serve("dead", 0)
	dead.Close()
	for name, c := range map[string]struct {
		kubelet, given string
		want           []string
	}{
		"it works":          {kubelet: working, want: []string{"kubelet's", "kubelet's"}},
		"it is dead":        {kubelet: dead.URL, want: []string{"service", "service"}},
		"it takes no token": {kubelet: refusing, want: []string{"gateway", "service", "service"}},
		"it is not known":   {want: []string{"service", "service"}},
		"it has no TLS":     {kubelet: strings.Replace(working, "https", "http", 1), want: []string{"service", "service"}},
		"it has a path":     {kubelet: working + "/k8s/clusters/a", want: []string{"service", "service"}},
		"another is given":  {kubelet: working, given: serve("given", http.StatusOK).URL, want: []string{"given", "given"}},
	} {
		asked = nil
		api, err := OwnNode(Access{Server: c.given, KubeletServer: func(context.Context) (*url.URL, bool) {
			server, err := url.Parse(c.kubelet)
			return server, err == nil && c.kubelet != ""
		}}, "w1", func(time.Time) {})
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if _, err := api.PatchStatus(t.Context(), nil, "{}"); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		if !slices.Equal(asked, c.want) {
			t.Errorf("%s: the requests went to %q, want %q", name, asked, c.want)
		}
	}
}
