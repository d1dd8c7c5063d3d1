package cgroup

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// Weight is a cgroup's claim on a CPU that others want too.
type Weight struct {
	Limit
	// Value is to be held against Against: the kernel's default, or the weight of the cgroup Rival.
	Value, Against int64
	Rival          string
}

// LowWeight returns the nearest weight that is well below the kernel's default. Failing that, it returns the topmost
// one if a neighbour's dwarfs it, as that of the pods does on a host with many CPUs.
func (g *Groups) LowWeight() (Weight, bool) {
	const dwarfs, usualProperty, largestProperty = 4, 100, 10_000
	name, usual := "/cpu.shares", int64(1024)
	if g.cpu.v2 {
		name, usual = "/cpu.weight", 100
	}
	raised := func(dir string, value, against int64, rival string) Weight {
		property := fmt.Sprint("CPUWeight=", min(largestProperty, against*usualProperty/usual))
		return Weight{g.cpu.limit(dir+name, fmt.Sprint(against), property), value, against, rival}
	}
	for _, dir := range g.cpu.dirs {
		if value := number(g.read(dir + name)); value > 0 && value < usual/2 {
			return raised(dir, value, usual, ""), true
		}
	}
	if len(g.cpu.dirs) < 2 {
		return Weight{}, false
	}
	top := g.cpu.dirs[len(g.cpu.dirs)-2]
	own := number(g.read(top + name))
	heaviest := Weight{Against: own}
	for _, other := range g.neighbours(top) {
		if value := number(g.read(other + name)); value > heaviest.Against {
			heaviest = raised(top, own, value, path.Base(other))
		}
	}
	return heaviest, own > 0 && heaviest.Against >= dwarfs*own
}

func (g *Groups) neighbours(dir string) (dirs []string) {
	entries, _ := g.host.BestEffort().ReadDir(path.Dir(dir))
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != path.Base(dir) {
			dirs = append(dirs, path.Join(path.Dir(dir), entry.Name()))
		}
	}
	return dirs
}

// IOStall is MemoryStall's counterpart for I/O.
func (g *Groups) IOStall() time.Duration { return g.stall(g.io, "io.pressure") }

// Requests counts the reads and writes on a disk, of the nearest cgroup that keeps count. It is 0 on v1.
func (g *Groups) Requests(device string) int64 {
	for _, dir := range g.belowRoot() {
		if stat := g.read(dir + "/io.stat"); stat != "" {
			return valueOf(stat, device+" ", "rios") + valueOf(stat, device+" ", "wios")
		}
	}
	return 0
}

func (g *Groups) belowRoot() []string {
	if !g.io.v2 || len(g.io.dirs) == 0 {
		return nil
	}
	return g.io.dirs[:len(g.io.dirs)-1]
}

// Rationing returns the setting under which the kernel may hold back the process's requests to a disk, in favour of
// others: a neighbour's io.latency that is tighter than its own, or io.cost. Outside of debugging, the kernel does not
// count how often it does so.
func (g *Groups) Rationing(device string) (Limit, bool) {
	target := func(dir string) int64 { return valueOf(g.read(dir+"/io.latency"), device+" ", "target") }
	dirs := g.belowRoot()
	for _, dir := range dirs {
		own := target(dir)
		for _, other := range g.neighbours(dir) {
			if theirs := target(other); theirs > 0 && (own == 0 || theirs < own) {
				return g.io.limit(other+"/io.latency", device+" target=max", "IODeviceLatencyTargetSec="), true
			}
		}
	}
	if file := mount + "/io.cost.qos"; len(dirs) > 0 && valueOf(g.read(file), device+" ", "enable") == 1 {
		return g.io.limit(file, device+" enable=0", ""), true
	}
	return Limit{}, false
}

// IsOn reports whether the limit is that of a cgroup which the kubelet's settings name, with or without systemd's suffix.
func (l Limit) IsOn(group string) bool {
	return l.group != "" && strings.TrimSuffix(l.group, ".slice") == "/"+strings.TrimSuffix(path.Base(group), ".slice")
}
