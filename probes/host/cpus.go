package host

import (
	"context"
	"path/filepath"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/cpu"
)

// CPUs counts logical processors. It is 0 when they cannot be counted.
func (h *Host) CPUs(ctx context.Context) int64 {
	ctx = context.WithValue(ctx, common.EnvKey, common.EnvMap{
		common.HostProcEnvKey: filepath.Join(h.root, "/proc"),
		common.HostSysEnvKey:  filepath.Join(h.root, "/sys"),
	})
	count, _ := cpu.CountsWithContext(ctx, true)
	return int64(count)
}
