package host

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ClockSynchronised asks the kernel whether a time daemon is steering the clock.
func (*Host) ClockSynchronised() (bool, error) {
	// This is systemd's test. The kernel's own flag stays set under daemons that leave the hardware clock alone.
	const unsteeredError = 16_000_000
	var state unix.Timex
	_, err := unix.Adjtimex(&state)
	return state.Maxerror < unsteeredError, err
}

// InotifyExhausted reports whether root, as which the kubelet runs, would be refused another inotify instance.
func (*Host) InotifyExhausted() bool {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err == nil {
		_ = unix.Close(fd)
	}
	return errors.Is(err, unix.EMFILE) && os.Geteuid() == 0
}

// Environment returns the variables that a process started with. They may hold secrets.
func (h *Host) Environment(p *Process) ([]string, error) {
	data, err := h.ReadFile(procFile(p.PID, "environ"))
	return strings.Split(string(data), "\x00"), err
}
