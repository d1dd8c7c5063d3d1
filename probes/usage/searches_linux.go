package usage

import (
	"nodevet/probes"
	"nodevet/probes/host"
)

func searches() map[probes.ID]search {
	space := search{resource: "disk", unit: probes.Bytes, run: scanDisk}
	inodes := search{resource: "disk", unit: probes.Inodes, run: scanDisk}
	return map[probes.ID]search{
		probes.MemoryAvailable:            {resource: "memory", unit: probes.Bytes, run: scanMemory},
		probes.AllocatableMemoryAvailable: {resource: "pods' memory", unit: probes.Bytes, run: scanPodMemory},
		probes.NodeFSAvailable:            space,
		probes.ImageFSAvailable:           space,
		probes.NodeFSInodesFree:           inodes,
		probes.ImageFSInodesFree:          inodes,
		probes.PIDAvailable:               {unit: probes.Tasks, run: scanTasks},
		"limits.files":                    {unit: probes.Handles, run: scanDescriptors(func(host.Descriptor) bool { return true })},
		"limits.inotify": {
			unit: probes.InotifyInstances, onlyFailures: true, // Its warning is of a low limit, which no one has used up.
			run: scanDescriptors(func(d host.Descriptor) bool { return d.Target == "anon_inode:inotify" }),
		},
	}
}
