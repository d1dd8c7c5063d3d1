package kube

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
)

// failover sends a pod's requests to the address that the node's kubelet uses, and to the Service when that fails.
// A Service needs kube-proxy, and a Windows host may reach none. Either address must prove itself with the cluster's CA.
type failover struct {
	next          http.RoundTripper
	kubeletServer func(context.Context) (*url.URL, bool)

	// direct is the kubelet's address as last read, which outlasts a kubeconfig that has gone.
	direct atomic.Pointer[string]
	// onService is set while the Service is tried first, because the kubelet's address failed last.
	onService atomic.Bool
}

func (f *failover) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, service := request.Context(), request.URL.Host
	if f.direct.Load() == nil {
		f.readDirect(ctx)
	}
	first, second := *cmp.Or(f.direct.Load(), &service), service
	if first == second {
		return f.next.RoundTrip(request)
	}
	onService := f.onService.Load()
	if onService {
		first, second = second, first
	}
	response, firstErr := f.send(request, first)
	// What stands in front of the API server may take only a kubelet's certificate, and no token.
	if firstErr == nil && response.StatusCode != http.StatusUnauthorized {
		return response, nil
	}
	f.onService.Store(!onService)
	f.readDirect(ctx)
	if ctx.Err() != nil {
		return response, firstErr
	}
	other, err := f.send(request, second)
	switch {
	case err != nil && firstErr != nil:
		f.onService.Store(false)
		return nil, fmt.Errorf("at %s: %w; and at %s: %w", first, firstErr, second, err)
	case err != nil:
		return response, nil
	case firstErr == nil:
		_ = response.Body.Close()
	}
	return other, nil
}

func (f *failover) readDirect(ctx context.Context) {
	// The token must not travel in the clear, and a server with a path is a gateway with its own sign-in.
	if server, known := f.kubeletServer(ctx); known && server.Scheme == "https" && (server.Path == "" || server.Path == "/") {
		f.direct.Store(new(net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))))
	}
}

// send may repeat a request that arrived. Each of the agent's is safe to repeat.
func (f *failover) send(request *http.Request, address string) (response *http.Response, err error) {
	request = request.Clone(request.Context())
	request.URL.Host, request.Host = address, ""
	if request.GetBody != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return f.next.RoundTrip(request)
}
