package kernel

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"nodevet/probes/host"
)

// task is a process or a thread, as /proc shows it at one moment.
type task struct {
	pid  int
	name string
	// blocked is the state D, in which it cannot be interrupted.
	blocked bool
	// switches counts how often it has left a CPU, so it stands still while the task does.
	switches int64
}

// readTask reads a task, unless it is gone or has another name than the one given.
func readTask(h *host.Host, pid int, name string) (task, bool) {
	status, err := h.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	t := task{pid: pid}
	for line := range strings.Lines(string(status)) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":\t"); key {
		case "Name":
			t.name = value
		case "State":
			t.blocked = strings.HasPrefix(value, "D")
		case "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches":
			switches, _ := strconv.ParseInt(value, 10, 64)
			t.switches += switches
		}
	}
	// /proc adds to the name of a kernel's worker what it is working on.
	return t, err == nil && strings.HasPrefix(t.name, name)
}

func readBlockedTask(h *host.Host, pid int, name string) (task, bool) {
	t, found := readTask(h, pid, name)
	return t, found && t.blocked
}

// waitsIn returns the function in which the task sleeps, or "".
func (t task) waitsIn(h *host.Host) string {
	function, _ := h.ReadFile(fmt.Sprintf("/proc/%d/wchan", t.pid))
	return strings.TrimPrefix(strings.TrimSpace(string(function)), "0")
}

// framesOf returns the innermost functions of a hung task's stack: from the log, or else the one that /proc shows.
func framesOf(l *lookup, s *observation) []string {
	pid, _ := strconv.Atoi(s.Key)
	if t, blocked := readBlockedTask(l.host, pid, s.Process); s.Detail == "" && blocked {
		return strings.Fields(t.waitsIn(l.host))
	}
	return strings.Fields(s.Detail)
}

// waits tells what a task waits for by a part of a function's name. The first that fits is taken.
var waits = []struct {
	frame, what string
	remote      bool
}{
	{" nfs", "an NFS server", true}, {" rpc_", "an NFS server", true}, {" ceph_", "Ceph", true}, {" cifs", "an SMB server", true},
	{" fuse_", "a FUSE daemon", true}, {" request_wait_answer", "a FUSE daemon", true},
	{" mnt_want_write", "a frozen filesystem", false}, {"sb_start_write", "a frozen filesystem", false},
	{" jbd2_", "a filesystem's journal", false}, {" xlog_", "a filesystem's journal", false},
	{" blk_", "a disk", false}, {"_on_buffer", "a disk", false}, {" folio_wait", "a disk", false}, {" wait_on_page", "a disk", false},
	{"mutex_lock", "a lock", false}, {"rwsem_", "a lock", false},
}

// awaited says, as in "for a disk ", what a stack waits for where that is plain, and whether it is outside the kernel.
func awaited(frames []string) (what string, remote bool) {
	stack := " " + strings.Join(frames, " ")
	for _, known := range waits {
		if strings.Contains(stack, known.frame) {
			return "for " + known.what + " ", known.remote
		}
	}
	return "", false
}

// ranAgain reports whether a hung task has ended or run since it was first looked at.
func ranAgain(l *lookup, f *fault) bool {
	pid, _ := strconv.Atoi(f.Seen.Key)
	now, blocked := readBlockedTask(l.host, pid, f.Seen.Process)
	if blocked && f.Switches == 0 {
		// The record may be days old, and the task a busy one that is only passing through that state.
		const glance = 30 * time.Millisecond
		if f.Switches = now.switches; time.Since(f.Last) > nearby {
			time.Sleep(glance)
			now, blocked = readBlockedTask(l.host, pid, f.Seen.Process)
		}
	}
	return !blocked || now.switches != f.Switches
}

// taskScanner stands in for the kernel's detector once that has used up its ten reports.
type taskScanner struct {
	scanned time.Time
	blocked map[int]task
}

// scan returns the tasks that have stood still since the last scan, if one is due.
func (ts *taskScanner) scan(h *host.Host, now time.Time) (hung []*observation) {
	const mostTasks = 50_000
	if left, known := readNumber(h, "/proc/sys/kernel/hung_task_warnings"); !known || left != 0 {
		return nil
	}
	timeout, _ := readNumber(h, "/proc/sys/kernel/hung_task_timeout_secs")
	if timeout <= 0 || now.Sub(ts.scanned) < time.Duration(timeout)*time.Second {
		return nil
	}
	blocked, seen := map[int]task{}, 0
	for _, process := range h.Names("/proc/") {
		if process[0] > '9' || seen > mostTasks {
			continue
		}
		for _, thread := range h.Names("/proc/" + process + "/task") {
			seen++
			pid, _ := strconv.Atoi(thread)
			// The state is at the start of stat, which costs far less than status.
			if stat, _ := h.ReadFile("/proc/" + process + "/task/" + thread + "/stat"); !strings.Contains(string(stat), ") D ") {
				continue
			}
			// A paused container's tasks have the same state.
			if t, is := readBlockedTask(h, pid, ""); is && !strings.Contains(t.waitsIn(h), "refrigerator") {
				if blocked[pid] = t; ts.blocked[pid] == t {
					hung = append(hung, &observation{kind: taskHung, at: now, count: 1, Key: thread, Process: t.name, Scope: strconv.FormatInt(timeout, 10)})
				}
			}
		}
	}
	ts.scanned, ts.blocked = now, blocked
	return hung
}
