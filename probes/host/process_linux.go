package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"nodevet/probes/health"
)

// clockTick is the unit of the times in /proc/PID/stat on every architecture that Kubernetes supports.
const clockTick = 10 * time.Millisecond

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// PIDs lists the host's processes.
func (h *Host) PIDs() ([]int, error) {
	entries, err := h.ReadDir("/proc/")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// FindProcesses returns the host's own processes that have one of the names, oldest first.
// It leaves out those in containers, so that neither a nested cluster nor a pod can pass for the host's daemon.
func (h *Host) FindProcesses(names ...string) ([]Process, error) {
	pids, err := h.PIDs()
	if err != nil {
		return nil, err
	}
	var found []Process
	for _, pid := range pids {
		// Reading cmdline can block on a process that is stuck in the kernel, so comm is asked first.
		if comm, err := h.ReadFile(procFile(pid, "comm")); err == nil && !slices.Contains(names, strings.TrimSpace(string(comm))) {
			continue
		}
		process, err := h.Process(pid)
		if health.Starved(err) { // It may be the one, so finding none would prove nothing.
			return nil, err
		}
		if err == nil && slices.Contains(names, process.Name) && !h.contained(pid) {
			found = append(found, *process)
		}
	}
	slices.SortStableFunc(found, func(a, b Process) int { return int(a.Born - b.Born) })
	return found, nil
}

// Process reads one live process.
func (h *Host) Process(pid int) (*Process, error) {
	cmdline, err := h.ReadFile(procFile(pid, "cmdline"))
	if err != nil {
		return nil, err
	}
	if len(cmdline) == 0 {
		return nil, fmt.Errorf("process %d is a zombie or a kernel thread: %w", pid, fs.ErrNotExist)
	}
	args := strings.Split(string(bytes.TrimRight(cmdline, "\x00")), "\x00")
	process := &Process{PID: pid, Name: path.Base(args[0]), Args: args[1:]}
	stat, err := h.ReadFile(procFile(pid, "stat"))
	if health.Starved(err) {
		return nil, err
	}
	parseStat(string(stat), process)
	return process, nil
}

// splitStat splits /proc/PID/stat after the name, which is in brackets and may itself hold brackets and spaces.
func splitStat(stat string) (name string, fields []string) {
	begin, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if begin < 0 || end < begin {
		return "", nil
	}
	return stat[begin+1 : end], strings.Fields(stat[end+1:])
}

// parseStat fills in what /proc/PID/stat shows.
func parseStat(stat string, process *Process) {
	const startTimeField = 19
	name, fields := splitStat(stat)
	if len(fields) <= startTimeField {
		return
	}
	ticks, _ := strconv.ParseInt(fields[startTimeField], 10, 64)
	process.Name = name
	process.Parent, _ = strconv.Atoi(fields[1])
	process.Born = time.Duration(ticks) * clockTick
	process.Stopped = strings.EqualFold(fields[0], "T")
}

// contained reports whether a process has an id in more PID namespaces than the host's.
func (h *Host) contained(pid int) bool { return len(h.namespacePIDs(pid)) > 1 }

// namespacePIDs returns a process's id in each PID namespace that it is in, the innermost last.
func (h *Host) namespacePIDs(pid int) []string {
	status, _ := h.ReadFile(procFile(pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nNSpid:")
	ids, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(ids)
}

// OwnPID returns the id that a process knows itself by, which differs in a container.
func (h *Host) OwnPID(p *Process) int {
	if ids := h.namespacePIDs(p.PID); len(ids) > 1 {
		if own, err := strconv.Atoi(ids[len(ids)-1]); err == nil {
			return own
		}
	}
	return p.PID
}

// ProcessPath returns the host path of a file that a process names, from its working directory and its own mounts.
func (h *Host) ProcessPath(p *Process, file string) string {
	if !path.IsAbs(file) {
		if dir, err := call(h, procFile(p.PID, "cwd"), os.Readlink); err == nil {
			file = path.Join(dir, file)
		}
	}
	if inside := procFile(p.PID, "root") + file; !h.Exists(file) && h.Exists(inside) {
		return inside
	}
	return file
}

// ProcessesHidden reports whether other users' processes are out of sight, so that finding none proves nothing.
func (h *Host) ProcessesHidden() bool {
	mounts, err := h.ReadFile("/proc/self/mounts")
	return err == nil && bytes.Contains(mounts, []byte("hidepid=")) && !h.Exists(procFile(1, "stat"))
}

// Uptime returns how long ago the host booted.
func (h *Host) Uptime() (time.Duration, error) {
	data, err := h.ReadFile("/proc/uptime")
	if err != nil {
		return 0, err
	}
	seconds, _, _ := strings.Cut(string(data), " ")
	return time.ParseDuration(seconds + "s")
}

// AwaitExit blocks until the process ends. It needs Linux 5.3 and the host's PID namespace.
func (*Host) AwaitExit(ctx context.Context, p *Process) error {
	fd, err := unix.PidfdOpen(p.PID, 0)
	if err != nil {
		return err
	}
	// Non-blocking puts the descriptor on the runtime's poller, so that waiting holds no thread.
	blockErr := unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	conn, err := file.SyscallConn()
	if err := errors.Join(blockErr, err); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) })()
	return conn.Read(func(uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return ready > 0
	})
}
