// Package host makes every read of the operating system, behind a replaceable root.
// Paths given to it, and those in its errors, are the host's own. No read waits for ever, or starts or mounts anything.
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
	"time"

	"nodevet/probes/health"
	"nodevet/probes/textfile"
	"nodevet/probes/words"
)

// maxFileSize leaves room for the mount table of a node with thousands of volumes.
const maxFileSize = 16 << 20

// Host is one machine, seen directly or through a directory that holds its root.
type Host struct {
	root string
	own  caches
	// base and audit are set in a view that Audited returned.
	base  *Host
	audit *Audit
}

// caches is what a host remembers between reads. Its views share it.
type caches struct {
	// filesystems holds one call for each path, so that a hung mount is waited on once.
	filesystems sync.Map
	// programs holds what each search of a program found.
	programs sync.Map
	mounts   mountCache
	// servers holds, for each socket, the daemon that was last seen to listen on it.
	servers sync.Map //nolint:unused,nolintlint // Only Linux has socket activation.
	stalls  stalls
	edits   editWatch
	// knownLayout is set once a memory cgroup has been read. It takes a reboot to change.
	knownLayout atomic.Pointer[memoryLayout]
}

func (h *Host) caches() *caches { return &h.BestEffort().own }

// New returns the host whose root is the given directory. An empty root is this machine.
func New(root string) (*Host, error) {
	if root == "" || root == "/" {
		return &Host{}, nil
	}
	absolute, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	info, err := (&Host{}).Stat(absolute)
	if err != nil {
		return nil, fmt.Errorf("the host root is not a directory that can be read: %w", err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("the host root %s is not a directory", root)
	}
	return &Host{root: absolute}, nil
}

// Path returns where this process finds a host path. Links resolve inside the root, as they would on the host.
func (h *Host) Path(path string) (string, error) {
	return call(h, path, func(local string) (string, error) { return local, nil })
}

// ofKernel reports whether a path is one of the kernel's own, or a descriptor that this process was given.
func ofKernel(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") || strings.HasPrefix(path, "/dev/fd/") || path == "/dev/stdin"
}

// kernelPath follows no links: the kernel's are relative or magic, and these files are read too often to walk each time.
func (h *Host) kernelPath(path string) string {
	if h.root == "" {
		return path
	}
	return filepath.Join(h.root, filepath.Clean(path))
}

// mayBlock is false for what the kernel answers from its own memory, which is nearly all that an idle agent reads.
// A command line or an environment is in the memory of a process, which may itself be waiting for a disk.
func mayBlock(path string) bool {
	return !ofKernel(path) || strings.HasSuffix(path, "/cmdline") || strings.HasSuffix(path, "/environ") || strings.Contains(path, "/root/")
}

// Named returns the host that holds a path that the user typed: this one if the path is there, or else this machine.
func (h *Host) Named(path string) *Host {
	if h.root == "" || h.BestEffort().Exists(path) {
		return h
	}
	return &Host{}
}

// call applies an os function to a host path, within a deadline.
func call[T any](h *Host, path string, fn func(string) (T, error)) (value T, err error) {
	switch {
	case path == "": // Under a root, it would name the root.
		return value, &fs.PathError{Op: "open", Err: fs.ErrNotExist}
	case mayBlock(path):
		value, err = callWithin(h, path, readTimeout, fn)
	default:
		value, err = fn(h.kernelPath(path))
		err = onHost(path, err)
	}
	h.audit.record(path, err)
	return value, err
}

func callWithin[T any](h *Host, path string, timeout time.Duration, fn func(string) (T, error)) (T, error) {
	value, err := withDeadline(h, path, timeout, func(a *attempt) (value T, err error) {
		local, err := a.locate(path)
		if err != nil {
			return value, err
		}
		return fn(local)
	})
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
	data, err := call(h, path, readerOf(path))
	if len(data) > maxFileSize {
		data, err = nil, fmt.Errorf("%s is larger than the limit of %s", path, words.Bytes(maxFileSize))
		h.audit.record(path, err)
	}
	return data, err
}

// ReadText reads a file that a person may have edited, and so may have saved with a BOM or as UTF-16.
func (h *Host) ReadText(path string) (string, error) {
	data, err := h.ReadFile(path)
	if err != nil {
		return "", err
	}
	return textfile.String(data), nil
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
func (h *Host) ReadDir(path string) ([]fs.DirEntry, error) {
	return call(h, path, func(local string) ([]fs.DirEntry, error) {
		if !ofKernel(path) {
			h.caches().edits.watch(local, anyName)
		}
		return readDir(local)
	})
}

// Stat describes a file, following links.
func (h *Host) Stat(path string) (fs.FileInfo, error) { return call(h, path, os.Stat) }

// Exists reports whether a file is known to be there.
func (h *Host) Exists(path string) bool { return h.find(path) == nil }

// FirstPresent returns the first path that is there, or may be behind a directory that is closed to us or hung. It is empty for none.
func (h *Host) FirstPresent(paths ...string) string {
	var hidden string
	for _, path := range paths {
		err := h.find(path)
		if err == nil {
			return path
		}
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, health.ErrHung) {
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
