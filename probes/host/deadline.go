package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
)

const (
	// readTimeout is how long any read of a file or a directory may take.
	readTimeout = 2 * time.Second
	// stallsPerMount is how many blocked calls it takes to give up on a whole local filesystem.
	stallsPerMount = 3
)

// hungError is health.ErrHung with the name of what hangs.
type hungError string

func (e hungError) Error() string { return string(e) }
func (hungError) Unwrap() error   { return health.ErrHung }

// attempt is one call to a filesystem. The kernel offers no way to cancel it, so it runs on a goroutine that can be left behind.
type attempt struct {
	host    *Host
	timeout time.Duration
	began   time.Time
	done    chan struct{}
	// at is the host path that the call is touching.
	at atomic.Pointer[string]
}

// withDeadline runs fn, and gives up on it when the timeout has run out.
func withDeadline[T any](h *Host, path string, timeout time.Duration, fn func(*attempt) (T, error)) (T, error) {
	// The call needs the mount table, and a kernel that is slow to give that is no hung filesystem.
	h = h.BestEffort()
	h.mountAt(path)
	ctx, cancel := bounded.WithTimeout(context.Background(), timeout, health.ErrHung)
	defer cancel()
	a := &attempt{host: h, timeout: timeout, began: time.Now(), done: make(chan struct{})}
	a.at.Store(&path)
	value, err := new(bounded.Single[T]).Do(ctx, func() (value T, err error) {
		defer close(a.done)
		if err := a.await(h.caches().stalls.ofMount(h, path)); err != nil {
			return value, err
		}
		return fn(a)
	})
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = h.caches().stalls.add(a)
	}
	if hung, ok := errors.AsType[hungError](err); ok {
		err = &fs.PathError{Op: "read", Path: path, Err: hung}
	}
	return value, err
}

// enter comes before each touch of a path. It fails where an earlier call is still blocked, since each one costs a thread.
func (a *attempt) enter(path string) error {
	a.at.Store(&path)
	return a.await(a.host.caches().stalls.onWayTo(a.host, path))
}

// await counts the time that an earlier call has been blocked towards this one's timeout.
func (a *attempt) await(earlier *stall) error {
	if earlier == nil {
		return nil
	}
	select {
	case <-earlier.done:
		return nil
	case <-time.After(a.timeout - time.Since(earlier.began)):
		return earlier.err
	}
}

// stall is a call that was given up on.
type stall struct {
	*attempt
	// path is closed to other calls, with all that is under it.
	path  string
	mount Mount
	err   hungError
}

// stalls holds the calls that are still blocked in the kernel.
type stalls struct {
	mu  sync.Mutex
	all []*stall
}

func (s *stalls) add(a *attempt) error {
	blocked := &stall{attempt: a, path: *a.at.Load()}
	blocked.err = hungError("an attempt to read " + blocked.path + " is hung")
	a.host.caches().mounts.expire()
	var remote bool
	if blocked.mount, remote = a.host.mountAt(blocked.path); remote {
		// One file of a local disk can block by itself, as under a virus scanner. A server takes all of its files with it.
		blocked.path = blocked.mount.Point
		blocked.err = hungError(fmt.Sprintf("the mount %s (%s) is hung", blocked.path, blocked.mount.Type))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, blocked)
	return blocked.err
}

// current leaves out the calls that have returned, and those on a filesystem that has been unmounted from under them.
func (s *stalls) current(h *Host) []*stall {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = slices.DeleteFunc(s.all, func(blocked *stall) bool {
		select {
		case <-blocked.done:
			return true
		default:
			mount, _ := h.mountAt(blocked.path)
			return mount.Point != "" && mount.Number != blocked.mount.Number
		}
	})
	return slices.Clone(s.all)
}

func (s *stalls) onWayTo(h *Host, path string) *stall {
	for _, blocked := range s.current(h) {
		if strings.HasPrefix(path+"/", blocked.path+"/") {
			return blocked
		}
	}
	return nil
}

// ofMount returns the oldest stall of the filesystem that holds a path, if that has had its share.
func (s *stalls) ofMount(h *Host, path string) *stall {
	all := s.current(h)
	if len(all) < stallsPerMount {
		return nil
	}
	mount, _ := h.mountAt(path)
	all = slices.DeleteFunc(all, func(blocked *stall) bool { return mount.Point == "" || blocked.mount.Number != mount.Number })
	if len(all) < stallsPerMount {
		return nil
	}
	return all[0]
}
