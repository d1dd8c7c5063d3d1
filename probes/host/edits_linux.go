package host

import (
	"bytes"
	"encoding/binary"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// maxWatched bounds the names, and so the share that nodevet takes of root's inotify watches.
	maxWatched = 2048
	// anyName stands for all of a directory that was listed.
	anyName = "*"
	// editEvents leaves out each single write, of which a log has many.
	editEvents = unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB
)

// editWatch has inotify watch each name that a read passes through, whether it exists or not.
type editWatch struct {
	mu    sync.Mutex
	count uint64
	// names is nil while there is no instance of inotify.
	names   map[watchedName]bool
	watches map[string]int32
	fd      int
	// blind marks a name that could not be watched.
	blind bool
	// wanted is true from WatchEdits until Close.
	wanted bool
}

type watchedName struct {
	watch int32
	name  string
}

// WatchEdits is for a program that will read the host again. Without it, Edits returns a new number each time.
func (h *Host) WatchEdits() {
	w := &h.caches().edits
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wanted = true
}

// Edits returns a number that stays the same only while no file that was read since has been edited, made or removed.
// It misses the kernel's own files, a new mount, and an edit that another machine makes to a share.
func (h *Host) Edits() uint64 {
	w := &h.caches().edits
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.names != nil && !w.drain() && !w.blind {
		return w.count
	}
	w.count++
	if w.names == nil && !w.open() {
		return w.count
	}
	// The readers will read again, and so say what matters now.
	for _, watch := range w.watches {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(watch)) //nolint:gosec // A watch is positive.
	}
	w.names, w.watches, w.blind = map[watchedName]bool{}, map[string]int32{}, false
	return w.count
}

func (w *editWatch) open() bool {
	if !w.wanted {
		return false
	}
	var err error
	w.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	return err == nil
}

// Close gives back what Edits holds.
func (h *Host) Close() {
	w := &h.caches().edits
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.names != nil {
		_ = unix.Close(w.fd)
	}
	w.names, w.watches, w.wanted = nil, nil, false
}

func (w *editWatch) drain() (edited bool) {
	var buffer [4096]byte
	for {
		n, _ := unix.Read(w.fd, buffer[:])
		if n <= 0 {
			return edited
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			header, _ := binary.Decode(rest, binary.NativeEndian, &event)
			name := string(bytes.TrimRight(rest[header:][:event.Len], "\x00"))
			edited = edited || event.Mask&unix.IN_Q_OVERFLOW != 0 || w.names[watchedName{event.Wd, name}] || w.names[watchedName{event.Wd, anyName}]
			rest = rest[header:][event.Len:]
		}
	}
}

// watch comes before the read, so that no edit falls between the two. It does nothing until Edits has been called.
func (w *editWatch) watch(dir, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.blind = w.blind || len(w.names) >= maxWatched; w.names == nil || w.blind {
		return
	}
	watch, known := w.watches[dir]
	if !known {
		fd, count := w.fd, w.count
		w.mu.Unlock() // The directory may be on a hung mount.
		added, err := unix.InotifyAddWatch(fd, dir, editEvents)
		w.mu.Lock()
		if err != nil || w.count != count || w.names == nil {
			w.blind = w.blind || err != nil && isFailure(dir, err) // What is absent shows in the directory above it.
			return
		}
		watch = int32(added) //nolint:gosec // The kernel's events give it as that.
		w.watches[dir] = watch
	}
	w.names[watchedName{watch, name}] = true
}
