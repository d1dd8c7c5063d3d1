package docker

import (
	"slices"

	"nodevet/probes"
	"nodevet/probes/distro"
)

const reasonEditionInDoubt probes.Reason = "DockerEditionInDoubt"

// forProfile adds to the policy's verdict what the distribution's installer would make of the engine.
func forProfile(verdict probes.Result, engine Engine, accepted []Edition, profile distro.Docker) probes.Result {
	edition := string(engine.Edition)
	ownPolicy := len(accepted) > 0 && slices.EqualFunc(accepted, profile.Editions, func(a Edition, b string) bool { return string(a) == b })
	switch {
	case len(accepted) == 0 && len(profile.SafeEditions) > 0 && !slices.Contains(profile.SafeEditions, edition):
		verdict = probes.Warned(reasonEditionInDoubt, "%s is the %s edition, which some installers refuse", engine.title(), edition)
	case !ownPolicy || profile.EditionRemedy == "":
		return verdict
	case verdict.Status == probes.Pass && profile.NeedsPlatformName && engine.Platform == "":
		verdict = probes.Failed(reasonWrongEdition, "%s is the %s edition, but too old to say so in its platform name, which the installer goes by",
			engine.title(), edition)
	case verdict.Status == probes.Pass:
		return verdict
	}
	return verdict.WithRemedy("%s", profile.EditionRemedy)
}
