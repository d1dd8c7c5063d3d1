package cgroup

import (
	"cmp"
	"math"
	"path"
	"strings"
	"time"

	"nodevet/probes/host/cgrouppath"
	"nodevet/probes/words"
)

// Limit is one setting of one cgroup.
type Limit struct {
	File string
	// Lift is the command that removes it.
	Lift string
	// controller and group say which processes it binds.
	controller, group string
}

// Binds reports whether another process is under the limit too.
func (l Limit) Binds(other Membership) bool {
	group, _ := other.in(l.controller)
	return strings.HasSuffix(path.Clean(group), l.group) || strings.Contains(group, l.group+"/")
}

// limit prefers systemd's property for a cgroup that is systemd's, which would undo a write to the file.
func (h hierarchy) limit(file, none, property string) Limit {
	dir := path.Dir(file)
	l := Limit{File: file, Lift: "echo " + words.Shell(none) + " > " + words.Shell(file), controller: h.controller}
	if dir != h.dirs[len(h.dirs)-1] {
		l.group = "/" + path.Base(dir)
	}
	if unit := path.Base(dir); property != "" && (cgrouppath.IsUnit(unit) || strings.HasSuffix(unit, ".slice")) {
		l.Lift = "systemctl set-property " + words.Shell(unit) + " " + property
	}
	return l
}

// Quota is a limit on CPU time.
type Quota struct {
	Limit
	Allowed, Period time.Duration
	// Throttled counts the periods in which it ran out.
	Throttled int64
}

// Quotas returns those of the process's cgroup and its ancestors, nearest first.
func (g *Groups) Quotas() (quotas []Quota) {
	for _, dir := range g.cpu.dirs {
		file, none := dir+"/cpu.cfs_quota_us", "-1"
		if g.cpu.v2 {
			file, none = dir+"/cpu.max", "max"
		}
		allowed, period, _ := strings.Cut(g.read(file), " ")
		if number(allowed) <= 0 {
			continue
		}
		if !g.cpu.v2 {
			period = g.read(dir + "/cpu.cfs_period_us")
		}
		quotas = append(quotas, Quota{
			Limit:   g.cpu.limit(file, none, "CPUQuota="),
			Allowed: time.Duration(number(allowed)) * time.Microsecond, Period: time.Duration(number(period)) * time.Microsecond,
			Throttled: valueOf(g.read(dir+"/cpu.stat"), "", "nr_throttled"),
		})
	}
	return quotas
}

// MemoryLimit is a size at which a cgroup has to reclaim its own memory.
type MemoryLimit struct {
	Limit
	Bytes int64
	// Hits counts the times that it was met.
	Hits int64
	// Throttles marks memory.high, above which the kernel also puts processes to sleep.
	Throttles bool
}

// MemoryLimits returns those of the process's cgroup and its ancestors, nearest first.
func (g *Groups) MemoryLimits() (limits []MemoryLimit) {
	for _, dir := range g.memory.dirs {
		if !g.memory.v2 {
			file := dir + "/memory.limit_in_bytes"
			if size := number(g.read(file)); size > 0 && size < math.MaxInt64/2 {
				limits = append(limits, MemoryLimit{g.memory.limit(file, "-1", "MemoryMax=infinity"), size, number(g.read(dir + "/memory.failcnt")), false})
			}
			continue
		}
		for _, kind := range []struct{ name, property string }{{"high", "MemoryHigh=infinity"}, {"max", "MemoryMax=infinity"}} {
			file := dir + "/memory." + kind.name
			if size := number(g.read(file)); size > 0 {
				// memory.events also counts what happens at the limits of the cgroups below.
				events := cmp.Or(g.read(dir+"/memory.events.local"), g.read(dir+"/memory.events"))
				limits = append(limits, MemoryLimit{g.memory.limit(file, "max", kind.property), size, valueOf(events, "", kind.name), kind.name == "high"})
			}
		}
	}
	return limits
}

// MemoryStall is how long some task of the process's own cgroup has waited for memory. It is 0 on v1, without PSI, and
// in the root cgroup, whose figure is the whole host's.
func (g *Groups) MemoryStall() time.Duration { return g.stall(g.memory, "memory.pressure") }

func (g *Groups) stall(h hierarchy, file string) time.Duration {
	if !h.v2 || len(h.dirs) < 2 {
		return 0
	}
	return time.Duration(valueOf(g.read(h.dirs[0]+"/"+file), "some ", "total")) * time.Microsecond
}

// IOKind is what an I/O limit counts.
type IOKind struct {
	// Verb is "read" or "write".
	Verb    string
	InBytes bool

	v1File, v1Key, v2Key, v2Stat, property string
}

var ioKinds = []IOKind{
	{"write", false, "write_iops_device", "Write", "wiops", "wios", "IOWriteIOPSMax="},
	{"write", true, "write_bps_device", "Write", "wbps", "wbytes", "IOWriteBandwidthMax="},
	{"read", false, "read_iops_device", "Read", "riops", "rios", "IOReadIOPSMax="},
	{"read", true, "read_bps_device", "Read", "rbps", "rbytes", "IOReadBandwidthMax="},
}

// IOLimit is a ceiling on a cgroup's use of one disk.
type IOLimit struct {
	Limit
	IOKind
	// Device is the disk's major:minor.
	Device    string
	PerSecond int64
	// Done counts the requests or bytes so far.
	Done int64
}

// IOLimits returns those that bind the process, nearest first. On v1, a cgroup's do not bind those below it.
func (g *Groups) IOLimits() (limits []IOLimit) {
	for _, dir := range g.io.dirs {
		if !g.io.v2 {
			return g.blkioLimits(dir)
		}
		for line := range strings.Lines(g.read(dir + "/io.max")) {
			device, _, _ := strings.Cut(line, " ")
			stat := g.read(dir + "/io.stat")
			for _, kind := range ioKinds {
				if rate := valueOf(line, "", kind.v2Key); rate > 0 {
					limit := g.io.limit(dir+"/io.max", device+" "+kind.v2Key+"=max", kind.property)
					limits = append(limits, IOLimit{limit, kind, device, rate, valueOf(stat, device+" ", kind.v2Stat)})
				}
			}
		}
	}
	return limits
}

func (g *Groups) blkioLimits(dir string) (limits []IOLimit) {
	prefix := dir + "/blkio.throttle."
	for _, kind := range ioKinds {
		for line := range strings.Lines(g.read(prefix + kind.v1File)) {
			device, rate, _ := strings.Cut(strings.TrimSpace(line), " ")
			counter := prefix + "io_serviced"
			if kind.InBytes {
				counter = prefix + "io_service_bytes"
			}
			limit := g.io.limit(prefix+kind.v1File, device+" 0", "")
			limits = append(limits, IOLimit{limit, kind, device, number(rate), valueOf(g.read(counter), device+" ", kind.v1Key)})
		}
	}
	return limits
}
