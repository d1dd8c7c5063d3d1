package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"nodevet/probes/health"
)

// automountError is for a path that the kernel would mount for whoever touches it.
type automountError string

func (e automountError) Error() string {
	return fmt.Sprintf("%s is an automount that is not mounted now, and nodevet does not mount it", string(e))
}

// locate returns where this process finds a host path. It takes one name at a time, so that it knows which mount
// hangs, whatever links lead there, and stops short of an automount.
func (a *attempt) locate(name string) (string, error) {
	h := a.host
	if ofKernel(name) {
		return h.kernelPath(name), a.enter(name)
	}
	absolute := name
	if h.root == "" && !path.IsAbs(name) {
		absolute, _ = filepath.Abs(name) // Without a working directory, the read itself fails.
	}
	steps := &pathSteps{attempt: a, automounts: h.automounts()}
	local, err := securejoin.SecureJoinVFS(cmp.Or(h.root, "/"), absolute, steps)
	switch {
	case steps.automount != "":
		return "", &os.PathError{Op: "read", Path: name, Err: automountError(steps.automount)}
	case h.root == "" && !errors.Is(err, health.ErrHung):
		return name, nil // The kernel follows magic links, and words the errors.
	}
	return local, err
}

// pathSteps is the filesystem as locate sees it.
type pathSteps struct {
	*attempt
	automounts []Mount
	// automount is the last name if that is an automount with nothing mounted on it.
	automount string
	// absent is the last name that was not there, with a slash.
	absent string
}

func (*pathSteps) Readlink(local string) (string, error) { return os.Readlink(local) }

func (s *pathSteps) Lstat(local string) (os.FileInfo, error) {
	if s.absent != "" && strings.HasPrefix(local, s.absent) {
		return nil, os.ErrNotExist
	}
	name := s.host.hostPath(local)
	if s.automount != "" {
		// A map such as /home mounts each name under it apart.
		mounts, _ := s.host.currentMounts()
		if mount := MountOf(mounts, name); mount.Type == autofs || mount.Point != name {
			return nil, automountError(s.automount)
		}
		s.automount = ""
	}
	if err := s.enter(name); err != nil {
		return nil, err
	}
	if !ofKernel(name) && !Under(name, "/dev") { // A masked unit leads to /dev/null, to which everything writes.
		s.host.caches().edits.watch(filepath.Split(local))
	}
	info, err := os.Lstat(local) // This alone mounts nothing.
	if errors.Is(err, os.ErrNotExist) {
		s.absent = local + "/"
	}
	if err == nil && slices.ContainsFunc(s.automounts, func(m Mount) bool { return m.Point == name && m.Number == numberOf(info) }) {
		s.automount = name
	}
	return info, err
}

// numberOf returns a file's filesystem as in Mount.Number.
func numberOf(info os.FileInfo) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))
}

// hostPath is the inverse of Path.
func (h *Host) hostPath(local string) string {
	return path.Join("/", strings.TrimPrefix(path.Clean(local), h.root))
}

// mountAt returns the mount that holds a path, and whether that is a remote one other than the root.
func (h *Host) mountAt(name string) (mount Mount, remote bool) {
	if ofKernel(name) {
		return Mount{}, false
	}
	mounts, _ := h.Mounts()
	mount = MountOf(mounts, name)
	return mount, mount.Remote() && mount.Point != "/"
}
