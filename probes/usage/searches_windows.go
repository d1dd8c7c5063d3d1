package usage

import (
	"nodevet/probes"
	"nodevet/probes/host"
)

func searches() map[probes.ID]search {
	disk := search{resource: "disk", unit: probes.Bytes, run: scanRuntimeDisk}
	return map[probes.ID]search{
		probes.MemoryAvailable:  {resource: "memory", unit: probes.Bytes, run: scanMemory},
		probes.NodeFSAvailable:  disk,
		probes.ImageFSAvailable: disk,
		probes.PIDAvailable:     {unit: probes.Tasks, run: scanLoads(func(p host.ProcessLoad) int64 { return 1 + p.Threads })},
		probes.HandlesAvailable: {unit: probes.Handles, run: scanLoads(func(p host.ProcessLoad) int64 { return p.Handles })},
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
			s.add(owner{probes.ConsumerProcess, process.Name}, figure(process))
		}
	}
}
