package cgrouppath

import (
	"strings"
	"testing"
)

const (
	webUID    = "0b1c2d3e-0000-4000-8000-00000000000a"
	webID     = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	webCgroup = "/kubepods/burstable/pod" + webUID + "/" + webID
)

func placements() map[string]Placement {
	const staticUID = "0123456789abcdef0123456789abcdef"
	web, slice := Placement{PodUID: webUID, ContainerID: webID}, "kubepods-burstable-pod"+strings.ReplaceAll(webUID, "-", "_")+".slice"
	return map[string]Placement{
		"12:rdma:/\n11:pids:" + webCgroup + "\n":                                                web,
		"0::/kubepods.slice/" + slice + "/cri-containerd-" + webID + ".scope\n":                 web,
		"0::/../../" + slice + "/crio-" + webID + ".scope/container\n":                          web,
		"0::/kubepods/pod" + staticUID + "\n":                                                   {PodUID: staticUID},
		"0::/user.slice/user-0.slice/user@0.service/app.slice/podman.service\n":                 {Unit: "user@0.service"},
		"1:name=systemd:/system.slice/containerd.service/" + slice + ":cri-containerd:" + webID: {webUID, webID, "containerd.service"},
		"0::/\n": {},
	}
}

func TestCgroupPathsAreReadAsEachRuntimeWritesThem(t *testing.T) {
	for cgroups, want := range placements() {
		if got := Parse(cgroups); got != want {
			t.Errorf("%q: got %+v, want %+v", cgroups, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for cgroups := range placements() {
		f.Add(cgroups)
	}
	f.Fuzz(func(t *testing.T, cgroups string) {
		p := Parse(cgroups)
		if !isHex(p.PodUID) || !isHex(p.ContainerID) || strings.Contains(p.Unit, "/") || p.ContainerID != "" && p.PodUID == "" {
			t.Errorf("got %+v", p)
		}
	})
}
