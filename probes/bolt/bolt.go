// Package bolt reads the headers of a bbolt database, as containerd and etcd keep, without taking its lock.
package bolt

import (
	"encoding/binary"
	"hash/fnv"
	"io"
	"math"
	"os"
)

const (
	magic                                   = 0xed0cdaed
	pageHeader                              = 16
	pageSizeAt, rootAt, freeListAt, pagesAt = 8, 16, 32, 40
	transactionAt, sumAt                    = 48, 56
	branchPage, leafPage, freeListPage      = 0x01, 0x02, 0x10
)

var order = binary.NativeEndian

// pageStart reads a page that is not there as blank.
func pageStart(file io.ReaderAt, number, pageSize uint64) []byte {
	start := make([]byte, pageHeader+sumAt+8)
	_, _ = file.ReadAt(start, int64(number*pageSize))
	return start
}

// newestHeader picks from the two, which are written in turn. It is nil if neither is valid.
func newestHeader(file io.ReaderAt) (newest []byte, pageSize uint64) {
	pageSize = uint64(os.Getpagesize())
	for number := range uint64(2) {
		header, sum := pageStart(file, number, pageSize)[pageHeader:], fnv.New64a()
		sum.Write(header[:sumAt])
		valid := order.Uint32(header) == magic && order.Uint64(header[sumAt:]) == sum.Sum64()
		if valid && (newest == nil || order.Uint64(header[transactionAt:]) > order.Uint64(newest[transactionAt:])) {
			newest, pageSize = header, uint64(order.Uint32(header[pageSizeAt:]))
		}
	}
	return newest, pageSize
}

// Size is that of the pages in use, or 0 if the file does not tell. The file itself grows ahead of that, by up to 16 MiB.
func Size(file io.ReaderAt) int64 {
	header, pageSize := newestHeader(file)
	if header == nil {
		return 0
	}
	return int64(pageSize * order.Uint64(header[pagesAt:]))
}

// Damage says what is wrong, if anything, with the pages that bbolt reads as it opens a file.
func Damage(file io.ReaderAt) string {
	header, pageSize := newestHeader(file)
	if header == nil {
		return "neither of its headers is valid"
	}
	is := func(number uint64, kinds uint16) bool {
		start := pageStart(file, number, pageSize)
		return order.Uint64(start) == number && order.Uint16(start[8:])&kinds != 0
	}
	if freeList := order.Uint64(header[freeListAt:]); !is(order.Uint64(header[rootAt:]), branchPage|leafPage) || freeList != math.MaxUint64 && !is(freeList, freeListPage) {
		return "the pages that its header points to are lost"
	}
	return ""
}
