package runtime

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"nodevet/probes/health"
	"nodevet/probes/logs"
	"nodevet/probes/logs/logfile"
	"nodevet/probes/logs/signature"
)

// withDamagedDatabase looks at containerd's metadata database itself, which names the file, and needs no log.
func (c *healthCheck) withDamagedDatabase(ctx context.Context, result health.Result) health.Result {
	// Words that name something else, or a stop that was asked for, rule the database out.
	said := result.Evidence.Because + result.Evidence.Quote.Text
	if c.Runtime.Program(ctx) != "containerd" || said != "" && !logs.ContainsAny(said, "bolt", "meta.db") {
		return result
	}
	root := c.Runtime.ImageDir(ctx)
	if strings.HasPrefix(filepath.Base(root), "io.containerd.") {
		root = filepath.Dir(root)
	}
	path := filepath.Join(root, "io.containerd.metadata.v1.bolt", "meta.db")
	file, info, err := logfile.Open(c.Host.BestEffort(), path)
	if err != nil {
		return result
	}
	defer file.Close()
	// containerd starts afresh on an empty file.
	damage := boltDamage(file)
	if damage == "" || info.Size() == 0 {
		return result
	}
	if result.Cause == "" {
		result.Cause = damage
		result = result.Because("its metadata database %s is damaged: %s", path, damage)
	}
	return result.WithRemedy("%s", signature.DatabaseRemedy(path))
}

// boltDamage reads the pages that bbolt reads as it opens a file: two headers, and the two pages that the newer points to.
func boltDamage(file io.ReaderAt) string {
	const (
		magic                              = 0xed0cdaed
		pageHeader, headerSum              = 16, 56
		branchPage, leafPage, freeListPage = 0x01, 0x02, 0x10
	)
	order, pageSize := binary.NativeEndian, uint64(os.Getpagesize())
	page := func(number uint64) []byte {
		start := make([]byte, pageHeader+headerSum+8)
		_, _ = file.ReadAt(start, int64(number*pageSize)) // A page that is not there reads as blank.
		return start
	}
	var newest []byte
	for number := range uint64(2) {
		header, sum := page(number)[pageHeader:], fnv.New64a()
		sum.Write(header[:headerSum])
		if order.Uint32(header) == magic && order.Uint64(header[headerSum:]) == sum.Sum64() && (newest == nil || order.Uint64(header[48:]) > order.Uint64(newest[48:])) {
			newest, pageSize = header, uint64(order.Uint32(header[8:]))
		}
	}
	if newest == nil {
		return "neither of its headers is valid"
	}
	is := func(number uint64, kinds uint16) bool {
		start := page(number)
		return order.Uint64(start) == number && order.Uint16(start[8:])&kinds != 0
	}
	if freeList := order.Uint64(newest[32:]); !is(order.Uint64(newest[16:]), branchPage|leafPage) || freeList != math.MaxUint64 && !is(freeList, freeListPage) {
		return "the pages that its header points to are lost"
	}
	return ""
}
