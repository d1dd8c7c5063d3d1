package boot

import (
	"path"
	"slices"
	"strings"

	"nodevet/probes/host"
)

// Sysctl returns the value that the config files give a setting at boot, under any of its names, and the file that does.
func Sysctl(h *host.Host, names ...string) (value, source string) {
	files := h.DropIns(".conf", "/etc/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d", "/lib/sysctl.d")
	// systemd reads this one only through a link in sysctl.d.
	if !BySystemd(h) {
		files = append(files, "/etc/sysctl.conf")
	}
	named := false
	for _, file := range files {
		for _, line := range h.ConfigLines(file) {
			key, text, assigns := strings.Cut(line, "=")
			key = strings.ReplaceAll(strings.Trim(key, "- \t"), "/", ".")
			// A pattern passes over a setting that any line names.
			exact := slices.Contains(names, key)
			if named = named || exact; assigns && (exact || !named && slices.ContainsFunc(names, func(name string) bool {
				matches, _ := path.Match(key, name)
				return matches
			})) {
				value, source = strings.TrimSpace(text), file
			}
		}
	}
	return value, source
}

// BlocksModule returns the file that keeps modprobe from loading a module, if there is one. A blacklist counts only
// for a module that is loaded from modules-load.d.
func BlocksModule(h *host.Host, module string, listed bool) string {
	for _, file := range h.DropIns(".conf", "/etc/modprobe.d", "/usr/lib/modprobe.d", "/lib/modprobe.d") {
		for _, line := range h.ConfigLines(file) {
			fields := append(strings.Fields(strings.ReplaceAll(line, "-", "_")), "", "")
			inert := path.Base(fields[2]) == "true" || path.Base(fields[2]) == "false"
			if fields[1] == module && (fields[0] == "install" && inert || fields[0] == "blacklist" && listed) {
				return file
			}
		}
	}
	return ""
}
