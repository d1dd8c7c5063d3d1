// Package docker checks that a Docker engine answers, and which edition it is.
package docker

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"nodevet/probes/bounded"
	"nodevet/probes/checks/daemon"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	reasonDown         health.Reason = "DockerDown"
	reasonHung         health.Reason = "DockerHung"
	reasonWrongEdition health.Reason = "DockerEditionNotAccepted"
	reasonNoEngine     health.Reason = "DockerUnavailable"

	service = "docker"
)

// Engine checks that the engine answers. Where pods run without it, a dead one that nobody named is only a warning.
func Engine(env *node.Env) health.Check {
	c := engineCheck{Env: env}
	c.watcher = daemon.NewWatcher(env, daemon.Daemon{
		Check: health.DockerEngine, Log: env.Logs.Docker, Find: c.findProcess,
		Crashed: "DockerCrashed", Restarting: "DockerRestarting", Down: reasonDown, Hung: reasonHung, Starved: health.ReasonDockerStarved,
		Unused: c.unused,
		Identify: func(context.Context) (string, daemon.Advice) {
			return "the Docker engine", daemon.Advice{Service: service}
		},
	})
	problems := c.watcher.Problems()
	for i := range problems {
		problems[i].Causes = []health.Effect{{ID: health.DockerEdition, Reason: reasonNoEngine}}
	}
	return health.Check{
		ID: health.DockerEngine, Area: health.Runtime, Pace: health.Steady, Problems: problems,
		Timeout: health.UsualTimeout + daemon.ExplainTimeout,
		Reads:   "the Docker socket: the engine's version and info; on a failure, the end of its log",
		Why:     "Where pods run on Docker, a dead or hung engine makes the node not-ready.",
		Run:     func(ctx context.Context) health.Result { return c.watcher.Explain(ctx, c.judge(ctx)) },
		Source:  c.watcher.Source(),
	}
}

type engineCheck struct {
	*node.Env
	watcher *daemon.Watcher
}

func (c engineCheck) findProcess(ctx context.Context) *host.Process {
	socket := c.Docker.Endpoint()
	if socket == "" || strings.HasPrefix(socket, "tcp://") { // An engine behind a port may be on another host.
		return nil
	}
	return daemon.ProcessServing(ctx, c.Host, socket, "dockerd")
}

func (c engineCheck) unused(ctx context.Context) bool {
	return !c.Profile.Docker.Required && c.Runtime.IndependentOfDocker(ctx)
}

func (c engineCheck) judge(ctx context.Context) health.Result {
	var err error
	result := c.watcher.Ask(ctx, func() health.Result {
		var engine docker.Engine
		if engine, err = c.Docker.Engine(ctx); err != nil {
			return c.judgeError(err)
		}
		return health.Passed("%s answers at %s, on API %s", engine.Title(), engine.Endpoint, engine.APIVersion).WithFacts(factsOf(engine))
	})
	if result = c.watcher.Judge(ctx, result); result.Status == health.Pass {
		return result
	}
	unused := result.Status == health.Fail && c.unused(ctx)
	switch {
	case errors.Is(err, host.ErrIdle) && unused:
		return health.Skipped("the engine at %s is idle and pods do not run on it, so nodevet does not start it by connecting", c.Docker.Endpoint())
	case errors.Is(err, host.ErrIdle) && c.Stage == health.BeforeJoin:
		return health.Skipped("the engine at %s is idle, and connecting would start it; start it yourself to have it checked", c.Docker.Endpoint())
	case unused && c.DockerHost == "":
		return result.AsWarning().Noting("pods do not run on Docker here")
	}
	return result
}

func (c engineCheck) judgeError(err error) health.Result {
	switch {
	case errors.Is(err, docker.ErrNoDocker) && !c.Profile.Docker.Required:
		return health.Skipped("this host has no Docker")
	case errors.Is(err, docker.ErrNoDocker):
		return health.Failed(reasonDown, "this distribution needs Docker, and there is no engine at %s", strings.Join(c.Profile.Docker.Sockets, " or ")).
			WithRemedy("install Docker and start it")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, health.ErrHung), health.Starved(err):
		return health.Unreadable("the Docker socket", err)
	case errors.Is(err, bounded.ErrNoAnswer):
		return health.Failed(reasonHung, "the Docker engine at %s is hung: it gave no answer in %s", c.Docker.Endpoint(), words.Span(docker.Timeout))
	}
	if dialErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = dialErr.Err
	}
	return health.Failed(reasonDown, "the Docker engine at %s is down: %v", c.Docker.Endpoint(), err)
}

func factsOf(e docker.Engine) health.Facts {
	return health.Facts{Path: e.Endpoint, Name: e.Platform, Version: e.Version, Edition: string(e.Edition)}
}
