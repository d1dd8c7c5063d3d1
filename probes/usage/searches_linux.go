package usage

import (
	"nodevet/probes/health"
	"nodevet/probes/host"
)

func searches() map[health.ID]search {
	space := search{resource: "disk", unit: health.Bytes, run: scanDisk}
	inodes := search{resource: "disk", unit: health.Inodes, run: scanDisk}
	return map[health.ID]search{
		health.MemoryAvailable:            {resource: "memory", unit: health.Bytes, run: scanMemory},
		health.AllocatableMemoryAvailable: {resource: "pods' memory", unit: health.Bytes, run: scanPodMemory},
		health.NodeFSAvailable:            space,
		health.ImageFSAvailable:           space,
		health.NodeFSInodesFree:           inodes,
		health.ImageFSInodesFree:          inodes,
		health.PIDAvailable:               {unit: health.Tasks, run: scanTasks},
		"limits.files":                    {unit: health.Handles, run: scanDescriptors(func(host.Descriptor) bool { return true })},
		"limits.inotify": {
			unit: health.InotifyInstances, onlyFailures: true, // Its warning is of a low limit, which no one has used up.
			run: scanDescriptors(func(d host.Descriptor) bool { return d.Target == "anon_inode:inotify" }),
		},
	}
}
