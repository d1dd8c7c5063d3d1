package host

import (
	"cmp"
	"errors"
	"io/fs"
	"sync/atomic"
	"syscall"

	"nodevet/probes/health"
)

// Audit remembers the first read that failed through a view of a host. A file that is absent is an answer, and no failure.
type Audit struct{ first atomic.Pointer[error] }

// Audited returns a view of the host that records its failed reads, also those that a reader such as Exists, Names or
// ConfigLines has no way to return.
func (h *Host) Audited() (*Host, *Audit) {
	view := &Host{root: h.root, base: h.BestEffort(), audit: &Audit{}}
	return view, view.audit
}

// BestEffort returns the host without its audit, for a read that the verdict does not rest on.
func (h *Host) BestEffort() *Host { return cmp.Or(h.base, h) }

// Take returns the first failure since it was last called, or nil.
func (a *Audit) Take() error {
	if err := a.first.Swap(nil); err != nil {
		return *err
	}
	return nil
}

func (a *Audit) record(path string, err error) {
	if a != nil && err != nil && isFailure(path, err) {
		a.first.CompareAndSwap(nil, &err)
	}
}

func isFailure(path string, err error) bool {
	pathErr, _ := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, fs.ErrPermission), errors.Is(err, health.ErrHung), health.Starved(err):
		return true
	case ofKernel(path), pathErr != nil && pathErr.Op == "connect": // Their other errors say that there is no such value or server.
		return false
	default:
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	}
}
