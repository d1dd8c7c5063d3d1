package usage

import (
	"context"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes"
	"nodevet/probes/cri"
	"nodevet/probes/host"
)

// placement is what a cgroup's path says of the processes in it.
type placement struct{ podUID, containerID, unit string }

// parsePlacement reads a cgroup's path, or all of /proc/PID/cgroup, as either driver spells it on either version:
//
//	/kubepods/burstable/podUID/ID
//	/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-podU_I_D.slice/cri-containerd-ID.scope
func parsePlacement(cgroups string) (p placement) {
	const containerIDLength, uidLength, staticUIDLength = 64, 36, 32
	for element := range strings.FieldsFuncSeq(cgroups, func(r rune) bool { return r == '/' || r == '\n' || r == ':' }) {
		stem, _, _ := strings.Cut(element, ".")
		if p.podUID != "" {
			if id := stem[strings.LastIndexByte(stem, '-')+1:]; len(id) == containerIDLength && isHex(id) {
				p.containerID = id
				break
			}
		} else if at := strings.LastIndex(stem, "pod"); at >= 0 {
			if uid := strings.ReplaceAll(stem[at+len("pod"):], "_", "-"); (len(uid) == uidLength || len(uid) == staticUIDLength) && isHex(uid) {
				p.podUID = uid
			}
		}
		if p.unit == "" && isUnit(element) {
			p.unit = element
		}
	}
	return p
}

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef-") == "" }

func isUnit(name string) bool {
	return strings.HasSuffix(name, ".service") || strings.HasSuffix(name, ".scope") || strings.HasSuffix(name, ".mount")
}

// directory names the owners of cgroups and processes.
type directory struct {
	*scan
	// pods maps UIDs to namespace/name.
	pods         map[string]string
	askedRuntime bool
	// logDirs maps UIDs to the names of their directories of logs.
	logDirs map[string]string
}

// newDirectory reads the pods' names from those of their log directories, NAMESPACE_NAME_UID, which needs no daemon.
func newDirectory(s *scan) *directory {
	d := &directory{scan: s, pods: map[string]string{}, logDirs: map[string]string{}}
	walker, err := s.Host.NewWalker(s.settings.PodLogsDir, host.ByInodes, s.budget)
	if err != nil {
		return d
	}
	for _, dir := range walker.Subdirs(s.settings.PodLogsDir, maxOwners) {
		if fields := strings.Split(dir, "_"); len(fields) == 3 {
			d.pods[fields[2]], d.logDirs[fields[2]] = fields[0]+"/"+fields[1], dir
		}
	}
	return d
}

func (d *directory) pod(uid string) owner {
	if d.pods[uid] == "" && !d.askedRuntime {
		d.askedRuntime = true
		d.ask(func(ctx context.Context, conn *cri.Connection) {
			list, _ := conn.Runtime.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{})
			for _, sandbox := range list.GetItems() {
				pod := sandbox.GetMetadata()
				d.pods[pod.GetUid()] = pod.GetNamespace() + "/" + pod.GetName()
			}
		})
	}
	if name := d.pods[uid]; name != "" {
		return owner{probes.ConsumerPod, name}
	}
	return owner{probes.ConsumerPod, uid}
}

func (d *directory) ownerOfProcess(process host.Member) owner {
	if process.Kernel {
		return owner{kind: probes.ConsumerKernel}
	}
	return d.ownerAt(parsePlacement(d.Host.CgroupsOf(process.PID)), process)
}

func (d *directory) ownerAt(place placement, process host.Member) owner {
	switch {
	case place.podUID != "":
		return d.pod(place.podUID)
	case place.unit != "":
		return owner{probes.ConsumerUnit, place.unit}
	default:
		return owner{probes.ConsumerProcess, process.Name}
	}
}
