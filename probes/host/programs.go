package host

import (
	"os"
	"path/filepath"
	"slices"
)

// HasProgram reports whether a program is in one of the usual directories or, on this machine, on the PATH.
func (h *Host) HasProgram(name string) bool {
	dirs := []string{
		"/usr/bin", "/usr/sbin", "/bin", "/sbin", "/usr/local/bin", "/usr/local/sbin",
		"/opt/bin", "/snap/bin", "/run/current-system/sw/bin",
	}
	if h.root == "" {
		dirs = append(dirs, filepath.SplitList(os.Getenv("PATH"))...)
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return h.Exists(dir + "/" + name) })
}
