package kubelet

import (
	"path"
	"strings"
)

// PodCgroups lists where the cgroup that holds all pods may be, likeliest first.
// Both drivers' names are given, since from 1.31 the runtime's driver overrides the configured one.
func (s Settings) PodCgroups() []string {
	plain := path.Join("/", s.CgroupRoot, "kubepods")
	// systemd spells /a/b as /a.slice/a-b.slice.
	var sliced, prefix string
	for part := range strings.SplitSeq(plain[1:], "/") {
		prefix += strings.ReplaceAll(part, "-", "_")
		sliced += "/" + prefix + ".slice"
		prefix += "-"
	}
	if s.CgroupDriver == "systemd" {
		return []string{sliced, plain}
	}
	return []string{plain, sliced}
}
