package agent

import (
	"context"
	"errors"
	"time"

	"nodevet/agent/internal/metrics"
	"nodevet/agent/internal/server"
)

const retryPortEvery = 2 * time.Second

// serve takes the port, once no other agent has it, and serves until ctx ends. It calls mayPublish as soon as it is
// clear that no other agent on this node publishes.
func (a *agent) serve(ctx context.Context, mayPublish func()) error {
	for waiting := false; ; waiting = true {
		listener, err := server.Listen(ctx, a.config.Listen)
		switch {
		case err == nil:
			a.Log.Info("serving", "metrics", "http://"+listener.Addr().String()+"/metrics", "version", a.Version)
			mayPublish()
			return server.Serve(ctx, listener, a.routes(), a.Log)
		case errors.Is(err, server.ErrHeldByAgent):
			mayPublish()
		case errors.Is(err, server.ErrHeldByPublisher), waiting: // The holder may just be stopping.
		default:
			return err
		}
		if !waiting {
			a.Log.Warn("standing by until the port is free", "listen", a.config.Listen, "because", err)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(retryPortEvery):
		}
	}
}

func (a *agent) routes() server.Routes {
	return server.Routes{
		Metrics:      metrics.Handler(a.Version, a.state.snapshot),
		Status:       a.state.report,
		Alive:        a.alive,
		Ready:        a.state.ready,
		ExposeStatus: a.config.ExposeStatus,
		Publishes:    a.state.publisher != nil,
	}
}
