package docker

import (
	"strings"
	"testing"

	"nodevet/probes/distro"
	"nodevet/probes/docker"
	"nodevet/probes/health"
	"nodevet/probes/host"
)

func TestWindowsRancherJudgesTheEditionAsItsScriptDoes(t *testing.T) {
	rancher, _, err := distro.Choose("rancher-windows", new(host.Host))
	if err != nil {
		t.Fatal(err)
	}
	doubtful := distro.Docker{SafeEditions: rancher.Docker.Editions, EditionRemedy: "give --profile"}
	policy := []docker.Edition{docker.Enterprise, docker.Mirantis}
	community := docker.Engine{Edition: docker.Community, Platform: "Docker Engine - Community", Version: "19.03.2"}
	enterprise := docker.Engine{Edition: docker.Enterprise, Platform: "Docker Engine - Enterprise", Version: "19.03.5"}
	for name, c := range map[string]struct {
		engine   docker.Engine
		profile  distro.Docker
		accepted []docker.Edition
		status   health.Status
		remedy   string
	}{
		"the founding host":        {community, rancher.Docker, policy, health.Fail, "Only support with Docker EE"},
		"Enterprise":               {enterprise, rancher.Docker, policy, health.Pass, ""},
		"Mirantis":                 {docker.Engine{Edition: docker.Mirantis, Platform: "Mirantis Container Runtime"}, rancher.Docker, policy, health.Pass, ""},
		"Enterprise with no name":  {docker.Engine{Edition: docker.Enterprise, Version: "17.06.2-ee-13"}, rancher.Docker, policy, health.Fail, "Mirantis"},
		"the user's policy allows": {community, rancher.Docker, []docker.Edition{docker.Community}, health.Pass, ""},
		"the user's policy denies": {enterprise, rancher.Docker, []docker.Edition{docker.Community}, health.Fail, "--docker-editions"},
		"Community, in doubt":      {community, doubtful, nil, health.Warn, "give --profile"},
		"Enterprise, in doubt":     {enterprise, doubtful, nil, health.Pass, ""},
	} {
		got := forProfile(judgeEdition(c.engine, c.accepted), c.engine, c.accepted, c.profile)
		if got.Status != c.status || !strings.Contains(got.Remedy, c.remedy) || c.remedy == "" && got.Remedy != "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
