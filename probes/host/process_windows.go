package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"
)

// programName gives a program the name that it has on Linux. Rancher's wins runs the kubelet from a renamed copy.
func programName(file string) string {
	name := strings.TrimSuffix(strings.ToLower(file[strings.LastIndexByte(file, '\\')+1:]), ".exe")
	return strings.TrimPrefix(name, "rancher-wins-")
}

// FindProcesses returns the processes that have one of the names, oldest first.
// It fails when there are some and none can be read, so that a lack of rights does not look like a dead daemon.
func (h *Host) FindProcesses(names ...string) ([]Process, error) {
	all, err := h.ProcessLoads()
	if err != nil {
		return nil, err
	}
	births.keepOnly(all)
	var found []Process
	var denied error
	for _, candidate := range all {
		if !slices.Contains(names, candidate.Name) {
			continue
		}
		if p, err := h.Process(candidate.PID); err == nil {
			found = append(found, *p)
		} else if errors.Is(err, fs.ErrPermission) {
			denied = err
		}
	}
	if len(found) == 0 {
		return nil, denied
	}
	slices.SortStableFunc(found, func(a, b Process) int { return cmp.Compare(a.Born, b.Born) })
	return found, nil
}

// Process reads one live process.
func (*Host) Process(pid int) (*Process, error) {
	p, err := readProcess(pid)
	if err != nil {
		return nil, fmt.Errorf("process %d: %w", pid, err)
	}
	return p, nil
}

func readProcess(pid int) (*Process, error) {
	// Asking for the right to read memory makes a denial show: gopsutil answers one with an empty command line.
	handle, err := openProcess(pid, windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.PROCESS_VM_READ|windows.SYNCHRONIZE)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // Nothing was written.
	// A process that has ended can still be opened while anyone holds a handle to it.
	if event, _ := windows.WaitForSingleObject(handle, 0); event == windows.WAIT_OBJECT_0 {
		return nil, fs.ErrNotExist
	}
	var created, unused windows.Filetime
	var image [4 * windows.MAX_PATH]uint16
	length := uint32(len(image))
	line, lineErr := (&process.Process{Pid: int32(pid)}).Cmdline()
	argv, splitErr := windows.DecomposeCommandLine(line)
	if err := cmp.Or(lineErr, splitErr,
		windows.GetProcessTimes(handle, &created, &unused, &unused, &unused),
		windows.QueryFullProcessImageName(handle, 0, &image[0], &length),
	); err != nil {
		return nil, err
	}
	return &Process{
		PID: pid, Name: programName(windows.UTF16ToString(image[:])), Args: argv[min(1, len(argv)):], Born: births.of(pid, created),
	}, nil
}

func openProcess(pid int, access uint32) (windows.Handle, error) {
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return 0, fs.ErrNotExist
	}
	return handle, err
}

// OwnPID returns the id that a process knows itself by.
func (*Host) OwnPID(p *Process) int { return p.PID }

// ProcessPath returns the host path of a file that a process names, from its working directory and drive.
func (*Host) ProcessPath(p *Process, file string) string {
	if filepath.VolumeName(file) != "" {
		return file
	}
	dir, err := (&process.Process{Pid: int32(p.PID)}).Cwd()
	if err != nil || dir == "" {
		return file
	}
	if file = onDrive(filepath.VolumeName(dir), file); filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(dir, file)
}

// ProcessesHidden is false, since Windows lists every process to every user.
func (*Host) ProcessesHidden() bool { return false }

// AwaitExit blocks until the process ends.
func (*Host) AwaitExit(ctx context.Context, p *Process) error {
	handle, err := openProcess(p.PID, windows.SYNCHRONIZE)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // Nothing was written.
	cancelled, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return err
	}
	// The event is closed by whoever sets it, so that it cannot be set after its handle has been reused.
	waited := make(chan struct{})
	defer close(waited)
	go func() {
		select {
		case <-ctx.Done():
			_ = windows.SetEvent(cancelled)
			<-waited
		case <-waited:
		}
		_ = windows.CloseHandle(cancelled)
	}()
	_, err = windows.WaitForMultipleObjects([]windows.Handle{handle, cancelled}, false, windows.INFINITE)
	return cmp.Or(err, ctx.Err())
}
