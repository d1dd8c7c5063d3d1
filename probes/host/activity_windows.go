package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// windowsTick is the unit of Windows' times.
const windowsTick = 100 * time.Nanosecond

// threadInformation is SYSTEM_THREAD_INFORMATION. One for each thread follows a process's entry.
type threadInformation struct {
	_                 [3]int64
	_                 uint32
	_                 [3]uintptr
	_                 [3]uint32
	state, waitReason uint32
}

func processEntry(pid int) (*windows.SYSTEM_PROCESS_INFORMATION, error) {
	entries, err := processEntries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if int(entry.UniqueProcessID) == pid {
			return entry, nil
		}
	}
	return nil, fmt.Errorf("process %d: %w", pid, fs.ErrNotExist)
}

func useOf(entry *windows.SYSTEM_PROCESS_INFORMATION) Use {
	const normalPriority = 8
	return Use{
		PID: int(entry.UniqueProcessID), Name: programName(entry.ImageName.String()), CPU: time.Duration(entry.UserTime+entry.KernelTime) * windowsTick,
		MajorFaults: int64(entry.HardFaultCount), Resident: entry.WorkingSetPrivateSize, Nice: normalPriority - int(entry.BasePriority),
		IO: entry.ReadTransferCount + entry.WriteTransferCount,
	}
}

// Use reads one process's counters.
func (*Host) Use(pid int) (Use, error) {
	entry, err := processEntry(pid)
	if err != nil {
		return Use{}, err
	}
	return useOf(entry), nil
}

// Uses reads every process.
func (*Host) Uses() (uses []Use) {
	entries, _ := processEntries()
	for _, entry := range entries {
		uses = append(uses, useOf(entry))
	}
	return uses
}

// Threads counts only a wait for paging as blocked, since Windows shows a wait for a file like one for an idle pipe.
func (*Host) Threads(pid int) (Threads, error) {
	const (
		ready, running, standby, waiting, transition, deferredReady                = 1, 2, 3, 5, 6, 7
		freePage, pageIn, suspended, kernelFreePage, kernelPageIn, kernelSuspended = 1, 2, 5, 8, 9, 12
	)
	entry, err := processEntry(pid)
	if err != nil || entry.NumberOfThreads == 0 {
		return Threads{}, err
	}
	threads := Threads{All: int(entry.NumberOfThreads)}
	for _, thread := range unsafe.Slice((*threadInformation)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))), threads.All) {
		switch thread.state {
		case ready, running, standby, deferredReady:
			threads.Runnable++
		case transition: // Its kernel stack is being paged in.
			threads.Blocked++
		case waiting:
			switch thread.waitReason {
			case freePage, pageIn, kernelFreePage, kernelPageIn:
				threads.Blocked++
			case suspended, kernelSuspended:
				threads.Stopped++
			}
		}
	}
	return threads, nil
}

// CPUTimes is zero, since a Windows guest is not told of stolen time.
func (*Host) CPUTimes() CPUTimes { return CPUTimes{} }

// DisksUnder returns the volume, if it has a drive letter.
func (*Host) DisksUnder(mount Mount) []Disk {
	if drive := filepath.VolumeName(mount.Point); len(drive) == len("C:") && len(mount.Point) <= len(`C:\`) {
		return []Disk{{Name: drive}}
	}
	return nil
}

// diskPerformance is DISK_PERFORMANCE.
type diskPerformance struct {
	bytesRead, bytesWritten, readTime, writeTime, _ int64
	reads, writes, queueDepth, _                    uint32
	_                                               [4]uint64
}

// DiskCounters asks the volume as Performance Monitor does. gopsutil's package would write to the registry as it loads.
func (*Host) DiskCounters(disk Disk) (DiskCounters, error) {
	const ioctlDiskPerformance = 0x70020
	device, err := windows.UTF16PtrFromString(`\\.\` + disk.Name)
	if err != nil {
		return DiskCounters{}, err
	}
	volume, err := windows.CreateFile(device, 0, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return DiskCounters{}, os.NewSyscallError("CreateFile", err)
	}
	defer windows.CloseHandle(volume) //nolint:errcheck // Nothing was written.
	var counted diskPerformance
	var size uint32
	if err := windows.DeviceIoControl(volume, ioctlDiskPerformance, nil, 0, (*byte)(unsafe.Pointer(&counted)), uint32(unsafe.Sizeof(counted)), &size, nil); err != nil {
		return DiskCounters{}, errors.Join(errors.ErrUnsupported, err)
	}
	return DiskCounters{
		Requests: int64(counted.reads) + int64(counted.writes), Bytes: counted.bytesRead + counted.bytesWritten,
		Waited: time.Duration(counted.readTime+counted.writeTime) * windowsTick, InFlight: int64(counted.queueDepth),
	}, nil
}
