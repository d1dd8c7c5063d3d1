package docker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/docker/docker/api/types"

	"nodevet/probes/words"
)

// Edition is which product a Docker engine is.
type Edition string

// The editions. Moby stands for distribution and unbranded builds.
const (
	Community  Edition = "community"
	Enterprise Edition = "enterprise"
	Mirantis   Edition = "mirantis"
	Desktop    Edition = "desktop"
	Moby       Edition = "moby"
	Podman     Edition = "podman"
)

// Editions lists every edition.
func Editions() []Edition { return []Edition{Community, Enterprise, Mirantis, Desktop, Moby, Podman} }

// ParseEditions reads a policy: the editions that are accepted.
func ParseEditions(names []string) ([]Edition, error) {
	var editions []Edition
	for _, name := range names {
		edition := Edition(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(Editions(), edition) {
			return nil, words.Unknown("Docker edition", name, Editions())
		}
		editions = append(editions, edition)
	}
	return editions, nil
}

// recognise goes by the platform name first, then by what older engines have instead.
func recognise(version types.Version, operatingSystem, licence string) Edition {
	platform := version.Platform.Name
	switch {
	case slices.ContainsFunc(version.Components, func(c types.ComponentVersion) bool { return strings.Contains(c.Name, "Podman") }):
		return Podman
	case strings.Contains(platform, "Mirantis"):
		return Mirantis
	// Desktop before 4.6 called its engine Community, and named itself only as the operating system.
	case strings.Contains(platform, "Docker Desktop"),
		slices.Contains([]string{"Docker Desktop", "Docker for Mac", "Docker for Windows"}, operatingSystem):
		return Desktop
	case strings.Contains(platform, "Enterprise"), strings.Contains(version.Version, "-ee"):
		return Enterprise
	case strings.Contains(platform, "Community"), strings.Contains(version.Version, "-ce"), licence == "Community Engine":
		return Community
	default:
		return Moby
	}
}

// Title names the product and its version.
func (e Engine) Title() string {
	if e.Edition == Podman {
		return "Podman " + e.Version
	}
	return cmp.Or(e.Platform, "Docker") + " " + e.Version
}
