package usage

import (
	"nodevet/probes/health"
	"nodevet/probes/host"
)

func searches() map[health.ID]search {
	disk := search{resource: "disk", unit: health.Bytes, run: scanRuntimeDisk}
	return map[health.ID]search{
		health.MemoryAvailable:  {resource: "memory", unit: health.Bytes, run: scanMemory},
		health.NodeFSAvailable:  disk,
		health.ImageFSAvailable: disk,
		health.PIDAvailable:     {unit: health.Tasks, run: scanLoads(func(p host.ProcessLoad) int64 { return 1 + p.Threads })},
		health.HandlesAvailable: {unit: health.Handles, run: scanLoads(func(p host.ProcessLoad) int64 { return p.Handles })},
	}
}

// scanMemory counts what the kubelet's signal does: the commit charge from 1.31, and private working sets before.
func scanMemory(s *scan) {
	figure := func(p host.ProcessLoad) int64 { return p.PrivateWorkingSet }
	if s.settings.Version.AtLeast(31) {
		figure = func(p host.ProcessLoad) int64 { return p.Committed }
	}
	scanLoads(figure)(s)
}

// scanLoads returns a search that credits each program with one figure of its processes.
func scanLoads(figure func(host.ProcessLoad) int64) func(*scan) {
	return func(s *scan) {
		loads, err := s.Host.ProcessLoads()
		if err != nil {
			s.gap = "the process table cannot be read"
		}
		for _, process := range loads {
			s.add(owner{health.ConsumerProcess, process.Name}, figure(process))
		}
	}
}
