package cri

import (
	"context"

	"nodevet/probes"
	"nodevet/probes/host"
	"nodevet/probes/internal/daemon"
)

const (
	reasonCrashed    probes.Reason = "RuntimeCrashed"
	reasonRestarting probes.Reason = "RuntimeRestarting"
)

// kubeletExits is what becomes of a kubelet that starts without a runtime.
var kubeletExits = probes.Effect{ID: probes.KubeletHealth, Reason: probes.ReasonKubeletRestarting}

func (c *Client) newWatcher() *daemon.Watcher {
	return daemon.NewWatcher(c.host, daemon.Daemon{
		Check: probes.RuntimeHealth, Crashed: reasonCrashed, Restarting: reasonRestarting,
		Find: func(ctx context.Context) *host.Process {
			conn, err := c.Connect(ctx) // It knows when connecting would start something.
			if err != nil {
				return nil
			}
			return daemon.Behind(ctx, c.host, conn.socket, programOf(conn.socket))
		},
		Identify: func(ctx context.Context) (string, daemon.Advice) {
			socket := c.socketPath(ctx)
			return programOf(socket), c.adviceFor(socket)
		},
	})
}

func (c *Client) adviceFor(socket string) daemon.Advice {
	return daemon.Advice{Service: c.serviceOf(socket), Own: c.profile.Advice}
}
