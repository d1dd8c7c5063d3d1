package cri

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"nodevet/probes/host"
)

const (
	// defaultSocket is what a Linux kubelet uses when nothing names an endpoint.
	defaultSocket = "/run/containerd/containerd.sock"
	dockerSocket  = "/var/run/docker.sock"
)

// Socket returns the path of the runtime's socket, or "" when nothing names one and none is in the usual places.
func (c *Client) Socket(ctx context.Context) string {
	if c.Absent() {
		return ""
	}
	state := c.kubelet.Look(ctx)
	if endpoint := cmp.Or(c.endpoint, state.Settings.CRIEndpoint); endpoint != "" {
		return host.SocketPath(endpoint)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		c.lastSocket = c.chooseSocket(ctx, state.Process != nil && state.Process.Name == "kubelet" && state.SettingsErr == nil)
	}
	return c.lastSocket
}

// Absent reports whether this host has a role that runs no pods.
func (c *Client) Absent() bool { return c.profile.Absence != "" && c.endpoint == "" }

// chooseSocket picks among the usual places, where a runtime that was removed or has crashed leaves its socket behind.
// byDefault marks a running kubelet that names no endpoint.
func (c *Client) chooseSocket(ctx context.Context, byDefault bool) string {
	present := c.presentSockets()
	// A distribution's own runtime comes with flags that nodevet may not see.
	byDefault = byDefault && !c.profile.Bundled && slices.Contains(c.profile.Sockets, defaultSocket)
	if len(present) == 1 && !byDefault && c.lastSocket == "" {
		return present[0]
	}
	live, idle := c.sortSockets(ctx, present)
	switch shim := slices.IndexFunc(live, func(socket string) bool { return ProgramOf(socket) == "dockershim" }); {
	case shim >= 0: // The kubelet itself serves that.
		return live[shim]
	case byDefault && (slices.Contains(present, defaultSocket) || len(live) == 0 && len(present) > 0):
		return defaultSocket
	case len(live) > 0:
		return live[0]
	case c.lastSocket != "":
		return c.lastSocket
	case len(idle) > 0:
		return idle[0]
	case slices.Contains(present, defaultSocket) && !c.profile.Bundled:
		return defaultSocket
	default:
		return cmp.Or(present...)
	}
}

func (c *Client) presentSockets() []string {
	return slices.DeleteFunc(slices.Clone(c.profile.Sockets), func(socket string) bool { return c.host.FirstPresent(socket) == "" })
}

// sortSockets leaves out the dead sockets. One that nodevet may not open can be live.
func (c *Client) sortSockets(ctx context.Context, sockets []string) (live, idle []string) {
	var closed []string
	for _, socket := range sockets {
		switch conn, err := c.host.Dial(ctx, socket); {
		case err == nil:
			_ = conn.Close()
			live = append(live, socket)
		case errors.Is(err, syscall.EAGAIN): // A full backlog is a hung runtime's.
			live = append(live, socket)
		case errors.Is(err, host.ErrIdle):
			idle = append(idle, socket)
		case errors.Is(err, fs.ErrPermission):
			closed = append(closed, socket)
		}
	}
	if len(live) == 0 && len(closed) > 0 {
		return closed[:1], idle
	}
	return live, idle
}

// Listening returns the usual sockets that would accept a connection, idle ones too. It is empty if the user named one.
func (c *Client) Listening(ctx context.Context) []string {
	if c.endpoint != "" {
		return nil
	}
	live, idle := c.sortSockets(ctx, c.presentSockets())
	return append(live, idle...)
}
