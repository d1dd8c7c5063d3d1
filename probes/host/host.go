// Package host makes every read of the operating system, behind a replaceable root.
// Paths given to it, and those in its errors, are the host's own.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"nodevet/probes/words"
)

// maxFileSize leaves room for the mount table of a node with thousands of volumes.
const maxFileSize = 16 << 20

// Host is one machine, seen directly or through a directory that holds its root.
type Host struct {
	root string
	// filesystems holds one flight for each path, so that a hung mount is waited on once.
	filesystems sync.Map
	mounts      mountCache
	// knownLayout is set once a memory cgroup has been read. It takes a reboot to change.
	knownLayout atomic.Pointer[memoryLayout]
}

// New returns the host whose root is the given directory. An empty root is this machine.
func New(root string) (*Host, error) {
	if root == "" || root == "/" {
		return &Host{}, nil
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the host root %s is not a directory", root)
	}
	return &Host{root: absolute}, nil
}

// Path returns where this process finds a host path. Links resolve inside the root, as they would on the host.
func (h *Host) Path(path string) (string, error) {
	switch {
	case h.root == "":
		return path, nil
	case strings.HasPrefix(path, "/proc/"), strings.HasPrefix(path, "/sys/"):
		// The kernel's links are relative or magic, and these files are read too often to walk each time.
		return filepath.Join(h.root, filepath.Clean(path)), nil
	}
	local, err := securejoin.SecureJoin(h.root, strings.TrimPrefix(path, filepath.VolumeName(path)))
	return local, onHost(path, err)
}

// Named returns the host that holds a path that the user typed: this one if the path is there, or else this machine.
func (h *Host) Named(path string) *Host {
	if h.root == "" || h.Exists(path) {
		return h
	}
	return &Host{}
}

// call applies an os function to a host path.
func call[T any](h *Host, path string, fn func(string) (T, error)) (T, error) {
	local, err := h.Path(path)
	if err != nil {
		var zero T
		return zero, err
	}
	value, err := fn(local)
	return value, onHost(path, err)
}

func onHost(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: pathErr.Op, Path: path, Err: pathErr.Err}
	}
	return err
}

// ReadFile reads a whole file as it is.
func (h *Host) ReadFile(path string) ([]byte, error) {
	data, err := call(h, path, readFile)
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %s", path, words.Bytes(maxFileSize))
	}
	return data, err
}

// ReadText reads a file that a person may have edited, and so may have saved with a BOM or as UTF-16.
func (h *Host) ReadText(path string) (string, error) {
	data, err := h.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

// readInt reads a file that holds one number.
func (h *Host) readInt(path string) (int64, error) {
	data, err := h.ReadFile(path)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s does not hold a number", path)
	}
	return number, nil
}

// ReadDir lists a directory, sorted by name.
func (h *Host) ReadDir(path string) ([]fs.DirEntry, error) { return call(h, path, os.ReadDir) }

// Stat describes a file, following links.
func (h *Host) Stat(path string) (fs.FileInfo, error) { return call(h, path, os.Stat) }

// Exists reports whether a file is known to be there.
func (h *Host) Exists(path string) bool { return h.find(path) == nil }

// FirstPresent returns the first path that is there, or may be behind a directory closed to us. It is empty for none.
func (h *Host) FirstPresent(paths ...string) string {
	var hidden string
	for _, path := range paths {
		err := h.find(path)
		if err == nil {
			return path
		}
		if errors.Is(err, fs.ErrPermission) {
			hidden = cmp.Or(hidden, path)
		}
	}
	return hidden
}

// Name returns the host's name as the kernel has it.
func (h *Host) Name() string {
	if name, err := h.ReadFile("/proc/sys/kernel/hostname"); err == nil {
		return strings.TrimSpace(string(name))
	}
	name, _ := os.Hostname()
	return name
}
