package host

import (
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// statFilesystem multiplies by the fragment size, as the kubelet does. gopsutil uses the block size.
func (h *Host) statFilesystem(local string) (Filesystem, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(local, &stat); err != nil {
		return Filesystem{}, &fs.PathError{Op: "statfs", Path: local, Err: err}
	}
	filesystem := Filesystem{
		Capacity:   int64(stat.Blocks) * stat.Frsize,
		Available:  int64(stat.Bavail) * stat.Frsize,
		Free:       int64(stat.Bfree) * stat.Frsize,
		Inodes:     max(0, int64(stat.Files)),
		InodesFree: max(0, int64(stat.Ffree)),
	}
	mounts, _ := h.Mounts() // Without the table the figures still stand, and only the device's name is lost.
	filesystem.Mount = MountOf(mounts, h.hostPath(local))
	filesystem.ReadOnly = filesystem.ReadOnly || h.stoppedByError(filesystem.Mount)
	return filesystem, shutDown(local, stat.Type, filesystem.Mount)
}

// withoutLinks gives the name by which the mount table knows a path.
func (h *Host) withoutLinks(local string) string {
	if h.root == "" { // Under a root, Path has resolved the links already.
		if resolved, err := filepath.EvalSymlinks(local); err == nil {
			return resolved
		}
	}
	return local
}

// find returns nil for a path that is there.
func (h *Host) find(path string) error {
	_, err := h.Stat(path)
	return err
}
