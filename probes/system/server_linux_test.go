package system

import (
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"nodevet/probes"
	"nodevet/probes/internal/hosttest"
	"nodevet/probes/kubelet"
)

func apiServer(t *testing.T, handler http.HandlerFunc) (address, ca string) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func towards(t *testing.T, address, ca string) *Sources {
	t.Helper()
	clearProxies(t)
	s, caFile := hostCase{write: files{"/ca.crt": ca, "/var/lib/dpkg/status": "Package: kubelet\nStatus: hold ok installed\nVersion: 1.34.3-1.1\n"}}.sources(t), ""
	s.Kubelet.LearnInstalledVersion()
	if ca != "" {
		caFile = "/ca.crt"
	}
	var err error
	s.Server, err = NewServer(s.Host, address, caFile)
	hosttest.Must(t, err)
	s.Server.patience = time.Minute
	return s
}

func TestOneRequestWithoutCredentialsServesEveryCheck(t *testing.T) {
	var requests atomic.Int32
	address, ca := apiServer(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path != "/version" || r.Header.Get("Authorization") != "" {
			t.Errorf("asked %s with %v", r.URL, r.Header)
		}
		_, _ = io.WriteString(w, `{"gitVersion": "v1.33.1+k3s1"}`)
	})
	s := towards(t, strings.TrimPrefix(address, "https://"), "\uFEFF"+strings.ReplaceAll(ca, "\n", "\r\n"))
	expect(t, s, "server.name", pass, "")
	expect(t, s, "server.connection", pass, "v1.33.1+k3s1")
	expect(t, s, "server.tls", pass, "verifies")
	expect(t, s, "server.clock", pass, "")
	expect(t, s, "server.version", fail, "the kubelet is 1.34.3")
	if requests.Load() != 1 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestARefusalMeansReachable(t *testing.T) {
	address, _ := apiServer(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusUnauthorized)
	})
	s := towards(t, address, "")
	expect(t, s, "server.connection", pass, "401")
	expect(t, s, "server.tls", pass, "only with --server-ca")
	expect(t, s, "server.clock", fail, "behind")
	expect(t, s, "server.version", skip, "credentials")
	expect(t, towards(t, address, hosttest.Certificate(t, "another", -time.Hour, time.Hour)), "server.tls", fail, "does not verify")
	expect(t, towards(t, strings.Replace(address, "127.0.0.1", "localhost", 1), ""), "server.tls", fail, "not for localhost")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other, _ := apiServer(t, func(http.ResponseWriter, *http.Request) { t.Error("another address was contacted") })
	address, _ := apiServer(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	expect(t, towards(t, address, ""), "server.connection", warn, "302")
}

func TestOneFaultOfTheServerIsOneFailure(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	hosttest.Must(t, err)
	silent := towards(t, listener.Addr().String(), "")
	silent.Server.patience = 2 * time.Second
	expect(t, silent, "server.tls", fail, "no answer in 2 seconds")
	expect(t, silent, "server.connection", pass, "")
	expect(t, silent, "server.clock", skip, "")

	hosttest.Must(t, listener.Close())
	closed := towards(t, listener.Addr().String(), "")
	expect(t, closed, "server.connection", fail, "connection refused")
	for _, id := range []probes.ID{"server.tls", "server.clock", "server.version"} {
		expect(t, closed, id, skip, "")
	}
}

func TestTheShellsProxyIsSeen(t *testing.T) {
	s := towards(t, "https://api.example:6443", "")
	t.Setenv("https_proxy", "http://proxy.example:3128")
	expect(t, s, "network.proxy", warn, "this shell")
	t.Setenv("NO_PROXY", ".example")
	expect(t, s, "network.proxy", pass, "")
}

func TestABadServerIsRefusedWithoutQuotingIt(t *testing.T) {
	h := hosttest.New(t, files{"/empty": ""}).Host
	for _, c := range [][2]string{{"http://a", ""}, {"https://u:secret@a", ""}, {"https://u:secret/@a", ""}, {"", "/empty"}, {"a:1", "/empty"}, {"a:1", "/none"}} {
		if _, err := NewServer(h, c[0], c[1]); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", c, err)
		}
	}
}

func TestVersionSkewFollowsThePolicy(t *testing.T) {
	for minors, want := range map[[2]uint]probes.Status{{34, 34}: pass, {31, 34}: pass, {30, 34}: fail, {35, 34}: fail, {24, 27}: fail, {25, 28}: pass} {
		if got := judgeSkew(kubelet.Version{Minor: minors[0]}, kubelet.Version{Minor: minors[1]}); got.Status != want {
			t.Errorf("%s is %s", got.Message, got.Status)
		}
	}
}

func FuzzProxyCredentialsAreNeverShown(f *testing.F) {
	f.Add("p/a@ss:")
	f.Fuzz(func(t *testing.T, password string) {
		got := proxyFor(&url.URL{Scheme: "https", Host: "api.example"}, []string{"HTTPS_PROXY=http://u:" + password + "@proxy:1"})
		if got != "" && got != "http://proxy:1" {
			t.Errorf("shown as %q", got)
		}
	})
}
