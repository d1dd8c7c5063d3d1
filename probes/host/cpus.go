package host

import (
	"context"

	"github.com/shirou/gopsutil/v3/cpu"
)

// CPUs counts logical processors. It is 0 when they cannot be counted.
func (h *Host) CPUs(ctx context.Context) int64 {
	count, _ := cpu.CountsWithContext(h.gopsutilContext(ctx), true)
	return int64(count)
}
