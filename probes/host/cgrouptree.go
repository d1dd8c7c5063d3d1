package host

import (
	"path"
	"strconv"
	"strings"
)

// MemoryCgroups lists the cgroups directly under one.
func (h *Host) MemoryCgroups(parent string) []string {
	entries, _ := h.ReadDir(h.memoryCgroupDir(parent))
	var children []string
	for _, entry := range entries {
		if entry.IsDir() {
			children = append(children, path.Join(parent, entry.Name()))
		}
	}
	return children
}

// MemoryCgroupPIDs lists the processes that are in a cgroup itself, and not in one under it.
func (h *Host) MemoryCgroupPIDs(cgroup string) []int {
	list, _ := h.ReadFile(h.memoryCgroupDir(cgroup) + "/cgroup.procs")
	var pids []int
	for field := range strings.FieldsSeq(string(list)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// OOMKills counts the processes of a cgroup that the kernel killed for memory.
// Cgroup v1 forgets those of a child that has been removed.
func (h *Host) OOMKills(cgroup string) int64 {
	dir := h.memoryCgroupDir(cgroup)
	if events, err := h.ReadFile(dir + "/memory.events"); err == nil {
		kills, _ := keyedValue(events, "oom_kill")
		return kills
	}
	control, _ := h.ReadFile(dir + "/memory.oom_control")
	kills, _ := keyedValue(control, "oom_kill")
	for _, child := range h.MemoryCgroups(cgroup) {
		kills += h.OOMKills(child)
	}
	return kills
}
