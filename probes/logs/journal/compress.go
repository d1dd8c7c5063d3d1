package journal

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz/lzma"
)

// The flags of a data object. journald compresses the fields that are longer than 512 bytes.
const (
	packedXZ   = 1
	packedLZ4  = 2
	packedZstd = 4
)

// maxField is how much of a field is kept.
const maxField = 64 << 10

// decompressor makes the zstd decoder when one is first needed, and holds it only while the journal is open.
type decompressor struct{ zstd *zstd.Decoder }

func (d *decompressor) field(flags byte, stored []byte) ([]byte, error) {
	switch flags {
	case 0:
		return stored, nil
	case packedXZ:
		return fromXZ(stored)
	case packedLZ4:
		return fromLZ4(stored)
	case packedZstd:
		return d.fromZstd(stored)
	default:
		return nil, errDamaged
	}
}

func (d *decompressor) fromZstd(stored []byte) (_ []byte, err error) {
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(maxStoredField))
		if err != nil {
			return nil, err
		}
	}
	return d.zstd.DecodeAll(stored, nil)
}

// fromLZ4 reads the field's length, and then one block.
func fromLZ4(stored []byte) ([]byte, error) {
	if len(stored) < 8 || le.Uint64(stored) > maxStoredField {
		return nil, errDamaged
	}
	field := make([]byte, le.Uint64(stored))
	n, err := lz4.UncompressBlock(stored[8:], field)
	return field[:n], err
}

// fromXZ goes straight to the stream's one block. A reader of the whole container would allocate the dictionary that
// the block asks for, up to 4 GiB, though none larger than the output is needed.
func fromXZ(stored []byte) ([]byte, error) {
	const streamHeaderSize = 12
	if len(stored) <= streamHeaderSize {
		return nil, errDamaged
	}
	block := min(streamHeaderSize+4*(int(stored[streamHeaderSize])+1), len(stored))
	reader, err := lzma.Reader2Config{DictCap: 2 * maxField}.NewReader2(bytes.NewReader(stored[block:]))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, maxField))
}
