package host

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
)

const cgroupMount = "/sys/fs/cgroup"

// CgroupV2 reports whether the host uses the unified hierarchy alone.
func (h *Host) CgroupV2() bool { return h.Exists(cgroupMount + "/cgroup.controllers") }

// CgroupDir returns the directory of a cgroup in the hierarchy that has the given controller.
func (h *Host) CgroupDir(controller, cgroup string) string {
	if h.CgroupV2() {
		return path.Join(cgroupMount, cgroup)
	}
	return path.Join(cgroupMount, controller, cgroup)
}

// CgroupMemory is a cgroup's memory accounting, in bytes.
type CgroupMemory struct {
	Usage        int64
	InactiveFile int64
	// Tmpfs is the part of Usage that is files in memory, or shared memory.
	Tmpfs int64
	// Limit is math.MaxInt64, or close to it, for a cgroup that has none.
	Limit int64
	// Derived marks a usage summed from memory.stat, since the root of cgroup v2 keeps no counter.
	Derived bool
}

// WorkingSet is the memory that the kubelet regards as not reclaimable.
func (m CgroupMemory) WorkingSet() int64 { return max(0, m.Usage-m.InactiveFile) }

// CgroupMemory reads the accounting of a cgroup, such as "/" or "/kubepods.slice".
func (h *Host) CgroupMemory(cgroup string) (CgroupMemory, error) {
	dir, usageFile, limitFile, inactiveKey := path.Join(cgroupMount, cgroup), "/memory.current", "/memory.max", "inactive_file"
	v2, tmpfsKey := h.CgroupV2(), "shmem"
	if !v2 {
		tmpfsKey = "total_shmem"
		dir, usageFile, limitFile, inactiveKey = path.Join(cgroupMount, "memory", cgroup),
			"/memory.usage_in_bytes", "/memory.limit_in_bytes", "total_inactive_file"
	}
	stat, err := h.ReadFile(dir + "/memory.stat")
	if err != nil {
		return CgroupMemory{}, err
	}
	inactive, found := KeyedValue(stat, inactiveKey)
	if !found {
		return CgroupMemory{}, fmt.Errorf("%s/memory.stat has no %s", dir, inactiveKey)
	}
	memory := CgroupMemory{InactiveFile: inactive, Limit: math.MaxInt64}
	memory.Tmpfs, _ = KeyedValue(stat, tmpfsKey)
	memory.Usage, err = h.ReadInt(dir + usageFile)
	if cgroup == "/" {
		if v2 && errors.Is(err, fs.ErrNotExist) {
			anon, _ := KeyedValue(stat, "anon")
			file, _ := KeyedValue(stat, "file")
			memory.Usage, memory.Derived, err = anon+file, true, nil
		}
	} else if limit, err := h.ReadInt(dir + limitFile); err == nil { // No limit is spelt "max".
		memory.Limit = limit
	}
	return memory, err
}

// KeyedValue finds the number after a key in a kernel file of "key value" lines.
func KeyedValue(file []byte, key string) (int64, bool) {
	for line := range bytes.Lines(file) {
		if rest, found := bytes.CutPrefix(line, []byte(key)); found && len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
			number, _, _ := strings.Cut(strings.TrimSpace(string(rest)), " ")
			value, err := strconv.ParseInt(number, 10, 64)
			return value, err == nil
		}
	}
	return 0, false
}
