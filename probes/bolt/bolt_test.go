package bolt

import (
	"bytes"
	"hash/fnv"
	"testing"
)

// database has two headers, a free list and a root. The second header is the newer, and counts 9 pages to the first's 4.
func database() []byte {
	file := make([]byte, 4*4096)
	for i, pages := range []uint64{4, 9} {
		header, sum := file[i*4096+16:], fnv.New64a()
		order.PutUint32(header, 0xed0cdaed)
		order.PutUint32(header[8:], 4096)
		for at, value := range map[int]uint64{16: 3, 32: 2, 40: pages, 48: uint64(i)} {
			order.PutUint64(header[at:], value)
		}
		sum.Write(header[:56])
		order.PutUint64(header[56:], sum.Sum64())
	}
	for number, kind := range map[uint64]uint16{2: 0x10, 3: 0x02} {
		order.PutUint64(file[number*4096:], number)
		order.PutUint16(file[number*4096+8:], kind)
	}
	return file
}

func TestTheNewestValidHeaderCounts(t *testing.T) {
	torn := database()
	torn[4096+16+40]++
	for name, c := range map[string]struct {
		file    []byte
		pages   int64
		damaged bool
	}{
		"sound":         {database(), 9, false},
		"a torn header": {torn, 4, false},
		"cut short":     {database()[:3*4096], 9, true},
		"zeroed":        {make([]byte, 4*4096), 0, true},
	} {
		file := bytes.NewReader(c.file)
		if size, damage := Size(file), Damage(file); size != c.pages*4096 || (damage != "") != c.damaged {
			t.Errorf("%s: got %d bytes and %q", name, size, damage)
		}
	}
}
