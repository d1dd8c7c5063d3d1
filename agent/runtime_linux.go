package agent

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// slackenTimers lets the kernel wake this process a little late. Go's monitor thread otherwise wakes every 20
// microseconds while any check runs, and hands the work from thread to thread.
func slackenTimers() {
	const slack = 2 * time.Millisecond
	// A build with cgo refuses, which costs only CPU.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0)
}
