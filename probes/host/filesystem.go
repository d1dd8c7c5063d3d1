package host

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"nodevet/probes/internal/flight"
)

// FilesystemPatience is how long a filesystem may take to report its size before it counts as hung.
const FilesystemPatience = 5 * time.Second

// oneRound lets the checks of space and of inodes share a reading.
const oneRound = 20 * time.Millisecond

// ErrHung means that a filesystem did not answer.
var ErrHung = errors.New("the filesystem does not answer")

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
	entry, _ := h.filesystems.LoadOrStore(path, &watchedPath{flight: flight.Single[Filesystem]{Keep: oneRound}})
	watched, _ := entry.(*watchedPath)
	ctx, cancel := flight.WithPatience(ctx, FilesystemPatience, ErrHung)
	defer cancel()
	filesystem, err := watched.flight.Do(ctx, func() (Filesystem, error) { return watched.measure(h, path) })
	if err != nil && ctx.Err() != nil {
		return Filesystem{}, context.Cause(ctx)
	}
	return filesystem, err
}

// watchedPath is a path whose filesystem is measured again and again. Its fields belong to the call in flight.
type watchedPath struct {
	flight flight.Single[Filesystem]
	// local is where the path's links led at the time resolved. Following them costs more than measuring.
	local    string
	resolved time.Time
}

func (w *watchedPath) measure(h *Host, path string) (Filesystem, error) {
	if time.Since(w.resolved) < mountsMaxAge {
		if filesystem, err := h.statFilesystem(w.local); err == nil {
			return filesystem, nil
		}
	}
	for nearest := path; ; nearest = filepath.Dir(nearest) {
		filesystem, err := call(h, nearest, func(local string) (Filesystem, error) {
			w.local = h.withoutLinks(local)
			return h.statFilesystem(w.local)
		})
		if w.resolved = (time.Time{}); err == nil && nearest == path {
			w.resolved = time.Now()
		}
		if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(nearest) == nearest {
			return filesystem, err
		}
	}
}
