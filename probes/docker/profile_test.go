package docker

import (
	"strings"
	"testing"

	"nodevet/probes"
	"nodevet/probes/distro"
	"nodevet/probes/host"
)

func TestWindowsRancherJudgesTheEditionAsItsScriptDoes(t *testing.T) {
	rancher, _, err := distro.Choose("rancher-windows", new(host.Host))
	if err != nil {
		t.Fatal(err)
	}
	doubtful := distro.Docker{SafeEditions: rancher.Docker.Editions, EditionRemedy: "give --profile"}
	policy := []Edition{Enterprise, Mirantis}
	community := Engine{Edition: Community, Platform: "Docker Engine - Community", Version: "19.03.2"}
	enterprise := Engine{Edition: Enterprise, Platform: "Docker Engine - Enterprise", Version: "19.03.5"}
	for name, c := range map[string]struct {
		engine   Engine
		profile  distro.Docker
		accepted []Edition
		status   probes.Status
		remedy   string
	}{
		"the founding host":        {community, rancher.Docker, policy, probes.Fail, "Only support with Docker EE"},
		"Enterprise":               {enterprise, rancher.Docker, policy, probes.Pass, ""},
		"Mirantis":                 {Engine{Edition: Mirantis, Platform: "Mirantis Container Runtime"}, rancher.Docker, policy, probes.Pass, ""},
		"Enterprise with no name":  {Engine{Edition: Enterprise, Version: "17.06.2-ee-13"}, rancher.Docker, policy, probes.Fail, "Mirantis"},
		"the user's policy allows": {community, rancher.Docker, []Edition{Community}, probes.Pass, ""},
		"the user's policy denies": {enterprise, rancher.Docker, []Edition{Community}, probes.Fail, "--docker-editions"},
		"Community, in doubt":      {community, doubtful, nil, probes.Warn, "give --profile"},
		"Enterprise, in doubt":     {enterprise, doubtful, nil, probes.Pass, ""},
	} {
		got := forProfile(judgeEdition(c.engine, c.accepted), c.engine, c.accepted, c.profile)
		if got.Status != c.status || !strings.Contains(got.Remedy, c.remedy) || c.remedy == "" && got.Remedy != "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
