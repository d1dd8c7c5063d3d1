// Package cgrouppath tells from a cgroup's path whose processes are in it.
package cgrouppath

import "strings"

// Placement is what a cgroup's path says of the processes in it. What it does not say is empty.
type Placement struct{ PodUID, ContainerID, Unit string }

// Parse reads a cgroup's path, or all of /proc/PID/cgroup, as either driver spells it on either version:
//
//	/kubepods/burstable/podUID/ID
//	/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_I_D.slice/cri-containerd-ID.scope
func Parse(cgroups string) (p Placement) {
	const containerIDLength, uidLength, staticUIDLength = 64, 36, 32
	for element := range strings.FieldsFuncSeq(cgroups, func(r rune) bool { return r == '/' || r == '\n' || r == ':' }) {
		stem, _, _ := strings.Cut(element, ".")
		if p.PodUID != "" {
			if id := stem[strings.LastIndexByte(stem, '-')+1:]; len(id) == containerIDLength && isHex(id) {
				p.ContainerID = id
				break
			}
		} else if at := strings.LastIndex(stem, "pod"); at >= 0 {
			if uid := strings.ReplaceAll(stem[at+len("pod"):], "_", "-"); (len(uid) == uidLength || len(uid) == staticUIDLength) && isHex(uid) {
				p.PodUID = uid
			}
		}
		if p.Unit == "" && IsUnit(element) {
			p.Unit = element
		}
	}
	return p
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef-") == "" }

// IsUnit reports whether a cgroup is named like a systemd unit that holds processes.
func IsUnit(name string) bool {
	return strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".scope") || strings.HasSuffix(name, ".mount")
}
