//go:build e2e && linux

package rig

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"nodevet/deploy/e2e/internal/lab"
)

// Disruption is what a Proxy does to the way between an agent and the API server.
type Disruption int32

// The disruptions.
const (
	None Disruption = iota
	// Away closes every connection, old or new.
	Away
	// Partitioned swallows all bytes. The connections that it has touched never work again, and are never closed.
	Partitioned
	// Slow holds each new request for longer than the agent waits, and then passes it on all the same.
	Slow
	// Throttling answers 429.
	Throttling
)

const slowBy = 20 * time.Second

// Proxy stands in front of the real API server, with its certificate, and speaks HTTP/2 as it does.
type Proxy struct {
	// Kubeconfig is the text of one that leads through the proxy.
	Kubeconfig string
	// Requests counts those that have reached the proxy.
	Requests atomic.Int64

	disruption atomic.Int32
	links      sync.Map
}

// StartProxy starts a proxy that goes on to the API server as a user with the agent's permissions.
func (r *Rig) StartProxy(t testing.TB, user string) *Proxy {
	t.Helper()
	identity := r.AgentIdentity(t, user)
	certificate, err := tls.X509KeyPair(identity.Certificate, identity.Key)
	lab.Must(t, err)
	ca, err := os.ReadFile(r.PKI("ca.crt"))
	lab.Must(t, err)
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(ca)
	target, err := url.Parse(APIServer)
	lab.Must(t, err)
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport: &http.Transport{TLSClientConfig: config, DialContext: r.Dial}, FlushInterval: -1, ErrorLog: quiet,
	}

	listener := r.Listen(t, target.Host+":0")
	p := &Proxy{Kubeconfig: r.KubeconfigFor("https://"+listener.Addr().String(), "{}")}
	server := &http.Server{Handler: p.handler(forward), ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	go func() { _ = server.ServeTLS(linkListener{listener, p}, r.PKI("api.crt"), r.PKI("api.key")) }()
	t.Cleanup(func() { _ = server.Close() })
	return p
}

// Set changes the disruption.
func (p *Proxy) Set(disruption Disruption) {
	p.disruption.Store(int32(disruption))
	p.links.Range(func(key, _ any) bool {
		key.(*link).suffer(disruption)
		return true
	})
}

func (p *Proxy) handler(forward http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		p.Requests.Add(1)
		switch Disruption(p.disruption.Load()) {
		case Throttling:
			w.Header().Set("Retry-After", "3")
			http.Error(w, "Too many requests, please try again later.", http.StatusTooManyRequests)
		case Slow:
			forward.ServeHTTP(w, delayed(request))
		default:
			forward.ServeHTTP(w, request)
		}
	}
}

type linkListener struct {
	net.Listener
	proxy *Proxy
}

func (l linkListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	accepted := &link{Conn: conn}
	l.proxy.links.Store(accepted, nil)
	accepted.suffer(Disruption(l.proxy.disruption.Load()))
	return accepted, nil
}

// link is a connection that can be cut without either end being told.
type link struct {
	net.Conn
	cut atomic.Bool
}

func (l *link) suffer(disruption Disruption) {
	if disruption == Away {
		_ = l.Close()
	}
	if disruption == Partitioned {
		l.cut.Store(true)
	}
}

func (l *link) Read(buffer []byte) (int, error) {
	for {
		if n, err := l.Conn.Read(buffer); err != nil || !l.cut.Load() {
			return n, err
		}
	}
}

func (l *link) Write(data []byte) (int, error) {
	if l.cut.Load() {
		return len(data), nil
	}
	return l.Conn.Write(data)
}

// delayed returns the request late, and no longer tied to a client that has given up on it.
func delayed(request *http.Request) *http.Request {
	body, _ := io.ReadAll(request.Body)
	time.Sleep(slowBy)
	if request.Method != http.MethodGet {
		ctx, cancel := context.WithCancel(context.WithoutCancel(request.Context()))
		time.AfterFunc(slowBy, cancel)
		request = request.WithContext(ctx)
	}
	request.Body = io.NopCloser(bytes.NewReader(body))
	return request
}
