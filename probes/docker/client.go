// Package docker asks a Docker engine about itself.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"

	"nodevet/probes/bounded"
	"nodevet/probes/distro"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	// Timeout is how long an engine may take to answer.
	Timeout = 8 * time.Second
	// infoMaxAge spares the engine, which starts programs to answer /info.
	infoMaxAge = 5 * time.Minute
	// maxAnswer bounds what one conversation may send. A real one is a few KiB.
	maxAnswer = 1 << 20
)

// ErrNoDocker means that this host has no Docker engine.
var ErrNoDocker = errors.New("no Docker engine")

// Engine is what a Docker engine says of itself.
type Engine struct {
	Endpoint   string
	Edition    Edition
	Platform   string
	Version    string
	APIVersion string
	// OS is the kind of container that it runs: linux or windows.
	OS           string
	CPUs         int
	Memory       int64
	RootDir      string
	CgroupDriver string
	// HTTPProxy and HTTPSProxy have lost their credentials.
	HTTPProxy, HTTPSProxy, NoProxy string
}

// Client talks to the host's Docker engine. It is safe for concurrent use.
type Client struct {
	host    *host.Host
	profile distro.Docker
	// given is the endpoint that the user named, if any.
	given  string
	asking bounded.Single[Engine]

	mu sync.Mutex
	// lastSocket outlives an engine that removes its socket as it stops.
	lastSocket string

	// These belong to the call in flight.
	info        system.Info
	infoRead    time.Time
	infoVersion string
	// daemons ran when the info was read. A restart is how an engine's settings change.
	daemons []host.Process
}

// NewClient returns a client for the given endpoint or, when that is empty, for the socket in the usual place.
func NewClient(h *host.Host, profile distro.Docker, endpoint string) (*Client, error) {
	if scheme, _, found := strings.Cut(endpoint, "://"); found && !slices.Contains([]string{"unix", "npipe", "tcp"}, scheme) {
		return nil, fmt.Errorf("the Docker host must be a unix://, npipe:// or tcp:// address, not %s://", scheme)
	}
	// Docker's own client reads HOST:PORT as TCP.
	if _, _, err := net.SplitHostPort(endpoint); err == nil && !strings.ContainsAny(endpoint, `/\`) {
		endpoint = "tcp://" + endpoint
	}
	return &Client{host: h, profile: profile, given: endpoint}, nil
}

// Endpoint returns the engine's socket path or TCP address, or "" when the host has none.
func (c *Client) Endpoint() string {
	if c.given != "" {
		return host.SocketPath(c.given)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	socket := c.host.FirstPresent(c.profile.Sockets...)
	if c.host.Exists(socket) { // One that is only out of sight may never have been there.
		c.lastSocket = socket
	}
	return cmp.Or(socket, c.lastSocket)
}

// Engine asks the engine about itself.
func (c *Client) Engine(ctx context.Context) (Engine, error) {
	endpoint := c.Endpoint()
	if endpoint == "" {
		return Engine{}, ErrNoDocker
	}
	return c.asking.Do(ctx, func() (Engine, error) {
		// Other checks may have joined this call, so it outlives the one that began it.
		return bounded.AskTwice(context.WithoutCancel(ctx), Timeout, func(ctx context.Context) (Engine, error) {
			return c.ask(ctx, endpoint)
		})
	})
}

func (c *Client) ask(ctx context.Context, endpoint string) (Engine, error) {
	if port, local := localPort(endpoint); local && c.host.IdlePort(port) {
		return Engine{}, host.ErrIdle
	}
	var dialErr atomic.Pointer[error]
	api, err := c.newAPI(endpoint, &dialErr)
	if err != nil {
		return Engine{}, err
	}
	defer api.Close()
	version, err := api.ServerVersion(ctx)
	if err != nil {
		if cause := dialErr.Load(); cause != nil { // The library replaces this with advice of its own.
			return Engine{}, *cause
		}
		return Engine{}, err
	}
	if identity := version.Platform.Name + version.Version; identity != c.infoVersion || time.Since(c.infoRead) > infoMaxAge || slices.ContainsFunc(c.daemons, c.hasEnded) {
		c.infoRead = time.Time{}
		c.daemons, _ = c.host.BestEffort().FindProcesses("dockerd")
		if c.info, err = api.Info(ctx); err != nil {
			return Engine{}, err
		}
		c.infoRead, c.infoVersion = time.Now(), identity
	}
	return Engine{
		Endpoint: endpoint, Edition: recognise(version, c.info.OperatingSystem, c.info.ProductLicense),
		Platform: version.Platform.Name, Version: version.Version, APIVersion: api.ClientVersion(),
		OS: cmp.Or(c.info.OSType, version.Os), CPUs: c.info.NCPU, Memory: c.info.MemTotal,
		RootDir: c.info.DockerRootDir, CgroupDriver: c.info.CgroupDriver,
		HTTPProxy: words.WithoutCredentials(c.info.HTTPProxy), HTTPSProxy: words.WithoutCredentials(c.info.HTTPSProxy), NoProxy: c.info.NoProxy,
	}, nil
}

func (c *Client) hasEnded(daemon host.Process) bool {
	now, _ := c.host.BestEffort().Process(daemon.PID)
	return !daemon.Is(now)
}

// localPort returns the port of a TCP endpoint on loopback.
func localPort(endpoint string) (int, bool) {
	address, err := netip.ParseAddrPort(strings.Replace(strings.TrimPrefix(endpoint, "tcp://"), "localhost:", "127.0.0.1:", 1))
	return int(address.Port()), err == nil && (address.Addr().IsLoopback() || address.Addr().IsUnspecified())
}

func (c *Client) newAPI(endpoint string, dialErr *atomic.Pointer[error]) (*client.Client, error) {
	options := []client.Opt{client.WithAPIVersionNegotiation()}
	dial := (&net.Dialer{}).DialContext
	if strings.HasPrefix(endpoint, "tcp://") {
		options = append(options, client.WithTLSClientConfigFromEnv(), client.WithHost(endpoint))
	} else {
		h := c.host
		if c.given != "" {
			h = h.Named(endpoint)
		}
		dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return h.Dial(ctx, endpoint) }
		options = append(options, client.WithHost(client.DefaultDockerHost))
	}
	return client.NewClientWithOpts(append(options, client.WithDialContext(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			dialErr.Store(&err)
			return nil, err
		}
		return boundedConn{conn, io.LimitReader(conn, maxAnswer)}, nil
	}))...)
}

// boundedConn ends an answer that would not end by itself.
type boundedConn struct {
	net.Conn
	limited io.Reader
}

func (c boundedConn) Read(buffer []byte) (int, error) { return c.limited.Read(buffer) }
