package host

import (
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Member is one process as a census of the host sees it. Unlike Process it leaves the command line unread, which can block.
type Member struct {
	PID, Parent    int
	Name           string
	Threads        int64
	Zombie, Kernel bool
}

func (m Member) String() string { return fmt.Sprintf("%s[%d]", m.Name, m.PID) }

// Census yields each process for as long as the budget lasts.
func (h *Host) Census(budget *Budget) iter.Seq[Member] {
	return func(yield func(Member) bool) {
		proc, err := call(h, "/proc/", os.Open)
		if budget.failed(err) {
			return
		}
		defer proc.Close()
		for name := range budget.names(proc) {
			if pid, err := strconv.Atoi(name); err == nil {
				if member, found := h.Member(pid); found && !yield(member) {
					return
				}
			}
		}
	}
}

// Member reads one process, if it is still there.
func (h *Host) Member(pid int) (Member, bool) {
	stat, _ := h.ReadFile(procFile(pid, "stat"))
	return parseMember(pid, string(stat))
}

func parseMember(pid int, stat string) (Member, bool) {
	const parentField, flagsField, threadsField, kernelThread = 1, 6, 17, 0x200000
	name, fields := splitStat(stat)
	if len(fields) <= threadsField {
		return Member{}, false
	}
	parent, _ := strconv.Atoi(fields[parentField])
	flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
	threads, _ := strconv.ParseInt(fields[threadsField], 10, 32)
	return Member{
		PID: pid, Parent: parent, Name: name, Threads: max(1, threads), Kernel: flags&kernelThread != 0,
		// A process whose first thread has ended shows as a zombie while the others run.
		Zombie: fields[0] == "Z" && threads <= 1,
	}, true
}

// CgroupsOf returns a process's cgroup in each hierarchy, one a line.
func (h *Host) CgroupsOf(pid int) string {
	cgroups, _ := h.ReadFile(procFile(pid, "cgroup"))
	return string(cgroups)
}

// PrivateMemory is the resident memory of a process that no file backs.
func (h *Host) PrivateMemory(pid int) int64 {
	status, _ := h.ReadFile(procFile(pid, "status"))
	kibibytes, _ := keyedValue(status, "RssAnon:")
	return kibibytes << 10
}

// Descriptor is one open file of a process.
type Descriptor struct {
	// Target is a path as the process sees it, or a word such as anon_inode:inotify.
	Target string

	dir  int
	name string
}

// Descriptors yields what a process has open, for as long as the budget lasts.
func (h *Host) Descriptors(pid int, budget *Budget) iter.Seq[Descriptor] {
	return func(yield func(Descriptor) bool) {
		dir, err := call(h, procFile(pid, "fd"), os.Open)
		if budget.failed(err) {
			return
		}
		defer dir.Close()
		var target [512]byte
		fd := int(dir.Fd())
		for name := range budget.names(dir) {
			budget.cached += descriptorCache
			length, err := unix.Readlinkat(fd, name, target[:])
			if !budget.failed(err) && !yield(Descriptor{Target: string(target[:length]), dir: fd, name: name}) {
				return
			}
		}
	}
}

// DeletedFile is a file that has no name left, and keeps its space until it is closed.
type DeletedFile struct {
	Path string
	// Filesystem is as in Mount.Number.
	Filesystem string
	Inode      uint64
	Bytes      int64
}

// Deleted describes the descriptor's file if that is deleted. It works only during the loop over Descriptors.
func (d Descriptor) Deleted() (DeletedFile, bool) {
	name, marked := strings.CutSuffix(d.Target, " (deleted)")
	var stat unix.Statx_t
	// DONT_SYNC answers from the cache, should the file be on a network mount.
	if !marked || unix.Statx(d.dir, d.name, unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS, &stat) != nil || stat.Nlink > 0 {
		return DeletedFile{}, false
	}
	return DeletedFile{
		Path: name, Filesystem: fmt.Sprintf("%d:%d", stat.Dev_major, stat.Dev_minor),
		Inode: stat.Ino, Bytes: int64(stat.Blocks) * blockSize,
	}, true
}

// RootOf returns the mount that a process has as its root. A container's shows where its writable layer is.
func (h *Host) RootOf(pid int) Mount {
	table, _ := h.ReadFile(procFile(pid, "mountinfo"))
	return MountOf(parseMounts(string(table)), "/")
}
