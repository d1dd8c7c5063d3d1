package host

import (
	"path/filepath"

	"github.com/prometheus/procfs"
)

// Swaps lists the devices and files that are in use as swap.
func (h *Host) Swaps() ([]string, error) {
	swaps, err := call(h, "/proc/swaps", func(local string) ([]*procfs.Swap, error) {
		proc, err := procfs.NewFS(filepath.Dir(local))
		if err != nil {
			return nil, err
		}
		return proc.Swaps()
	})
	var names []string
	for _, swap := range swaps {
		names = append(names, swap.Filename)
	}
	return names, err
}
