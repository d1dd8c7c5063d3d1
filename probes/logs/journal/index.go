package journal

import (
	"slices"
	"sort"
)

// index is a file's own list of the entries that hold one value, oldest first. The file keeps the first in the data
// object, and the rest in a chain of arrays that double in size, so any of them is a few reads away.
type index struct {
	file   *file
	first  uint64
	arrays []array
	length int
	// also lists the other data objects that an entry must hold.
	also []uint64
}

// array holds the entries of an index from start on.
type array struct {
	items uint64
	start int
}

// maxEntries is how many of the smallest entries fit in a file of 64 GiB.
const maxEntries = 1 << 30

// index returns nil when the file has no entry that can match.
func (f *file) index(match Match) *index {
	var offsets []uint64
	for _, value := range match {
		offset := f.find(value)
		if offset == 0 {
			return nil
		}
		offsets = append(offsets, offset)
	}
	// The rarest value has the fewest entries to look through.
	var rarest []byte
	for _, offset := range offsets {
		if data, _, err := f.object(offset, dataObject, 64); err == nil && (rarest == nil || le.Uint64(data[56:]) < le.Uint64(rarest[56:])) {
			rarest = data
		}
	}
	if rarest == nil {
		return nil
	}
	x := &index{file: f, first: le.Uint64(rarest[40:]), length: 1, also: offsets}
	stated := int(min(le.Uint64(rarest[56:]), maxEntries))
	for next := le.Uint64(rarest[48:]); x.length < stated && len(x.arrays) < maxArrays; {
		start, size, err := f.object(next, arrayObject, arrayItemsAt)
		if err != nil {
			break
		}
		x.arrays = append(x.arrays, array{items: next + arrayItemsAt, start: x.length})
		x.length += int(min((size-arrayItemsAt)/f.pick(8, 4), maxEntries))
		next = le.Uint64(start[16:])
	}
	x.length = min(x.length, stated)
	x.dropLostTail()
	return x
}

// dropLostTail leaves out the entries that the index names but the file has lost, as after a power cut.
func (x *index) dropLostTail() {
	lost := func(i int) bool { _, err := x.at(i); return err != nil }
	if x.length > 0 && lost(x.length-1) {
		x.length = sort.Search(x.length, lost)
	}
}

func (x *index) at(i int) (record, error) {
	if i == 0 {
		return x.file.record(x.first)
	}
	a := x.arrays[sort.Search(len(x.arrays), func(n int) bool { return x.arrays[n].start > i })-1]
	itemSize := x.file.pick(8, 4)
	item, err := x.file.read(a.items+uint64(i-a.start)*itemSize, itemSize)
	if err != nil {
		return record{}, err
	}
	return x.file.record(x.file.offsetIn(item))
}

func (x *index) matches(r record) bool {
	return !slices.ContainsFunc(x.also, func(offset uint64) bool { return !slices.Contains(r.fields, offset) })
}

// after returns the number of the first entry that is newer than a position.
func (x *index) after(p Position) int {
	return sort.Search(x.length, func(i int) bool {
		r, err := x.at(i)
		return err != nil || r.Compare(p) > 0
	})
}

// cursor walks an index in one direction.
type cursor struct {
	*index
	next, step int
	current    record
}

// advance moves to the next entry that matches. Each entry that it passes over is taken from the allowance.
func (c *cursor) advance(allowance *int) bool {
	for c.next >= 0 && c.next < c.length && *allowance > 0 {
		r, err := c.at(c.next)
		c.next += c.step
		if err == nil && c.matches(r) {
			c.current = r
			return true
		}
		*allowance--
	}
	return false
}

// lastNotOf returns the newest entry before those of a boot, which are the last in any file that has them.
func (x *index) lastNotOf(boot ID) (record, bool) {
	first := sort.Search(x.length, func(i int) bool {
		r, err := x.at(i)
		return err != nil || r.Boot == boot
	})
	if first == 0 {
		return record{}, false
	}
	r, err := x.at(first - 1)
	return r, err == nil
}
