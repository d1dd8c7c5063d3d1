package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/shirou/gopsutil/v3/common"
	"github.com/shirou/gopsutil/v3/mem"
)

// Memory is the host's physical memory, in bytes.
type Memory struct {
	Total int64
	Free  int64
	// Available is the operating system's own estimate, which is not the kubelet's signal.
	Available int64
}

// Memory reads the size of physical memory.
func (h *Host) Memory(ctx context.Context) (Memory, error) {
	stat, err := mem.VirtualMemoryWithContext(h.gopsutilContext(ctx))
	if err != nil {
		return Memory{}, err
	}
	if stat.Total == 0 {
		// gopsutil swallows the error of a file that it cannot open.
		_, err := h.ReadFile("/proc/meminfo")
		return Memory{}, cmp.Or(err, errors.New("/proc/meminfo has no MemTotal"))
	}
	return Memory{Total: int64(stat.Total), Free: int64(stat.Free), Available: int64(stat.Available)}, nil
}

// gopsutilContext points gopsutil at this host's root.
func (h *Host) gopsutilContext(ctx context.Context) context.Context {
	return context.WithValue(ctx, common.EnvKey, common.EnvMap{
		common.HostProcEnvKey: filepath.Join(h.root, "/proc"),
		common.HostSysEnvKey:  filepath.Join(h.root, "/sys"),
	})
}
