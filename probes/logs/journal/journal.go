// Package journal reads the systemd journal from its files, with no child process and no libsystemd.
//
// It goes by each file's own index of values, so the cost depends on how many entries are read, not on the journal's size.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"syscall"

	"nodevet/probes/host"
	"nodevet/probes/logs/logfile"
)

const (
	// maxFiles is above the 100 that journald keeps by default in each of its two directories.
	maxFiles = 256
	// maxPassedOver bounds the entries that one reading looks at and does not return.
	maxPassedOver = 100_000
)

// ErrNone means that the host keeps no journal.
var ErrNone = fmt.Errorf("the host has no systemd journal: %w", fs.ErrNotExist)

// Journal is the host's journal as it was when it was opened. It is not safe for concurrent use.
type Journal struct {
	files      []*file
	handles    []*os.File
	decompress decompressor
}

// Open opens the journal's files. One that is damaged is left out, unless no other can be read.
func Open(h *host.Host) (*Journal, error) {
	paths, err := list(h)
	if err != nil {
		return nil, err
	}
	return open(h, paths)
}

// list gives the journal's files, those that are being written first and then the newest. One whose name ends in "~"
// was not closed cleanly.
func list(h *host.Host) (paths []string, err error) {
	names := func(dir string) (found []string) {
		entries, dirErr := h.ReadDir(dir)
		if !errors.Is(dirErr, fs.ErrNotExist) && !errors.Is(dirErr, syscall.ENOTDIR) {
			err = cmp.Or(err, dirErr)
		}
		for _, entry := range entries {
			found = append(found, entry.Name())
		}
		return found
	}
	machine, _ := h.ReadFile("/etc/machine-id") // Without it, every machine's files are read.
	for _, root := range []string{"/run/log/journal/", "/var/log/journal/"} {
		dirs := slices.DeleteFunc(names(root), func(dir string) bool { return dir == "remote" })
		// A cloned machine still has the files of the one that it was cloned from.
		if own := strings.TrimSpace(string(machine)); slices.Contains(dirs, own) {
			dirs = []string{own}
		}
		for _, dir := range dirs {
			for _, name := range names(root + dir) {
				if strings.HasSuffix(strings.TrimSuffix(name, "~"), ".journal") {
					paths = append(paths, root+dir+"/"+name)
				}
			}
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(age(b), age(a)) })
	return paths[:min(len(paths), maxFiles)], err
}

// age orders files by the time in their names, which is in hexadecimal of a fixed width.
func age(path string) string {
	name, _, _ := strings.Cut(path[strings.LastIndexByte(path, '/'):], ".journal")
	_, stamp, archived := strings.Cut(name, "@")
	if !archived {
		return "~"
	}
	if parts := strings.Split(stamp, "-"); len(parts) == 3 {
		return parts[2]
	}
	return stamp
}

func open(h *host.Host, paths []string) (*Journal, error) {
	j := &Journal{}
	var firstErr error
	for _, path := range paths {
		switch err := j.add(h, path); {
		case errors.Is(err, fs.ErrPermission): // A user may read their own file, which has nothing of the system's.
			j.Close()
			return nil, err
		case !errors.Is(err, fs.ErrNotExist):
			firstErr = cmp.Or(firstErr, err)
		}
	}
	if len(j.files) == 0 {
		return nil, cmp.Or(firstErr, ErrNone)
	}
	return j, nil
}

func (j *Journal) add(h *host.Host, path string) error {
	handle, _, err := logfile.Open(h, path)
	if err != nil {
		return err
	}
	f, err := parseFile(handle, &j.decompress)
	if err != nil {
		_ = handle.Close()
		return fmt.Errorf("%s: %w", path, err)
	}
	j.files, j.handles = append(j.files, f), append(j.handles, handle)
	return nil
}

// Close closes the files.
func (j *Journal) Close() {
	for _, handle := range j.handles {
		_ = handle.Close()
	}
}

// Backward gives the entries that fit any of the matches, newest first.
func (j *Journal) Backward(matches ...Match) iter.Seq[Entry] {
	return j.merge(matches, -1, func(x *index) int { return x.length - 1 })
}

// After gives the entries that fit any of the matches and are newer than a position, oldest first.
func (j *Journal) After(p Position, matches ...Match) iter.Seq[Entry] {
	return j.merge(matches, 1, func(x *index) int { return x.after(p) })
}

func (j *Journal) merge(matches []Match, step int, start func(*index) int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		allowance := maxPassedOver
		var cursors []*cursor
		for _, x := range j.indexes(matches) {
			if c := (&cursor{index: x, next: start(x), step: step}); c.advance(&allowance) {
				cursors = append(cursors, c)
			}
		}
		var last Position
		for len(cursors) > 0 {
			c := slices.MinFunc(cursors, func(a, b *cursor) int { return step * a.current.Compare(b.current.Position) })
			// An entry can fit two matches, or be in two files while journald moves it from /run to /var.
			if r := c.current; r.Series == last.Series && r.Sequence == last.Sequence {
				allowance--
			} else if last = r.Position; !yield(r.entry()) {
				return
			}
			if !c.advance(&allowance) {
				c.file.known = nil
				cursors = slices.DeleteFunc(cursors, func(other *cursor) bool { return other == c })
			}
		}
	}
}

func (j *Journal) indexes(matches []Match) []*index {
	var found []*index
	for _, f := range j.files {
		for _, match := range matches {
			if x := f.index(match); x != nil {
				found = append(found, x)
			}
		}
	}
	return found
}

// BootBefore returns the last boot before the given one that has a kernel log here.
func (j *Journal) BootBefore(boot ID) (ID, bool) {
	var newest record
	for _, x := range j.indexes([]Match{{"_TRANSPORT=kernel"}}) {
		if r, found := x.lastNotOf(boot); found && (newest.file == nil || r.Compare(newest.Position) > 0) {
			newest = r
		}
	}
	return newest.Boot, newest.file != nil
}

// CurrentBoot returns the id of the boot that the host is in. It is zero when that cannot be read.
func CurrentBoot(h *host.Host) ID {
	text, _ := h.ReadFile("/proc/sys/kernel/random/boot_id")
	return ParseID(string(text))
}
