package logfile

import (
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
)

// Position is how far a file has been read, in a form that holds none of its text.
type Position struct {
	Offset int64 `json:"offset"`
	// Mark is a checksum of the bytes before the offset.
	Mark uint32 `json:"mark"`
}

// Position returns where the next reading starts.
func (f *Follower) Position() Position { return Position{f.offset, crc32.ChecksumIEEE(f.mark)} }

// Started reports whether the first reading, which is that of the backlog, is over.
func (f *Follower) Started() bool { return f.started }

// Resume makes the first reading start where an earlier follower stopped, in the file or in what it was rotated to.
// If neither has that place, all of the file is new.
func (f *Follower) Resume(at Position) {
	f.started = true
	dir, name := filepath.Split(f.Path)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	for _, candidate := range slices.Insert(f.Host.Names(dir), 0, name) {
		if at.Offset <= 0 || !strings.HasPrefix(candidate, stem) {
			continue
		}
		file, info, err := Open(f.Host, dir+candidate)
		if err != nil {
			continue
		}
		mark := make([]byte, min(markSize, at.Offset))
		_, err = file.ReadAt(mark, at.Offset-int64(len(mark)))
		_ = file.Close()
		if err == nil && crc32.ChecksumIEEE(mark) == at.Mark {
			if f.offset, f.mark = at.Offset, mark; candidate != name {
				f.last = info
			}
			return
		}
	}
}
