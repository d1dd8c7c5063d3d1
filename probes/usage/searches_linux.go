package usage

import (
	"nodevet/probes"
	"nodevet/probes/host"
)

func surveys() map[probes.ID]survey {
	space := survey{resource: "disk", unit: probes.Bytes, run: surveyDisk}
	inodes := survey{resource: "disk", unit: probes.Inodes, run: surveyDisk}
	return map[probes.ID]survey{
		probes.MemoryAvailable:            {resource: "memory", unit: probes.Bytes, run: surveyMemory},
		probes.AllocatableMemoryAvailable: {resource: "pods' memory", unit: probes.Bytes, run: surveyPodMemory},
		probes.NodeFSAvailable:            space,
		probes.ImageFSAvailable:           space,
		probes.NodeFSInodesFree:           inodes,
		probes.ImageFSInodesFree:          inodes,
		probes.PIDAvailable:               {unit: probes.Tasks, run: surveyTasks},
		"limits.files":                    {unit: probes.Handles, run: surveyDescriptors(func(host.Descriptor) bool { return true })},
		"limits.inotify": {
			unit: probes.InotifyInstances, onlyFailures: true, // Its warning is of a low limit, which no one has used up.
			run: surveyDescriptors(func(d host.Descriptor) bool { return d.Target == "anon_inode:inotify" }),
		},
	}
}
