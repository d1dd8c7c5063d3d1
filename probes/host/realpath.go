package host

import (
	"os"
	"path"
	"strings"
)

// RealPath returns a Linux path with its links followed, as far as it exists.
func (h *Host) RealPath(name string) string {
	local, err := call(h, name, func(local string) (string, error) { return h.withoutLinks(local), nil })
	if err != nil {
		return name
	}
	return path.Join("/", strings.TrimPrefix(local, h.root))
}

// Under reports whether a clean Linux path is a directory, or lies inside it.
func Under(name, dir string) bool {
	rest, under := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return under && (rest == "" || rest[0] == '/')
}

// MountOf picks the innermost mount above a clean Linux path. Of two on one point, the later hides the earlier.
func MountOf(mounts []Mount, name string) Mount {
	var holder Mount
	for _, mount := range mounts {
		if Under(name, mount.Point) && len(mount.Point) >= len(holder.Point) {
			holder = mount
		}
	}
	return holder
}

// LinkName returns the last name in a link's target. It is empty for what is no link.
func (h *Host) LinkName(link string) string {
	target, err := call(h, link, os.Readlink)
	if err != nil {
		return ""
	}
	return path.Base(target)
}
