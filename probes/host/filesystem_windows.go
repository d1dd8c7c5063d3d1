package host

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// statFilesystem makes the kubelet's own call, GetDiskFreeSpaceEx.
func (*Host) statFilesystem(local string) (Filesystem, error) {
	dir, err := windows.UTF16PtrFromString(onDrive(os.Getenv("SystemDrive"), local))
	if err != nil {
		return Filesystem{}, err
	}
	var available, capacity, free uint64
	if err := windows.GetDiskFreeSpaceEx(dir, &available, &capacity, &free); err != nil {
		return Filesystem{}, &fs.PathError{Op: "GetDiskFreeSpaceEx", Path: local, Err: err}
	}
	return Filesystem{Mount: volumeOf(dir), Capacity: int64(capacity), Available: int64(available), Free: int64(free)}, nil
}

// withoutLinks has nothing to do, since Windows follows them in finding a path's volume.
func (*Host) withoutLinks(local string) string { return local }

// volumeOf returns as much as can be read of the volume that holds a directory.
func volumeOf(dir *uint16) Mount {
	var point, format [windows.MAX_PATH + 1]uint16
	if windows.GetVolumePathName(dir, &point[0], uint32(len(point))) != nil {
		return Mount{}
	}
	var flags uint32
	_ = windows.GetVolumeInformation(&point[0], nil, 0, nil, nil, &flags, &format[0], uint32(len(format)))
	root := windows.UTF16ToString(point[:])
	return Mount{Point: root, Device: root, Type: windows.UTF16ToString(format[:]), ReadOnly: flags&windows.FILE_READ_ONLY_VOLUME != 0}
}

// onDrive completes a path such as /var/lib/kubelet, which Windows would look for on the reader's current drive.
func onDrive(drive, path string) string {
	if path != "" && os.IsPathSeparator(path[0]) && filepath.VolumeName(path) == "" {
		return filepath.Clean(drive + path)
	}
	return path
}

// HungMounts finds none, since Windows has no table of mounts to go through.
func (*Host) HungMounts(context.Context) []Mount { return nil }
