package usage

import "nodevet/probes"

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
	}
}
