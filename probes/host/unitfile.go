package host

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// unitDirs is where systemd looks for units, the strongest first.
func unitDirs() []string {
	return []string{
		"/etc/systemd/system", "/run/systemd/system",
		"/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system",
	}
}

// UnitWanted reports whether a service is linked into the usual boot target, or its socket is. It needs neither systemd nor root.
func (h *Host) UnitWanted(service string) bool {
	return slices.Contains(h.Names("/etc/systemd/system/multi-user.target.wants"), service+".service") ||
		slices.Contains(h.Names("/etc/systemd/system/sockets.target.wants"), service+".socket")
}

// UnitSettings returns the values of one key in a service's unit file and drop-ins, in the order that systemd reads them.
func (h *Host) UnitSettings(service, key string) []string {
	var units, dropInDirs, values []string
	for _, dir := range unitDirs() {
		units = append(units, path.Join(dir, service+".service"))
		dropInDirs = append(dropInDirs, path.Join(dir, service+".service.d"))
	}
	for _, file := range append([]string{h.FirstPresent(units...)}, h.DropIns(".conf", dropInDirs...)...) {
		// A file that cannot be read or parsed adds nothing.
		text, _ := h.ReadText(file)
		options, _ := unit.DeserializeOptions(strings.NewReader(strings.ReplaceAll(text, "\r\n", "\n")))
		for _, option := range options {
			switch {
			case option.Name != key:
			case option.Value == "":
				values = nil
			default:
				values = append(values, strings.ReplaceAll(option.Value, "\\\n", " "))
			}
		}
	}
	return values
}

// DropIns lists the files with a suffix in several directories, sorted by name. Of two with one name, the first wins.
func (h *Host) DropIns(suffix string, dirs ...string) []string {
	byName := map[string]string{}
	for _, dir := range slices.Backward(dirs) {
		for _, name := range h.Names(dir) {
			if strings.HasSuffix(name, suffix) {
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

// Names lists what a directory holds. One that cannot be read holds nothing.
func (h *Host) Names(dir string) []string {
	entries, _ := h.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// UnitEnvironment returns the variables that a service's files give it. Of two with one name, the later wins.
func (h *Host) UnitEnvironment(service string) []string {
	var variables []string
	for _, line := range h.UnitSettings(service, "Environment") {
		variables = append(variables, Words(line)...)
	}
	for _, file := range h.UnitSettings(service, "EnvironmentFile") {
		lines := strings.Join(h.ConfigLines(strings.TrimPrefix(file, "-")), "\n")
		for line := range strings.Lines(strings.ReplaceAll(lines, "\\\n", " ")) {
			variables = append(variables, strings.Join(Words(line), " "))
		}
	}
	return variables
}
