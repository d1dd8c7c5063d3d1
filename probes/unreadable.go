package probes

import (
	"errors"
	"io/fs"
	"runtime"
)

// Unreadable builds the result for a fact that could not be read, and says which access is missing.
func Unreadable(what string, err error) Result {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Undecided(ReasonAccessDenied, "cannot read %s: %v", what, err).WithRemedy("%s", accessRemedy())
	case errors.Is(err, fs.ErrNotExist):
		return Undecided(reasonUnreadable, "cannot read %s: %v", what, err).
			WithRemedy("in a container, mount the host's root, name it with --host-root, and share the host's PID namespace")
	default:
		return Undecided(reasonUnreadable, "cannot read %s: %v", what, err)
	}
}

func accessRemedy() string {
	if runtime.GOOS == string(Windows) {
		return "run nodevet as Administrator"
	}
	return "run nodevet as root; a pod also needs the capabilities DAC_READ_SEARCH and SYS_PTRACE"
}
