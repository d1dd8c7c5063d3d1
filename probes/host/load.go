package host

// Load is what a Windows host has in use.
type Load struct {
	// Committed is the memory promised to processes, and CommitLimit the most that RAM and the page files can back.
	Committed, CommitLimit int64
	PhysicalMemory         int64

	Processes, Threads, Handles int64
}

// ProcessLoad is one Windows process's share of the Load.
type ProcessLoad struct {
	PID int
	// Name is in lower case, without .exe.
	Name              string
	Committed         int64
	PrivateWorkingSet int64
	Threads, Handles  int64
}
