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
	entry, _ := h.filesystems.LoadOrStore(path, &flight.Single[Filesystem]{Keep: oneRound})
	single, _ := entry.(*flight.Single[Filesystem])
	ctx, cancel := flight.WithPatience(ctx, FilesystemPatience, ErrHung)
	defer cancel()
	filesystem, err := single.Do(ctx, func() (Filesystem, error) { return h.nearestFilesystem(path) })
	if err != nil && ctx.Err() != nil {
		return Filesystem{}, context.Cause(ctx)
	}
	return filesystem, err
}

func (h *Host) nearestFilesystem(path string) (Filesystem, error) {
	for {
		filesystem, err := call(h, path, h.statFilesystem)
		parent := filepath.Dir(path)
		if !errors.Is(err, fs.ErrNotExist) || parent == path {
			return filesystem, err
		}
		path = parent
	}
}
