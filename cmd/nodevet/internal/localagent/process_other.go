//go:build !windows

package localagent

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// trusted reports whether a process is nodevet, started by root or by this user. Its config can name programs to run.
func trusted(pid int) bool {
	status, _ := os.ReadFile(procFile(pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nUid:\t")
	if user, _, _ := strings.Cut(rest, "\t"); user != "0" && user != strconv.Itoa(os.Getuid()) {
		return false
	}
	program, err := os.Readlink(procFile(pid, "exe"))
	if err != nil {
		return os.Getuid() != 0 && os.IsPermission(err) // So that the user is told that the results may differ.
	}
	return slices.Contains([]string{"nodevet", "nodevet-agent"}, filepath.Base(strings.TrimSuffix(program, " (deleted)")))
}

func rootOf(pid int) string {
	own, _ := os.Stat("/")
	if theirs, err := os.Stat(procFile(pid, "root")); err == nil && os.SameFile(own, theirs) {
		return ""
	}
	return procFile(pid, "root")
}

// path returns where this process finds a file that the agent names.
func (a *agent) path(name string) string {
	if !filepath.IsAbs(name) {
		dir, _ := os.Readlink(procFile(a.PID, "cwd"))
		name = filepath.Join(dir, name)
	}
	return filepath.Join(a.root, name)
}
