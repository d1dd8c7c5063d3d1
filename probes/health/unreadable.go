package health

import (
	"errors"
	"io/fs"
	"runtime"
	"syscall"
)

// ErrHung marks the error of a read that a filesystem did not answer.
var ErrHung = errors.New("the filesystem does not answer")

// Starved reports whether a call failed for want of file handles or memory, which says nothing of what was called.
func Starved(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOMEM || errno == syscall.ENOBUFS
}

// Unreadable builds the result for a fact that could not be read, and says which access is missing.
func Unreadable(what string, err error) Result {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Undecided(ReasonAccessDenied, "cannot read %s: %v", what, err).WithRemedy("%s", accessRemedy())
	case errors.Is(err, fs.ErrNotExist):
		return Undecided(reasonUnreadable, "cannot read %s: %v", what, err).
			WithRemedy("in a container, mount the host's root, name it with --host-root, and share the host's PID namespace")
	case errors.Is(err, ErrHung):
		return Undecided(reasonUnreadable, "cannot read %s: %v", what, err).
			WithRemedy("check the disk or the server behind that path, and the kernel's log")
	case Starved(err):
		return Undecided(reasonStarved, "cannot read %s: %v", what, err).
			WithRemedy("nodevet or its host is out of file handles or memory: compare /proc/sys/fs/file-nr, and nodevet's own limits")
	default:
		return Undecided(reasonUnreadable, "cannot read %s: %v", what, err)
	}
}

func accessRemedy() string {
	if runtime.GOOS == string(Windows) {
		return "run nodevet as Administrator"
	}
	return "run nodevet as root; a pod also needs the capabilities DAC_READ_SEARCH and SYS_PTRACE, and no AppArmor profile"
}
