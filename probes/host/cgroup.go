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

// memoryLayout is where one version of cgroups keeps the memory controller's figures.
type memoryLayout struct {
	mount, usageFile, limitFile string
	inactiveKey, tmpfsKey       string
}

var (
	memoryV1 = memoryLayout{cgroupMount + "/memory", "/memory.usage_in_bytes", "/memory.limit_in_bytes", "total_inactive_file", "total_shmem"}
	memoryV2 = memoryLayout{cgroupMount, "/memory.current", "/memory.max", "inactive_file", "shmem"}
)

func (h *Host) memoryLayout() *memoryLayout {
	if known := h.caches().knownLayout.Load(); known != nil {
		return known
	}
	if h.CgroupV2() {
		return &memoryV2
	}
	return &memoryV1
}

func (h *Host) memoryCgroupDir(cgroup string) string {
	return path.Join(h.memoryLayout().mount, cgroup)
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
	layout := h.memoryLayout()
	dir := path.Join(layout.mount, cgroup)
	stat, err := h.ReadFile(dir + "/memory.stat")
	if err != nil {
		return CgroupMemory{}, err
	}
	inactive, found := keyedValue(stat, layout.inactiveKey)
	if !found {
		return CgroupMemory{}, fmt.Errorf("%s/memory.stat has no %s", dir, layout.inactiveKey)
	}
	h.caches().knownLayout.Store(layout)
	memory := CgroupMemory{InactiveFile: inactive, Limit: math.MaxInt64}
	memory.Tmpfs, _ = keyedValue(stat, layout.tmpfsKey)
	memory.Usage, err = h.readInt(dir + layout.usageFile)
	if cgroup == "/" {
		if layout == &memoryV2 && errors.Is(err, fs.ErrNotExist) {
			anon, _ := keyedValue(stat, "anon")
			file, _ := keyedValue(stat, "file")
			memory.Usage, memory.Derived, err = anon+file, true, nil
		}
	} else if limit, err := h.readInt(dir + layout.limitFile); err == nil { // No limit is spelt "max".
		memory.Limit = limit
	}
	return memory, err
}

// keyedValue finds the number after a key in a kernel file of "key value" lines.
func keyedValue(file []byte, key string) (int64, bool) {
	for line := range bytes.Lines(file) {
		if rest, found := bytes.CutPrefix(line, []byte(key)); found && len(rest) > 0 && (rest[0] == ' ' || rest[0] == '\t') {
			number, _, _ := strings.Cut(strings.TrimSpace(string(rest)), " ")
			value, err := strconv.ParseInt(number, 10, 64)
			return value, err == nil
		}
	}
	return 0, false
}
