package usage

import (
	"context"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"nodevet/probes/cri"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/cgrouppath"
)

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
		return owner{health.ConsumerPod, name}
	}
	return owner{health.ConsumerPod, uid}
}

func (d *directory) ownerOfProcess(process host.Member) owner {
	if process.Kernel {
		return owner{kind: health.ConsumerKernel}
	}
	return d.ownerAt(cgrouppath.Parse(d.Host.CgroupsOf(process.PID)), process)
}

func (d *directory) ownerAt(place cgrouppath.Placement, process host.Member) owner {
	switch {
	case place.PodUID != "":
		return d.pod(place.PodUID)
	case place.Unit != "":
		return owner{health.ConsumerUnit, place.Unit}
	default:
		return owner{health.ConsumerProcess, process.Name}
	}
}
