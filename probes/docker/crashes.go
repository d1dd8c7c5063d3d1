package docker

import (
	"context"
	"strings"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/internal/daemon"
)

func (c *Client) newWatcher() *daemon.Watcher {
	return daemon.NewWatcher(c.host, daemon.Daemon{
		Check: probes.DockerEngine, Crashed: "DockerCrashed", Restarting: "DockerRestarting",
		Find: func(ctx context.Context) *host.Process {
			socket := c.endpoint()
			if socket == "" || strings.HasPrefix(socket, "tcp://") { // An engine behind a port may be on another host.
				return nil
			}
			return daemon.Behind(ctx, c.host, socket, "dockerd")
		},
		Identify: func(context.Context) (string, daemon.Advice) {
			return "the Docker engine", daemon.Advice{Service: service}
		},
	})
}
