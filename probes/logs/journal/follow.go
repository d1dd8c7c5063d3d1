package journal

import (
	"slices"
	"strings"
	"time"

	"nodevet/probes/host"
)

// relistEvery is how soon a file that is new, and did not come of a rotation, is noticed.
const relistEvery = 2 * time.Minute

// Follower reads the entries that are added to the journal. It holds no file open between readings, so that a deleted
// one frees its space.
type Follower struct {
	Host    *host.Host
	Matches []Match
	// Position is that of the last entry that was read. The caller may set it before the first reading.
	Position Position

	active []string
	listed time.Time
	// ends holds where each active file ended at the last complete reading.
	ends map[ID]uint64
}

// Read gives the entries after Position, oldest first, until yield returns false. When the files' headers show that
// nothing was added, it reads no more than those.
func (f *Follower) Read(yield func(Entry) bool) error {
	ends, rotated := f.lookAtActive()
	if !rotated && !f.grew(ends) {
		return nil
	}
	paths := f.active
	if rotated {
		var err error
		if paths, err = list(f.Host); err != nil {
			return err
		}
		f.active = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return strings.Contains(path, "@") })
		f.listed = time.Now()
		ends, _ = f.lookAtActive()
	}
	j, err := open(f.Host, paths)
	if err != nil {
		return err
	}
	defer j.Close()
	j.files = slices.DeleteFunc(j.files, func(file *file) bool {
		return file.series == f.Position.Series && file.newest.Sequence <= f.Position.Sequence
	})
	f.ends = nil
	for entry := range j.After(f.Position, f.Matches...) {
		if f.Position = entry.Position; !yield(entry) {
			return nil
		}
	}
	f.ends = ends
	return nil
}

// lookAtActive returns where the active files end, and whether the directories must be listed again.
func (f *Follower) lookAtActive() (ends map[ID]uint64, rotated bool) {
	j, err := open(f.Host, f.active)
	if err != nil {
		return nil, true
	}
	defer j.Close()
	ends = map[ID]uint64{}
	rotated = len(j.files) != len(f.ends) || time.Since(f.listed) > relistEvery
	for _, file := range j.files {
		ends[file.id] = file.newest.Sequence
		if _, known := f.ends[file.id]; !known {
			rotated = true
		}
	}
	return ends, rotated
}

func (f *Follower) grew(ends map[ID]uint64) bool {
	for id, end := range ends {
		if f.ends[id] != end {
			return true
		}
	}
	return false
}
