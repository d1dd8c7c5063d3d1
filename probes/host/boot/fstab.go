package boot

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"nodevet/probes/host"
)

// Entry is one line of /etc/fstab.
type Entry struct {
	Source, Point, Type string
	Options             []string
	// Line counts from 1.
	Line int
}

var fstabEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`)

// Fstab reads /etc/fstab. A host without one has no entries.
func Fstab(h *host.Host) []Entry {
	text, _ := h.ReadText("/etc/fstab")
	var entries []Entry
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0][0] == '#' {
			continue
		}
		fields = append(fields, "", "")
		entries = append(entries, Entry{
			Source: fstabEscapes.Replace(fields[0]), Point: path.Clean(fstabEscapes.Replace(fields[1])), Type: fields[2],
			Options: strings.Split(fields[3], ","), Line: i + 1,
		})
	}
	return entries
}

// Has reports whether the entry has one of the options.
func (e Entry) Has(options ...string) bool {
	return slices.ContainsFunc(e.Options, func(option string) bool { return slices.Contains(options, option) })
}

// DevicePath returns the file of a device that may be named as UUID=... or by another tag.
func DevicePath(source string) string {
	tag, value, _ := strings.Cut(source, "=")
	if !slices.Contains([]string{"UUID", "LABEL", "PARTUUID", "PARTLABEL"}, tag) {
		return source
	}
	// udev writes the other characters of a label in hexadecimal.
	var name strings.Builder
	for _, r := range strings.Trim(value, `"'`) {
		if r > '~' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || strings.ContainsRune("#+-.:=@_", r) {
			name.WriteRune(r)
		} else {
			fmt.Fprintf(&name, `\x%02x`, r)
		}
	}
	return "/dev/disk/by-" + strings.ToLower(tag) + "/" + name.String()
}

// FilesystemOn returns the type of filesystem that udev found on a device, which is empty for none, and whether udev looked.
func FilesystemOn(h *host.Host, device string) (string, bool) {
	number, _ := h.ReadText("/sys/class/block/" + path.Base(h.RealPath(device)) + "/dev")
	properties := h.ConfigLines("/run/udev/data/b" + strings.TrimSpace(number))
	for _, line := range properties {
		if kind, found := strings.CutPrefix(line, "E:ID_FS_TYPE="); found {
			return kind, true
		}
	}
	return "", len(properties) > 0
}
