package system

import (
	"testing"

	"nodevet/probes/health"
)

func TestEachCgroupFaultIsTheCauseOfItsOwnErrorsOnly(t *testing.T) {
	env := hostCase{}.env(t)
	var causes []health.Result
	for _, check := range []health.Check{CgroupControllers(env), CgroupDriver(env)} {
		causes = append(causes, check.Problems.Classify(health.Result{ID: check.ID, Status: fail, Reason: check.Problems[0].Reason}))
	}
	for said, want := range map[string]health.ID{
		`misconfiguration: kubelet cgroup driver: "systemd" is different from docker cgroup driver: "cgroupfs"`: "cgroup.driver",
		`expected cgroupsPath to be of format "slice:prefix:name" for systemd cgroups`:                          "cgroup.driver",
		"cri-o configured with systemd cgroup manager, but did not receive slice as parent: /kubepods":          "cgroup.driver",
		"system validation failed - Following Cgroup subsystem not mounted: [memory]":                           "cgroup.controllers",
		"failed to initialize top level QOS containers: root container [kubepods] doesn't exist":                "cgroup.controllers",
		`cgroup ["kubepods"] has some missing controllers: cpuset`:                                              "cgroup.controllers",
		"failed to find cpuset cgroup (v2)":                                                                     "cgroup.controllers",
		`failed to find plugin "calico" in path [/opt/cni/bin]`:                                                 "",
	} {
		effect := health.Result{ID: health.PodsStart, Status: fail}.Quoting(health.Quote{Speaker: health.OwnError, Text: said})
		if got := health.Diagnose(append([]health.Result{effect}, causes...))[0].CausedBy; got != want {
			t.Errorf("%s is put down to %q", said, got)
		}
	}
}
