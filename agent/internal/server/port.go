package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// The port is also the lock between two agents on one node, such as a host service and a DaemonSet's pod.
var (
	// ErrHeldByPublisher means that another agent has the port, and writes to the Node.
	ErrHeldByPublisher = errors.New("another nodevet agent has the port and publishes")
	// ErrHeldByAgent means that another agent has the port, and has no cluster.
	ErrHeldByAgent = errors.New("another nodevet agent has the port")
)

// Listen takes the port, or says who has it.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err == nil {
		return listener, nil
	}
	switch holderRole(ctx, address) {
	case rolePublisher:
		return nil, ErrHeldByPublisher
	case roleStandalone:
		return nil, ErrHeldByAgent
	default:
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
}

// holderRole asks on loopback only, so that a mistyped address is never contacted.
func holderRole(ctx context.Context, address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return ""
	}
	if ip := net.ParseIP(host); ip == nil || !ip.IsLoopback() {
		host = "127.0.0.1"
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "http://"+net.JoinHostPort(host, port)+"/healthz", http.NoBody)
	if err != nil {
		return ""
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	return response.Header.Get(roleHeader)
}
