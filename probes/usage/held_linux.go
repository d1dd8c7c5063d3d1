package usage

import (
	"path"

	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/host/cgrouppath"
)

// maxDeleted bounds the memory that keeps a file from counting once for each descriptor.
const maxDeleted = 1 << 16

type fileID struct {
	filesystem string
	inode      uint64
}

// addProcessFiles finds what only processes can show: whose each writable layer is, and the deleted files that are still open.
// It needs no runtime.
func (d *diskScan) addProcessFiles() {
	// A file deleted from a writable layer is on the container's overlay, and takes its space here.
	here, seen := map[string]bool{d.walker.Mount.Number: true}, map[fileID]bool{}
	for process := range d.Host.Census(d.budget) {
		if process.Kernel || process.Zombie {
			continue
		}
		place := cgrouppath.Parse(d.Host.CgroupsOf(process.PID))
		who := d.ownerAt(place, process)
		if place.ContainerID != "" && !d.containers[place.ContainerID] {
			if root := d.Host.RootOf(process.PID); path.IsAbs(root.UpperDir) && d.walker.Holds(root.UpperDir) {
				here[root.Number] = true
				d.addContainer(who, place.ContainerID, root.UpperDir)
			}
		}
		d.budget.Half(func() {
			for descriptor := range d.Host.Descriptors(process.PID, d.budget) {
				if file, deleted := descriptor.Deleted(); deleted && here[file.Filesystem] {
					d.addDeleted(who, process, file, seen)
				}
			}
		})
	}
}

func (d *diskScan) addContainer(pod owner, id, upperDir string) {
	d.containers[id] = true
	d.layers += d.addTree(pod, health.PartWritableLayer, "", upperDir)
	// Docker keeps the logs, and the kubelet's directory has only links to them.
	d.addTree(pod, health.PartLogs, "", path.Join(d.runtimeDir, "containers", id))
}

func (d *diskScan) addDeleted(who owner, holder host.Member, file host.DeletedFile, seen map[fileID]bool) {
	id := fileID{file.Filesystem, file.Inode}
	if seen[id] {
		return
	}
	if len(seen) == maxDeleted {
		d.budget.Exceeded = true
		return
	}
	seen[id] = true
	part := health.Part{Kind: health.PartDeletedFile, Name: file.Path, Process: holder.String(), Amount: file.Bytes}
	if d.unit == health.Inodes {
		part.Amount = 1
	}
	d.addPart(who, part)
}
