package custom

import (
	"os"
	"os/exec" //nolint:depguard // Only here is a program started, and only one that the user's config names.
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// command runs a script through its shell. A HostProcess pod is on the host already.
func (p *program) command() (*exec.Cmd, error) {
	found := slices.IndexFunc(p.paths, func(path string) bool { _, err := os.Stat(path); return err == nil })
	path := filepath.Clean(p.paths[max(0, found)])
	var shell []string
	switch strings.ToLower(filepath.Ext(path)) {
	case ".ps1":
		shell = []string{"powershell.exe", "-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "RemoteSigned", "-File"}
	case ".cmd", ".bat":
		shell = []string{"cmd.exe", "/C"}
	}
	// A shell that cannot find its script exits with 1, which would be a failure.
	if _, err := os.Stat(path); err != nil && shell != nil {
		return nil, err
	}
	words := slices.Concat(shell, []string{path}, p.args)
	return exec.Command(words[0], words[1:]...), nil
}

// startGroup starts a program in a job, whose processes all end when it is closed, as it is if the agent dies.
func startGroup(cmd *exec.Cmd) (killAll func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	// A program that has already exited cannot join.
	_ = cmd.Process.WithHandle(func(process uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	return sync.OnceFunc(func() {
		_ = windows.CloseHandle(job)
		_ = cmd.Process.Kill()
	}), nil
}

func startAdvice(error) string { return "check its path" }
