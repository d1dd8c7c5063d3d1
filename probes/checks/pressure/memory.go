package pressure

import (
	"context"
	"errors"
	"io/fs"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
	"nodevet/probes/words"
)

// hostMemory is total memory less the root cgroup's working set, which is not what `free` shows.
func (s gauges) hostMemory(_ context.Context, settings kubelet.Settings) (reading, *health.Result) {
	memory, err := s.Host.Memory()
	if err != nil {
		return unreadable("the size of memory", err)
	}
	root, err := s.Host.CgroupMemory("/")
	if err != nil {
		return unreadable("the root memory cgroup", err)
	}
	// Through 1.28.0 the kubelet counted all memory that is not free as used on cgroup v2.
	if version := settings.Version; root.Derived && (!version.AtLeast(28) || version == kubelet.Version{Minor: 28}) {
		root.Usage = memory.Total - memory.Free
	}
	available := memory.Total - root.WorkingSet()
	// Huge pages are in no cgroup's working set, and before 1.37 the kubelet counted them as available.
	if settings.Enabled("HugepageAwareEviction", 37) {
		available -= memory.HugePages
	}
	r := memoryReading("memory", available, memory.Total)
	r.elaborate = func(result health.Result) health.Result {
		return s.withSmallReserve(result, settings, memory.Total-available)
	}
	return r, nil
}

// withSmallReserve says so when pods hold most of the memory, and were given some that the rest of the host needs.
func (s gauges) withSmallReserve(result health.Result, settings kubelet.Settings, used int64) health.Result {
	for _, cgroup := range settings.PodCgroups() {
		pods, err := s.Host.CgroupMemory(cgroup)
		if err != nil {
			continue
		}
		if rest := used - pods.WorkingSet(); rest > settings.ReservedMemory && pods.WorkingSet() > rest && !settings.Assumed {
			reserved := "only " + words.Bytes(settings.ReservedMemory)
			if settings.ReservedMemory == 0 {
				reserved = "nothing"
			}
			return result.Noting("kubeReserved and systemReserved hold back %s for the host, which uses %s outside pods", reserved, words.Bytes(rest)).
				WithRemedy("%s; raise kubeReserved to cover the host's own use", result.Remedy)
		}
		break
	}
	return result
}

func (s gauges) podMemory(_ context.Context, settings kubelet.Settings) (reading, *health.Result) {
	const unlimited = 1 << 62
	for _, cgroup := range settings.PodCgroups() {
		pods, err := s.Host.CgroupMemory(cgroup)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return unreadable("the pods' memory cgroup", err)
		}
		if pods.Limit >= unlimited {
			memory, err := s.Host.Memory()
			if err != nil {
				return unreadable("the size of memory", err)
			}
			pods.Limit = memory.Total - settings.ReservedMemory
		}
		r := memoryReading("the pods' share of memory", pods.Limit-pods.WorkingSet(), pods.Limit)
		r.facts.Path = cgroup
		return r, nil
	}
	return reading{}, new(health.Skipped("the kubelet has not created a cgroup for pods"))
}

func memoryReading(subject string, available, capacity int64) reading {
	return reading{
		subject: subject, noun: "available", spell: words.Bytes, available: max(0, available), capacity: capacity,
		relief: "free at least %s of memory: move or stop what holds it, and give pods memory limits",
	}
}
