package usage

import (
	"nodevet/probes"
	"nodevet/probes/host"
)

func surveys() map[probes.ID]survey {
	disk := survey{resource: "disk", unit: probes.Bytes, run: surveyRuntimeDisk}
	return map[probes.ID]survey{
		probes.MemoryAvailable:  {resource: "memory", unit: probes.Bytes, run: surveyMemory},
		probes.NodeFSAvailable:  disk,
		probes.ImageFSAvailable: disk,
		probes.PIDAvailable:     {unit: probes.Tasks, run: surveyLoads(func(p host.ProcessLoad) int64 { return 1 + p.Threads })},
		probes.HandlesAvailable: {unit: probes.Handles, run: surveyLoads(func(p host.ProcessLoad) int64 { return p.Handles })},
	}
}

// surveyMemory counts what the kubelet's signal does: the commit charge from 1.31, and private working sets before.
func surveyMemory(s *scan) {
	figure := func(p host.ProcessLoad) int64 { return p.PrivateWorkingSet }
	if s.settings.Version.AtLeast(31) {
		figure = func(p host.ProcessLoad) int64 { return p.Committed }
	}
	surveyLoads(figure)(s)
}

// surveyLoads returns a survey that credits each program with one figure of its processes.
func surveyLoads(figure func(host.ProcessLoad) int64) func(*scan) {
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
