package host

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

var getPerformanceInfo = kernel32.NewProc("K32GetPerformanceInfo")

// performanceInformation is PERFORMANCE_INFORMATION. Its sizes are in pages.
type performanceInformation struct {
	size                                   uint32
	commitTotal, commitLimit, _            uintptr
	physicalTotal                          uintptr
	_                                      [5]uintptr
	pageSize                               uintptr
	handleCount, processCount, threadCount uint32
}

// Load makes the kubelet's own call, GetPerformanceInfo. gopsutil makes it too, but drops the counts.
func (*Host) Load() (Load, error) {
	var info performanceInformation
	info.size = uint32(unsafe.Sizeof(info))
	if ok, _, err := getPerformanceInfo.Call(uintptr(unsafe.Pointer(&info)), uintptr(info.size)); ok == 0 {
		return Load{}, os.NewSyscallError("GetPerformanceInfo", err)
	}
	return Load{
		Committed:      int64(info.commitTotal * info.pageSize),
		CommitLimit:    int64(info.commitLimit * info.pageSize),
		PhysicalMemory: int64(info.physicalTotal * info.pageSize),
		Processes:      int64(info.processCount),
		Threads:        int64(info.threadCount),
		Handles:        int64(info.handleCount),
	}, nil
}

// ProcessLoads lists every process in one call, which opens none of them and needs no rights.
func (*Host) ProcessLoads() ([]ProcessLoad, error) {
	entries, err := processEntries()
	var loads []ProcessLoad
	for _, entry := range entries {
		loads = append(loads, ProcessLoad{
			PID:               int(entry.UniqueProcessID),
			Name:              programName(entry.ImageName.String()),
			Committed:         int64(entry.PagefileUsage),
			PrivateWorkingSet: entry.WorkingSetPrivateSize,
			Threads:           int64(entry.NumberOfThreads),
			Handles:           int64(entry.HandleCount),
		})
	}
	return loads, err
}

func processEntries() (entries []*windows.SYSTEM_PROCESS_INFORMATION, err error) {
	table, err := processTable()
	if err != nil {
		return nil, os.NewSyscallError("NtQuerySystemInformation", err)
	}
	for offset := uint32(0); ; {
		entry := (*windows.SYSTEM_PROCESS_INFORMATION)(unsafe.Pointer(&table[offset]))
		if entry.UniqueProcessID != 0 { // The idle process is no process.
			entries = append(entries, entry)
		}
		if entry.NextEntryOffset == 0 {
			return entries, nil
		}
		offset += entry.NextEntryOffset
	}
}

func processTable() ([]byte, error) {
	const room = 64 << 10 // For processes that start between two calls.
	for needed := uint32(room); ; {
		table := make([]byte, needed+room)
		err := windows.NtQuerySystemInformation(windows.SystemProcessInformation, unsafe.Pointer(&table[0]), uint32(len(table)), &needed)
		if !errors.Is(err, windows.STATUS_INFO_LENGTH_MISMATCH) {
			return table, err
		}
		needed = max(needed, uint32(len(table)))
	}
}
