package host

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Outside returns the host's own path for a directory of this container, such as a volume. It is empty if there is none.
func (h *Host) Outside(dir string) string {
	dir, _ = filepath.EvalSymlinks(dir)
	table, _ := os.ReadFile("/proc/self/mountinfo")
	hosts, _ := h.BestEffort().Mounts()
	for _, own := range slices.Backward(parseMounts(string(table))) {
		inFilesystem, holds := rebased(dir, own.Point, own.Root)
		if !holds {
			continue
		}
		for _, mount := range hosts {
			if outside, shows := rebased(inFilesystem, mount.Root, mount.Point); shows && mount.Number == own.Number && h.Shows(outside, dir) {
				return outside
			}
		}
	}
	return ""
}

// Shows reports whether a path of the host's and one of this container's are the same file.
func (h *Host) Shows(outside, own string) bool {
	there, thereErr := h.BestEffort().Stat(outside)
	here, hereErr := os.Stat(own)
	return thereErr == nil && hereErr == nil && os.SameFile(there, here)
}

func rebased(file, from, to string) (string, bool) {
	return path.Join(to, strings.TrimPrefix(file, from)), Under(file, from)
}
