package host

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/health"
)

func numberAt(fields []string, i int) int64 {
	number, _ := strconv.ParseInt(fields[i], 10, 64)
	return number
}

// Use reads one process's counters.
func (h *Host) Use(pid int) (Use, error) {
	use, _, err := h.useAndChildren(pid)
	return use, err
}

// useAndChildren also returns the CPU time of the children that have ended.
func (h *Host) useAndChildren(pid int) (Use, time.Duration, error) {
	const faults, user, system, childUser, childSystem, nice, resident = 9, 11, 12, 13, 14, 16, 21
	stat, err := h.ReadFile(procFile(pid, "stat"))
	if err != nil {
		return Use{}, 0, err
	}
	name, fields := splitStat(string(stat))
	if len(fields) <= resident || fields[0] == "Z" {
		return Use{}, 0, fmt.Errorf("process %d has ended: %w", pid, fs.ErrNotExist)
	}
	ticks := func(a, b int) time.Duration {
		return time.Duration(numberAt(fields, a)+numberAt(fields, b)) * clockTick
	}
	return Use{
		PID: pid, Name: name, CPU: ticks(user, system), MajorFaults: numberAt(fields, faults),
		Resident: numberAt(fields, resident) * int64(os.Getpagesize()), Nice: int(numberAt(fields, nice)),
	}, ticks(childUser, childSystem), nil
}

// Uses reads every process. Each is charged with its children that have ended, which would otherwise go unseen.
func (h *Host) Uses() []Use {
	pids, _ := h.PIDs()
	uses := make([]Use, 0, len(pids))
	for _, pid := range pids {
		if use, children, err := h.useAndChildren(pid); err == nil {
			io, _ := h.ReadFile(procFile(pid, "io"))
			read, _ := keyedValue(io, "read_bytes:")
			written, _ := keyedValue(io, "write_bytes:")
			use.CPU, use.IO = use.CPU+children, read+written
			uses = append(uses, use)
		}
	}
	return uses
}

// Threads reads the state of each thread of a process.
func (h *Host) Threads(pid int) (threads Threads, err error) {
	tasks, err := h.ReadDir(procFile(pid, "task"))
	for _, task := range tasks {
		stat, err := h.ReadFile(procFile(pid, "task/"+task.Name()+"/stat"))
		if health.Starved(err) {
			return Threads{}, err
		}
		state := bytes.LastIndexByte(stat, ')') + len(") ")
		if state >= len(stat) {
			continue
		}
		threads.All++
		switch stat[state] {
		case 'R':
			threads.Runnable++
		case 'D':
			threads.Blocked++
		case 'T', 't':
			threads.Stopped++
		}
	}
	return threads, err
}

// CPUTimes is zero when it cannot be read.
func (h *Host) CPUTimes() (times CPUTimes) {
	const user, nice, system, irq, softIRQ, steal = 1, 2, 3, 6, 7, 8
	stat, _ := h.ReadFile("/proc/stat")
	total, _, _ := bytes.Cut(stat, []byte("\n"))
	if fields := strings.Fields(string(total)); len(fields) > steal {
		for _, busy := range []int{user, nice, system, irq, softIRQ} {
			times.Busy += time.Duration(numberAt(fields, busy)) * clockTick
		}
		times.Stolen = time.Duration(numberAt(fields, steal)) * clockTick
	}
	return times
}

// DisksUnder returns the disks that a filesystem is on, and then the arrays and mappings between. A filesystem in memory
// or on the network has none.
func (h *Host) DisksUnder(mount Mount) []Disk {
	if disks := h.diskStack("/sys/dev/block/"+mount.Number, 0); len(disks) > 0 || !strings.HasPrefix(mount.Device, "/dev/") {
		return disks
	}
	// btrfs has a number of its own, and names its device.
	device := mount.Device
	if target, err := call(h, path.Dir(device), func(dir string) (string, error) { return os.Readlink(dir + "/" + path.Base(device)) }); err == nil {
		device = target
	}
	return h.diskStack("/sys/class/block/"+path.Base(device), 0)
}

func (h *Host) diskStack(link string, depth int) (disks []Disk) {
	const deepest = 8
	place, err := call(h, link, os.Readlink)
	if err != nil || depth > deepest {
		return nil
	}
	// Partitions share their disk's queue and limits.
	if h.Exists(link + "/partition") {
		place = path.Dir(place)
	}
	name := path.Base(place)
	for _, lower := range h.Names("/sys/block/" + name + "/slaves") {
		disks = append(disks, h.diskStack("/sys/class/block/"+lower, depth+1)...)
	}
	number, _ := h.ReadFile("/sys/block/" + name + "/dev")
	return append(disks, Disk{Name: name, Number: strings.TrimSpace(string(number))})
}

// DiskCounters reads what iostat does.
func (h *Host) DiskCounters(disk Disk) (DiskCounters, error) {
	const reads, readSectors, readTime, writes, writtenSectors, writeTime, inFlight, busyTime, sector = 0, 2, 3, 4, 6, 7, 8, 9, 512
	stat, err := h.ReadFile("/sys/block/" + disk.Name + "/stat")
	if err != nil {
		return DiskCounters{}, err
	}
	fields := strings.Fields(string(stat))
	if len(fields) <= busyTime {
		return DiskCounters{}, fmt.Errorf("/sys/block/%s/stat has too few fields", disk.Name)
	}
	sum := func(a, b int) int64 { return numberAt(fields, a) + numberAt(fields, b) }
	return DiskCounters{
		Requests: sum(reads, writes), Bytes: sum(readSectors, writtenSectors) * sector, InFlight: numberAt(fields, inFlight),
		Waited: time.Duration(sum(readTime, writeTime)) * time.Millisecond, Busy: time.Duration(numberAt(fields, busyTime)) * time.Millisecond,
	}, nil
}
