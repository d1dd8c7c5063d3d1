package host

import "time"

// Use is what a process has consumed since it started.
type Use struct {
	PID  int
	Name string
	CPU  time.Duration
	// MajorFaults counts the pages that it had to wait for a disk to bring back.
	MajorFaults int64
	// Resident is in bytes.
	Resident int64
	// Nice is above 0 for a process that gives way to others.
	Nice int
	// IO is the bytes read and written. Only Uses gives it.
	IO int64
}

// Threads is what the threads of a process are doing at one instant.
type Threads struct {
	All int
	// Runnable ones have a CPU or want one. Blocked ones wait in the kernel, as for a disk or for memory.
	Runnable, Blocked int
	// Stopped ones were frozen by a signal or a debugger.
	Stopped int
}

// CPUTimes is how all processors have spent their time since the boot.
type CPUTimes struct {
	Busy time.Duration
	// Stolen is time that the host wanted, and its hypervisor gave to others.
	Stolen time.Duration
}

// Disk is a whole block device, or a volume on Windows.
type Disk struct {
	Name string
	// Number is its major:minor.
	Number string
}

// DiskCounters is a disk's work since the boot.
type DiskCounters struct {
	// Requests and Bytes count what has finished, and Waited is how long all of that took.
	Requests, Bytes int64
	Waited          time.Duration
	// Busy is the time in which it had anything to do. Windows does not give it.
	Busy     time.Duration
	InFlight int64
}
