// Package cgroup reads the limits that a process is under, and how often it has met them, on cgroup v1 and v2.
// A file that cannot be read counts as no limit, so a verdict that rests on one needs an audited host.
package cgroup

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"nodevet/probes/host"
)

const mount = "/sys/fs/cgroup"

// Membership is /proc/PID/cgroup. It is empty on Windows.
type Membership string

// MembershipOf reads it.
func MembershipOf(h *host.Host, pid int) Membership {
	text, _ := h.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup")
	return Membership(text)
}

// in returns the cgroup for one of cgroup v1's controllers, or else the one in the unified hierarchy.
func (m Membership) in(controller string) (group string, v2 bool) {
	for line := range strings.Lines(string(m)) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case slices.Contains(strings.Split(fields[1], ","), controller):
			return fields[2], false
		case fields[1] == "":
			group = fields[2]
		}
	}
	return group, true
}

// hierarchy is a process's place under one controller.
type hierarchy struct {
	controller string
	v2         bool
	// dirs leads from its own cgroup up to the root.
	dirs []string
}

// Groups is where a process's cgroups are.
type Groups struct {
	Membership      Membership
	host            *host.Host
	cpu, memory, io hierarchy
}

// Locate finds the directories for a membership.
func Locate(h *host.Host, pid int, membership Membership) *Groups {
	g := &Groups{Membership: membership, host: h}
	g.cpu, g.memory, g.io = g.locate(pid, "cpu"), g.locate(pid, "memory"), g.locate(pid, "blkio")
	return g
}

func (g *Groups) locate(pid int, controller string) hierarchy {
	group, v2 := g.Membership.in(controller)
	found, root := hierarchy{controller: controller, v2: v2}, mount
	if !v2 {
		root += "/" + controller
	}
	if !strings.HasPrefix(group, "/") {
		return found
	}
	dir := root + strings.TrimSuffix(path.Clean(group), "/")
	if strings.HasPrefix(group, "/..") {
		dir = g.search(root, path.Clean(group), pid)
	}
	for ; strings.HasPrefix(dir, root); dir = path.Dir(dir) {
		found.dirs = append(found.dirs, dir)
	}
	return found
}

// search is for a reader in a cgroup namespace, as a pod is on v2. It is shown only the part of the path below the
// ancestor that it shares with the process, which is usually the root.
func (g *Groups) search(root, tail string, pid int) string {
	const deepest = 2
	ancestors := []string{root}
	for range deepest + 1 {
		var below []string
		for _, ancestor := range ancestors {
			if dir := path.Join(ancestor, tail); slices.Contains(strings.Fields(g.read(dir+"/cgroup.procs")), strconv.Itoa(pid)) {
				return dir
			}
			entries, _ := g.host.ReadDir(ancestor)
			for _, entry := range entries {
				if entry.IsDir() {
					below = append(below, ancestor+"/"+entry.Name())
				}
			}
		}
		ancestors = below
	}
	return ""
}

func (g *Groups) read(file string) string {
	text, _ := g.host.ReadFile(file)
	return strings.TrimSpace(string(text))
}

// number is 0 for "max", and for anything else that is none.
func number(text string) int64 {
	value, _ := strconv.ParseInt(text, 10, 64)
	return value
}

// valueOf finds the number after a key, on the first line that starts with a prefix and has it. It reads "nr_throttled 3",
// "8:16 Write 3" and "8:16 rios=1 wios=3" alike.
func valueOf(text, prefix, key string) int64 {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, prefix) {
			continue
		}
		fields := strings.Fields(strings.ReplaceAll(line, "=", " "))
		if i := slices.Index(fields, key); i >= 0 && i+1 < len(fields) {
			return number(fields[i+1])
		}
	}
	return 0
}
