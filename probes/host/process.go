package host

import "time"

// Process is a process on the host, as it was when it was read.
type Process struct {
	PID int
	// Parent is the PID of the process that started it. It is 0 when unknown.
	Parent int
	// Name is the program's name, without a directory or .exe.
	Name string
	// Args is the command line, without the program. It may hold secrets.
	Args []string
	// Born is how long after boot the process started. With the PID it identifies the process. It is 0 when unknown.
	Born time.Duration
	// Stopped marks a process that a signal or a debugger has frozen.
	Stopped bool
}

// Is reports whether two readings are of the same process.
func (p *Process) Is(other *Process) bool {
	return p != nil && other != nil && p.PID == other.PID && p.Born == other.Born
}

// Age returns how long a process has run, and whether that is known. A step of the clock does not change it.
func (h *Host) Age(p *Process) (time.Duration, bool) {
	uptime, err := h.Uptime()
	return uptime - p.Born, err == nil && p.Born > 0
}

// Booting reports whether the host started so lately that its daemons may not be up yet.
func (h *Host) Booting() bool {
	const normalBoot = 2 * time.Minute
	uptime, err := h.Uptime()
	return err == nil && uptime < normalBoot
}
