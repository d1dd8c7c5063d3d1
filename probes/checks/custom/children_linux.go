package custom

import (
	"crypto/rand"
	"os"
	"os/exec" //nolint:depguard // It starts only a program that the user's config names.
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// children is global because a process has only one set of them.
var children = &reaper{running: map[string]int{}}

// reaper ends what programs leave behind. A child can leave its program's group and session, but once its parent has
// gone, the kernel hands it to this process.
type reaper struct {
	mu sync.Mutex
	// running has the PID of each program, or 0 while it starts, by the variable that marks it and its descendants.
	running map[string]int
}

// start starts a program. ended is to be called once it has been waited for.
func (r *reaper) start(cmd *exec.Cmd) (ended func(), err error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	mark := "NODEVET_RUN=" + rand.Text()
	cmd.Env = append(cmd.Environ(), mark)
	ended = sync.OnceFunc(func() {
		r.locked(func() { delete(r.running, mark) })
		// Each orphan that dies hands over its own children. One that is stuck in the kernel is left for the next time.
		for began := time.Now(); r.killOrphans() && time.Since(began) < lingering; {
			time.Sleep(time.Millisecond)
		}
	})
	r.locked(func() { r.running[mark] = 0 })
	if err := cmd.Start(); err != nil {
		ended()
		return nil, err
	}
	r.locked(func() { r.running[mark] = cmd.Process.Pid })
	return ended, nil
}

func (r *reaper) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// killOrphans reports whether there were any.
func (r *reaper) killOrphans() (found bool) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may have ended.
		for word := range strings.FieldsSeq(string(text)) {
			pid, _ := strconv.Atoi(word)
			environment, _ := os.ReadFile("/proc/" + word + "/environ") // It can block, so it is read outside the lock.
			r.locked(func() {
				if isChild(pid) && !r.inUse(pid, strings.Split(string(environment), "\x00")) {
					found = true
					_ = unix.Kill(pid, unix.SIGKILL)
					_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
				}
			})
		}
	}
	return found
}

// isChild is false for a PID that has been reaped since it was listed, and may be another process's by now.
func isChild(pid int) bool {
	return pid > 0 && unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// inUse reports whether a child is a running program or belongs to one, or is no program at all, like a credential plugin.
func (r *reaper) inUse(pid int, environment []string) bool {
	group, _ := unix.Getpgid(pid)
	session, _ := unix.Getsid(pid)
	ownSession, _ := unix.Getsid(0)
	for mark, program := range r.running {
		if program == pid || program == group || program == 0 && session == ownSession || slices.Contains(environment, mark) {
			return true
		}
	}
	return group == unix.Getpgrp()
}
