package usage

import (
	"cmp"
	"math"

	"nodevet/probes/health"
	"nodevet/probes/kubelet"
)

// The kernel caches each file that a scan looks up, and the kubelet may count that cache as memory in use.
const (
	// headroomShare leaves room for the scans of other resources, which may run at the same time.
	headroomShare = 4
	// leastCache is enough to name the pods on a node that has no memory to spare.
	leastCache = 2 << 20
	// blindCache is for a host whose memory cannot be read.
	blindCache = 64 << 20
)

// cacheLimit is how much kernel memory a scan may fill. What earlier scans left, in any process, has already lowered the
// headroom, and a scan takes files in the same order each time. So a repeat looks up fewer of the same files, and adds nothing.
func (f *Finder) cacheLimit(settings kubelet.Settings) int64 {
	memory, memoryErr := f.Host.Memory()
	root, rootErr := f.Host.CgroupMemory("/")
	switch {
	case memoryErr != nil:
		return blindCache
	case rootErr != nil:
		root.Usage = memory.Total - memory.Available
	case root.Derived && !settings.Version.AtLeast(29): // Such a kubelet may count all that is not free.
		root.Usage = memory.Total - memory.Free
	}
	room := headroom(settings, health.MemoryAvailable, memory.Total, root.WorkingSet()+memory.HugePages)
	// A pod's scan is charged to the pods' share of memory too.
	for _, cgroup := range settings.PodCgroups() {
		if pods, err := f.Host.CgroupMemory(cgroup); err == nil && pods.Limit < math.MaxInt64/2 {
			room = min(room, headroom(settings, health.AllocatableMemoryAvailable, pods.Limit, pods.WorkingSet()))
		}
	}
	return max(leastCache, room/headroomShare)
}

// headroom is how far a signal is above the level at which its check warns by default.
func headroom(settings kubelet.Settings, signal health.ID, capacity, used int64) int64 {
	const usualThreshold, marginShare = 100 << 20, 20
	threshold := cmp.Or(max(settings.Hard[signal].Of(capacity), settings.Soft[signal].Of(capacity)), usualThreshold)
	return capacity - used - threshold - capacity/marginShare
}
