package host

import "github.com/shirou/gopsutil/v3/mem"

// Memory reads the size of physical memory.
func (*Host) Memory() (Memory, error) {
	stat, err := mem.VirtualMemory()
	if err != nil {
		return Memory{}, err
	}
	return Memory{Total: int64(stat.Total), Free: int64(stat.Free), Available: int64(stat.Available)}, nil
}
