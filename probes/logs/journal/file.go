package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"
)

// The layout is that of systemd's "Journal File Format". Every offset in a file is checked before it is used, since the
// file may be damaged, cut short or half written.
const (
	signature = "LPKSHHRH"
	// headerSize is the part of the header that every version has.
	headerSize = 208

	flagKeyedHash = 1 << 2
	flagCompact   = 1 << 4
	knownFlags    = 1<<5 - 1

	objectHeaderSize = 16
	entryItemsAt     = 64
	arrayItemsAt     = 24

	// These bound the work that a damaged file can cause. Each is far above what journald writes.
	maxFields    = 1024
	maxHashChain = 1024
	maxArrays    = 4096
	// maxStoredField is the largest field that is read. A line of a daemon's output has at most 48 KiB.
	maxStoredField = 1 << 20
	maxKnownFields = 2048
)

type objectType byte

const (
	dataObject  objectType = 1
	entryObject objectType = 3
	arrayObject objectType = 6
)

var (
	errDamaged = errors.New("the journal file is damaged")
	le         = binary.LittleEndian
)

// file is one journal file. It is read with pread and not mapped, so that it adds nothing to the RSS, and a file that
// shrinks cannot crash the reader.
type file struct {
	io.ReaderAt
	id, series ID
	flags      uint32
	// table and buckets locate the hash table of the fields' values.
	table, buckets uint64
	// newest is the position of the last entry, as far as the header tells.
	newest Position
	// known holds the values that entries share, by offset, which saves most of the reads.
	known      map[uint64]string
	decompress *decompressor
}

func parseFile(r io.ReaderAt, d *decompressor) (*file, error) {
	f := &file{ReaderAt: r, decompress: d}
	header, err := f.read(0, headerSize)
	if err != nil || string(header[:8]) != signature {
		return nil, errors.New("it is not a journal file")
	}
	if f.flags = le.Uint32(header[12:]); f.flags&^knownFlags != 0 {
		return nil, fmt.Errorf("its format is newer than nodevet (flags %#x)", f.flags)
	}
	f.id, f.series = ID(header[24:]), ID(header[72:])
	f.table, f.buckets = le.Uint64(header[104:]), le.Uint64(header[112:])/16
	f.newest = Position{Series: f.series, Sequence: le.Uint64(header[160:]), Time: microseconds(header[192:])}
	return f, nil
}

func microseconds(b []byte) time.Time { return time.UnixMicro(int64(le.Uint64(b))) }

func (f *file) read(offset, size uint64) ([]byte, error) {
	b := make([]byte, size)
	if n, _ := f.ReadAt(b, int64(offset)); n < len(b) {
		return nil, errDamaged
	}
	return b, nil
}

// object reads the first bytes of an object, and returns its whole size.
func (f *file) object(offset uint64, want objectType, first uint64) (start []byte, size uint64, err error) {
	if offset < headerSize || offset%8 != 0 {
		return nil, 0, errDamaged
	}
	start, err = f.read(offset, max(first, objectHeaderSize))
	if err != nil || objectType(start[0]) != want || le.Uint64(start[8:]) < first {
		return nil, 0, errDamaged
	}
	return start, le.Uint64(start[8:]), nil
}

// pick returns the size that a part has in this file's format.
func (f *file) pick(regular, compact uint64) uint64 {
	if f.flags&flagCompact != 0 {
		return compact
	}
	return regular
}

func (f *file) offsetIn(item []byte) uint64 {
	if f.flags&flagCompact != 0 {
		return uint64(le.Uint32(item))
	}
	return le.Uint64(item)
}

// value returns the NAME=value in a data object.
func (f *file) value(offset uint64) (string, error) {
	if value, ok := f.known[offset]; ok {
		return value, nil
	}
	payloadAt := f.pick(64, 72)
	start, size, err := f.object(offset, dataObject, payloadAt)
	if err != nil {
		return "", err
	}
	payload, err := f.read(offset+payloadAt, min(size-payloadAt, maxStoredField))
	if err == nil {
		payload, err = f.decompress.field(start[1], payload)
	}
	if err != nil {
		return "", err
	}
	value := string(payload[:min(len(payload), maxField)])
	if shareable := len(value) < 256 && !bytes.HasPrefix(payload, []byte("MESSAGE=")); shareable {
		if f.known == nil || len(f.known) >= maxKnownFields {
			f.known = map[uint64]string{}
		}
		f.known[offset] = value
	}
	return value, nil
}

// find returns the offset of the data object that holds a NAME=value, or 0.
func (f *file) find(value string) uint64 {
	if f.buckets == 0 {
		return 0
	}
	hash := f.hash([]byte(value))
	bucket, err := f.read(f.table+hash%f.buckets*16, 8)
	if err != nil {
		return 0
	}
	offset := le.Uint64(bucket)
	for range maxHashChain {
		data, _, err := f.object(offset, dataObject, 32)
		if err != nil {
			break
		}
		if le.Uint64(data[16:]) == hash {
			if found, _ := f.value(offset); found == value {
				return offset
			}
		}
		offset = le.Uint64(data[24:])
	}
	return 0
}

// record is an entry whose fields have not been read yet.
type record struct {
	Position
	file   *file
	fields []uint64
}

func (f *file) record(offset uint64) (record, error) {
	start, size, err := f.object(offset, entryObject, entryItemsAt)
	if err != nil || le.Uint64(start[16:]) == 0 {
		return record{}, errDamaged
	}
	itemSize := f.pick(16, 4)
	count := min((size-entryItemsAt)/itemSize, maxFields)
	items, err := f.read(offset+entryItemsAt, count*itemSize)
	if err != nil {
		return record{}, err
	}
	r := record{file: f, fields: make([]uint64, count), Position: Position{
		Series: f.series, Sequence: le.Uint64(start[16:]), Time: microseconds(start[24:]),
		Uptime: time.Duration(le.Uint64(start[32:])) * time.Microsecond, Boot: ID(start[40:]),
	}}
	for i := range count {
		r.fields[i] = f.offsetIn(items[i*itemSize:])
	}
	return r, nil
}

func (r record) entry() Entry {
	entry := Entry{Position: r.Position, fields: make([]string, 0, len(r.fields))}
	size := 0
	for _, offset := range r.fields {
		// A field that cannot be read, such as a core dump, costs the entry only that field.
		if value, err := r.file.value(offset); err == nil {
			entry.fields = append(entry.fields, value)
			if size += len(value); size > maxStoredField {
				break
			}
		}
	}
	return entry
}
