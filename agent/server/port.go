package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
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

func holderRole(ctx context.Context, address string) (role string) {
	_ = ask(ctx, http.MethodHead, address, "/healthz", func(response *http.Response) error {
		role = response.Header.Get(roleHeader)
		return nil
	})
	return role
}
