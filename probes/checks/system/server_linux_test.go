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

	"nodevet/probes/apiserver"
	"nodevet/probes/health"
	"nodevet/probes/host/hosttest"
	"nodevet/probes/kubelet"
	"nodevet/probes/node"
	"nodevet/probes/node/nodetest"
)

func apiServer(t *testing.T, handler http.HandlerFunc) (address, ca string) {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func towards(t *testing.T, address, ca string) *node.Env {
	t.Helper()
	clearProxies(t)
	s, caFile := hostCase{write: files{"/ca.crt": ca, "/var/lib/dpkg/status": "Package: kubelet\nStatus: hold ok installed\nVersion: 1.34.3-1.1\n"}}.env(t), ""
	s.Kubelet.LearnInstalledVersion()
	if ca != "" {
		caFile = "/ca.crt"
	}
	var err error
	s.Server, err = apiserver.New(s.Host, address, caFile)
	hosttest.Must(t, err)
	s.Server.Timeout = time.Minute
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
	nodetest.Expect(t, s, ServerName, pass, "")
	nodetest.Expect(t, s, ServerConnection, pass, "v1.33.1+k3s1")
	nodetest.Expect(t, s, ServerTLS, pass, "verifies")
	nodetest.Expect(t, s, ServerClock, pass, "")
	nodetest.Expect(t, s, ServerVersion, fail, "the kubelet is 1.34.3")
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
	nodetest.Expect(t, s, ServerConnection, pass, "401")
	nodetest.Expect(t, s, ServerTLS, pass, "only with --server-ca")
	nodetest.Expect(t, s, ServerClock, fail, "behind")
	nodetest.Expect(t, s, ServerVersion, skip, "credentials")
	nodetest.Expect(t, towards(t, address, hosttest.Certificate(t, "another", -time.Hour, time.Hour)), ServerTLS, fail, "does not verify")
	nodetest.Expect(t, towards(t, strings.Replace(address, "127.0.0.1", "localhost", 1), ""), ServerTLS, fail, "not for localhost")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	other, _ := apiServer(t, func(http.ResponseWriter, *http.Request) { t.Error("another address was contacted") })
	address, _ := apiServer(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) })
	nodetest.Expect(t, towards(t, address, ""), ServerConnection, warn, "302")
}

func TestOneFaultOfTheServerIsOneFailure(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	hosttest.Must(t, err)
	silent := towards(t, listener.Addr().String(), "")
	silent.Server.Timeout = 2 * time.Second
	nodetest.Expect(t, silent, ServerTLS, fail, "no answer in 2 seconds")
	nodetest.Expect(t, silent, ServerConnection, pass, "")
	nodetest.Expect(t, silent, ServerClock, skip, "")

	hosttest.Must(t, listener.Close())
	closed := towards(t, listener.Addr().String(), "")
	nodetest.Expect(t, closed, ServerConnection, fail, "connection refused")
	for _, id := range []node.Definition{ServerTLS, ServerClock, ServerVersion} {
		nodetest.Expect(t, closed, id, skip, "")
	}
}

func TestTheShellsProxyIsSeen(t *testing.T) {
	s := towards(t, "https://api.example:6443", "")
	t.Setenv("https_proxy", "http://proxy.example:3128")
	nodetest.Expect(t, s, Proxy, warn, "this shell")
	t.Setenv("NO_PROXY", ".example")
	nodetest.Expect(t, s, Proxy, pass, "")
}

func TestVersionSkewFollowsThePolicy(t *testing.T) {
	for minors, want := range map[[2]uint]health.Status{{34, 34}: pass, {31, 34}: pass, {30, 34}: fail, {35, 34}: fail, {24, 27}: fail, {25, 28}: pass} {
		if got := judgeSkew(kubelet.Version{Minor: minors[0]}, kubelet.Version{Minor: minors[1]}); got.Status != want {
			t.Errorf("%s is %s", got.Message, got.Status)
		}
	}
}

func FuzzProxyCredentialsAreNeverShown(f *testing.F) {
	f.Add("p/a@ss:")
	f.Fuzz(func(t *testing.T, password string) {
		got := apiserver.ProxyFor(&url.URL{Scheme: "https", Host: "api.example"}, []string{"HTTPS_PROXY=http://u:" + password + "@proxy:1"})
		if got != "" && got != "http://proxy:1" {
			t.Errorf("shown as %q", got)
		}
	})
}
