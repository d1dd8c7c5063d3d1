package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const reasonEditionInDoubt health.Reason = "DockerEditionInDoubt"

// forProfile adds to the policy's verdict what the distribution's installer would make of the engine.
func forProfile(verdict health.Result, engine docker.Engine, accepted []docker.Edition, profile distro.Docker) health.Result {
	edition := string(engine.Edition)
	ownPolicy := len(accepted) > 0 && slices.EqualFunc(accepted, profile.Editions, func(a docker.Edition, b string) bool { return string(a) == b })
	switch {
	case len(accepted) == 0 && len(profile.SafeEditions) > 0 && !slices.Contains(profile.SafeEditions, edition):
		verdict = health.Warned(reasonEditionInDoubt, "%s is the %s edition, which some installers refuse", engine.Title(), edition)
	case !ownPolicy || profile.EditionRemedy == "":
		return verdict
	case verdict.Status == health.Pass && profile.NeedsPlatformName && engine.Platform == "":
		verdict = health.Failed(reasonWrongEdition, "%s is the %s edition, but too old to say so in its platform name, which the installer goes by",
			engine.Title(), edition)
	case verdict.Status == health.Pass:
		return verdict
	}
	return verdict.WithRemedy("%s", profile.EditionRemedy)
}

// Edition holds the engine to a policy. An empty policy accepts any edition.
func Edition(c *node.Env) health.Check {
	accepted := c.Editions
	return health.Check{
		ID: health.DockerEdition, Area: health.Precondition, Pace: health.Steady,
		Reads: "the Docker socket: the engine's platform name, version and licence",
		Why:   "Some installers refuse an edition halfway through a join, as Rancher does with `Only support with Docker EE`.",
		Run: func(ctx context.Context) health.Result {
			engine, err := c.Docker.Engine(ctx)
			switch {
			case errors.Is(err, docker.ErrNoDocker):
				return health.Skipped("this host has no Docker")
			case errors.Is(err, fs.ErrPermission), health.Starved(err):
				return health.Unreadable("the Docker socket", err)
			case errors.Is(err, host.ErrIdle) && len(accepted) == 0:
				return health.Skipped("the engine is idle, and any edition is accepted")
			case errors.Is(err, host.ErrIdle):
				return health.Undecided(reasonNoEngine, "the edition cannot be read without starting the engine, which is idle").
					WithRemedy("if this host is meant to run Docker, run `systemctl start %s`", service)
			case err != nil && len(accepted) == 0:
				return health.Skipped("the engine does not answer, and any edition is accepted")
			case err != nil:
				return health.Undecided(reasonNoEngine, "the edition cannot be read")
			}
			return forProfile(judgeEdition(engine, accepted), engine, accepted, c.Profile.Docker).WithFacts(factsOf(engine))
		},
	}
}

func judgeEdition(engine docker.Engine, accepted []docker.Edition) health.Result {
	found := fmt.Sprintf("%s is the %s edition", engine.Title(), engine.Edition)
	switch {
	case len(accepted) == 0:
		return health.Passed("%s; any edition is accepted", found)
	case slices.Contains(accepted, engine.Edition):
		return health.Passed("%s, which is accepted", found)
	}
	remedy := "install an accepted edition, or change --docker-editions"
	if slices.Contains(accepted, docker.Enterprise) {
		remedy += "; Docker Enterprise is now sold as Mirantis Container Runtime"
	}
	return health.Failed(reasonWrongEdition, "%s, and the policy accepts only %s", found, words.List(accepted)).WithRemedy("%s", remedy)
}
