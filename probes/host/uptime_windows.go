package host

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/sys/windows"
)

// Uptime returns how long ago the host booted.
func (*Host) Uptime() (time.Duration, error) { return windows.DurationSinceBoot(), nil }

// births converts each process's creation time once. Windows keeps that time by the wall clock, which may be stepped later.
var births birthRegister

type birthRegister struct {
	mu    sync.Mutex
	byPID map[int]birth
}

type birth struct {
	created   windows.Filetime
	afterBoot time.Duration
}

func (r *birthRegister) of(pid int, created windows.Filetime) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPID == nil {
		r.byPID = map[int]birth{}
	}
	if r.byPID[pid].created != created {
		age := max(0, time.Since(time.Unix(0, created.Nanoseconds())))
		r.byPID[pid] = birth{created, max(1, windows.DurationSinceBoot()-age)}
	}
	return r.byPID[pid].afterBoot
}

func (r *birthRegister) keepOnly(living []ProcessLoad) {
	alive := make(map[int]bool, len(living))
	for _, p := range living {
		alive[p.PID] = true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.byPID, func(pid int, _ birth) bool { return !alive[pid] })
}
