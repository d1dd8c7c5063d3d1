package host

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
)

// FilesystemTimeout is how long a filesystem may take to report its size before it counts as hung.
const FilesystemTimeout = 5 * time.Second

// HungMountsTimeout is how long HungMounts waits.
const HungMountsTimeout = 3 * time.Second

// oneRound lets the checks of space and of inodes share a reading.
const oneRound = 20 * time.Millisecond

// Filesystem is the size and state of the filesystem that holds a path.
type Filesystem struct {
	// Mount is the zero value when the mount table cannot be read.
	Mount
	Capacity int64
	// Available is what an ordinary user may still write. Free adds the blocks reserved for root.
	Available int64
	Free      int64
	// Inodes is 0 on a filesystem that does not count them.
	Inodes     int64
	InodesFree int64
}

// Filesystem describes the filesystem that holds a path, or would hold it once it is created.
func (h *Host) Filesystem(ctx context.Context, path string) (Filesystem, error) {
	entry, _ := h.caches().filesystems.LoadOrStore(path, &watchedPath{measuring: bounded.Single[Filesystem]{Keep: oneRound}})
	watched, _ := entry.(*watchedPath)
	filesystem, err := watched.measuring.Do(ctx, func() (Filesystem, error) { return watched.measure(h.BestEffort(), path) })
	if err != nil && ctx.Err() != nil {
		return Filesystem{}, context.Cause(ctx)
	}
	return filesystem, err
}

// watchedPath is a path whose filesystem is measured again and again. Its fields belong to the call in flight.
type watchedPath struct {
	measuring bounded.Single[Filesystem]
	// local is where the path's links led at the time resolved. Following them costs more than measuring.
	local    string
	resolved time.Time
}

func (w *watchedPath) measure(h *Host, path string) (Filesystem, error) {
	// An automount may be unmounted at any moment, and the short way would mount it again.
	if local := w.local; time.Since(w.resolved) < mountsMaxAge && len(h.automounts()) == 0 {
		filesystem, err := withDeadline(h, path, FilesystemTimeout, func(a *attempt) (Filesystem, error) {
			if err := a.enter(filepath.Join("/", strings.TrimPrefix(local, h.root))); err != nil {
				return Filesystem{}, err
			}
			return h.statFilesystem(local)
		})
		if err == nil || errors.Is(err, health.ErrHung) {
			return filesystem, err
		}
	}
	type reading struct {
		Filesystem
		local string
	}
	for nearest := path; ; nearest = filepath.Dir(nearest) {
		found, err := callWithin(h, nearest, FilesystemTimeout, func(local string) (reading, error) {
			local = h.withoutLinks(local)
			filesystem, err := h.statFilesystem(local)
			return reading{filesystem, local}, err
		})
		if w.resolved = (time.Time{}); err == nil && nearest == path {
			w.local, w.resolved = found.local, time.Now()
		}
		if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(nearest) == nearest {
			return found.Filesystem, err
		}
	}
}
