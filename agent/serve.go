package agent

import (
	"context"
	"errors"
	"time"

	"nodevet/agent/metrics"
	"nodevet/agent/publish"
	"nodevet/agent/server"
	"nodevet/probes/health"
	"nodevet/probes/wait"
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
		if !wait.Sleep(ctx, retryPortEvery) {
			return nil
		}
	}
}

func (a *agent) routes() server.Routes {
	return server.Routes{
		Metrics:      metrics.Handler(a.Version, a.scrape),
		Status:       a.report,
		Alive:        a.alive,
		Ready:        func() bool { return a.loop.snapshot().Complete },
		ExposeStatus: a.config.ExposeStatus,
		Publishes:    a.link != nil,
	}
}

func (a *agent) report() health.Report {
	s := a.loop.snapshot()
	results, _ := s.Latest()
	report := a.checks().Header.WithChecks(results)
	report.Occurrences, report.Incidents = s.Findings.Occurrences, s.Findings.Incidents
	report.Silences, report.SilenceError = s.Findings.Silences, s.Findings.SilenceError
	return report
}

func (a *agent) scrape() metrics.Scrape {
	var publishing *publish.Stats
	if a.link != nil {
		publishing = new(a.link.Stats())
	}
	return metrics.ScrapeOf(a.loop.snapshot(), a.checks().Header.Profile, publishing)
}
