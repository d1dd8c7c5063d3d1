package host

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// DropIns lists the files with a suffix in several directories, sorted by name. Of two with one name, the first wins.
// Like systemd, it leaves out hidden files.
func (h *Host) DropIns(suffix string, dirs ...string) []string {
	byName := map[string]string{}
	for _, dir := range slices.Backward(dirs) {
		for _, name := range h.Names(dir) {
			if strings.HasSuffix(name, suffix) && name[0] != '.' {
				byName[name] = path.Join(dir, name)
			}
		}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, byName[name])
	}
	return files
}

// Names lists what a directory holds. One that cannot be read holds nothing, and fails the audit.
func (h *Host) Names(dir string) []string {
	entries, _ := h.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}
