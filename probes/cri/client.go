// Package cri asks the container runtime, over its CRI socket, whether it works.
package cri

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/kubelet"
)

const (
	// maxList is the kubelet's own limit on one answer.
	maxList = 16 << 20
	// maxAnswer is for the other calls, whose real answers are a few KiB. Some are made every few seconds.
	maxAnswer = 1 << 20
)

// The reasons not to connect.
var (
	ErrNoSocket   = fmt.Errorf("no runtime socket: %w", fs.ErrNotExist)
	ErrDockerIdle = errors.New("it would pass any question on to Docker, which is idle, and so start it")
)

// Client holds one connection to the runtime open. It is safe for concurrent use.
type Client struct {
	host    *host.Host
	profile distro.Runtime
	kubelet *kubelet.Finder
	// endpoint is the one that the user gave, if any.
	endpoint string

	mu      sync.Mutex
	current *Connection
	// lastSocket outlives a runtime that removes its socket as it stops.
	lastSocket string
	images     imageDir
	closed     bool
}

// Connection is an open channel to the runtime.
type Connection struct {
	Runtime runtimeapi.RuntimeServiceClient
	Images  runtimeapi.ImageServiceClient

	Socket string
	grpc   *grpc.ClientConn
	// legacy marks a runtime that speaks only v1alpha2, whose messages are those of v1 under another name.
	legacy atomic.Bool
}

// NewClient returns a client for the given endpoint or, when that is empty, for the one that the kubelet uses.
func NewClient(h *host.Host, profile distro.Runtime, finder *kubelet.Finder, endpoint string) (*Client, error) {
	if strings.Contains(host.SocketPath(endpoint), "://") {
		return nil, fmt.Errorf("the CRI endpoint %q is neither a unix:// socket nor an npipe:// pipe", endpoint)
	}
	return &Client{host: h, profile: profile, kubelet: finder, endpoint: endpoint}, nil
}

// Connect returns the open connection, or dials a new one. gRPC's own reconnection would hide why a dial fails,
// and back off for minutes.
func (c *Client) Connect(ctx context.Context) (*Connection, error) {
	socket := c.Socket(ctx)
	if ProgramOf(socket) == "cri-dockerd" && c.kubelet.Last().Process == nil && c.host.Idle(dockerSocket) {
		return nil, ErrDockerIdle
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if conn := c.current; conn != nil {
		if conn.Socket == socket && conn.usable() {
			return conn, nil
		}
		_ = conn.grpc.Close()
		c.current = nil
	}
	if c.closed {
		return nil, net.ErrClosed
	}
	if socket == "" {
		return nil, ErrNoSocket
	}
	h := c.host
	if c.endpoint != "" {
		h = h.Named(socket)
	}
	conn, err := dial(ctx, h, socket)
	c.current = conn
	return conn, err
}

// Close ends the connection for good.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil {
		_ = c.current.grpc.Close()
	}
	c.current, c.closed = nil, true
}

func dial(ctx context.Context, h *host.Host, socket string) (*Connection, error) {
	trial, err := h.Dial(ctx, socket)
	if err != nil {
		return nil, err
	}
	_ = trial.Close()
	conn := &Connection{Socket: socket}
	conn.grpc, err = grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return h.Dial(ctx, socket) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxAnswer)), grpc.WithMaxHeaderListSize(maxAnswer),
		grpc.WithUnaryInterceptor(conn.negotiate),
		grpc.WithIdleTimeout(0),
		// A fixed window spares the pings by which gRPC would measure the link after each call.
		grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<20),
	)
	if err != nil {
		return nil, err
	}
	conn.grpc.Connect()
	conn.grpc.WaitForStateChange(ctx, connectivity.Idle)
	conn.Runtime, conn.Images = runtimeapi.NewRuntimeServiceClient(conn.grpc), runtimeapi.NewImageServiceClient(conn.grpc)
	return conn, nil
}

// Legacy reports whether the runtime speaks only v1alpha2.
func (c *Connection) Legacy() bool { return c.legacy.Load() }

func (c *Connection) usable() bool {
	state := c.grpc.GetState()
	return state == connectivity.Ready || state == connectivity.Connecting
}

// negotiate falls back to v1alpha2, the only version in dockershim, containerd before 1.6 and CRI-O before 1.20.
func (c *Connection) negotiate(ctx context.Context, method string, request, reply any,
	conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	if strings.Contains(method, "/List") {
		options = append(options, grpc.MaxCallRecvMsgSize(maxList))
	}
	if !c.legacy.Load() {
		err := invoke(ctx, method, request, reply, conn, options...)
		if status.Code(err) != codes.Unimplemented || !strings.Contains(err.Error(), "unknown service") {
			return err
		}
	}
	err := invoke(ctx, strings.Replace(method, ".v1.", ".v1alpha2.", 1), request, reply, conn, options...)
	if err == nil {
		c.legacy.Store(true)
	}
	return err
}

// AwaitClose blocks until the runtime closes the connection, which the kernel does for it when it dies.
func (c *Client) AwaitClose(ctx context.Context) error {
	c.mu.Lock()
	conn := c.current
	c.mu.Unlock()
	if conn == nil || conn.grpc.GetState() != connectivity.Ready {
		return errors.New("no connection to watch")
	}
	conn.grpc.WaitForStateChange(ctx, connectivity.Ready)
	return ctx.Err()
}
