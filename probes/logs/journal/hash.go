package journal

import (
	"math/bits"

	"github.com/dchest/siphash"
)

// hash places a value in the file's hash table. Files from systemd 246 on use a hash that is keyed by their id.
func (f *file) hash(value []byte) uint64 {
	if f.flags&flagKeyedHash != 0 {
		return siphash.Hash(le.Uint64(f.id[:8]), le.Uint64(f.id[8:]), value)
	}
	return lookup3(value)
}

// lookup3 is Bob Jenkins's hash of that name, with its two results joined as systemd joins them.
func lookup3(value []byte) uint64 {
	seed := 0xdeadbeef + uint32(len(value))
	v := [3]uint32{seed, seed, seed}
	for len(value) > 0 {
		var block [12]byte
		value = value[copy(block[:], value):]
		for i := range v {
			v[i] += le.Uint32(block[4*i:])
		}
		if len(value) > 0 {
			for i, turn := range [...]int{4, 6, 8, 16, 19, 4} {
				x, y, z := &v[i%3], &v[(i+1)%3], &v[(i+2)%3]
				*x = (*x - *z) ^ bits.RotateLeft32(*z, turn)
				*z += *y
			}
			continue
		}
		for i, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
			x, y := &v[(i+2)%3], v[(i+1)%3]
			*x = (*x ^ y) - bits.RotateLeft32(y, turn)
		}
	}
	return uint64(v[2])<<32 | uint64(v[1])
}
