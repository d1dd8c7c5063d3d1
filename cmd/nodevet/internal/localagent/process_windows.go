package localagent

import (
	"golang.org/x/sys/windows"

	"nodevet/probes/host"
)

// trusted reports whether a process is the system's or this user's. Its config can name programs to run.
func trusted(pid int) bool {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process) //nolint:errcheck // Nothing was written.
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) != nil {
		return false
	}
	defer token.Close()
	theirs, err := token.GetTokenUser()
	own, ownErr := windows.GetCurrentProcessToken().GetTokenUser()
	return err == nil && (theirs.User.Sid.IsWellKnown(windows.WinLocalSystemSid) || ownErr == nil && theirs.User.Sid.Equals(own.User.Sid))
}

// rootOf is empty, since a HostProcess pod has the host's files.
func rootOf(int) string { return "" }

// path returns where this process finds a file that the agent names.
func (a *agent) path(name string) string { return (&host.Host{}).ProcessPath(&a.Process, name) }
