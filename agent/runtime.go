package agent

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// reservedThreads covers the slow checks that work at once, every fast check blocked in the kernel, and the runtime's own.
const reservedThreads = 20

// TuneRuntime fits the Go runtime to a process that mostly sleeps, and must outlive a node with no PIDs left.
func TuneRuntime() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1) // With more, idle threads spin at every wake-up.
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // The heap is small, so collecting it more often costs little.
	}
	slackenTimers()
	reserveThreads()
}

// reserveThreads creates threads now, since Go dies if it cannot create one later. It keeps idle threads for ever.
func reserveThreads() {
	var locked, released sync.WaitGroup
	locked.Add(reservedThreads)
	for range reservedThreads {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
