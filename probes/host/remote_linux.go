package host

import (
	"context"
	"errors"
	"slices"
	"sync"

	"nodevet/probes/bounded"
	"nodevet/probes/health"
)

// currentMounts bypasses the cache, since a scan must also avoid a volume that was mounted a moment ago.
func (h *Host) currentMounts() ([]Mount, error) {
	table, err := h.ReadFile(mountinfo)
	return parseMounts(string(table)), err
}

// remoteOf picks the mounts to stay out of. A remote root is not among them, since every path leads through it.
func remoteOf(mounts []Mount) []Mount {
	return slices.DeleteFunc(slices.Clone(mounts), func(m Mount) bool { return !m.Remote() || m.Point == "/" })
}

// isIn reports whether the way to a path leads into one of the mounts.
func isIn(mounts []Mount, path string) bool { return MountOf(mounts, path).Point != "" }

// HungMounts returns every mount of the network filesystems that do not answer within HungMountsTimeout.
func (h *Host) HungMounts(ctx context.Context) []Mount {
	// Each one that hangs keeps a thread until its server is back.
	const most = 16
	all, _ := h.BestEffort().Mounts()
	var remote []Mount
	for _, mount := range all {
		if mount.Remote() && mount.Type != autofs && len(remote) < most && !slices.ContainsFunc(remote, mount.SameFilesystem) {
			remote = append(remote, mount)
		}
	}
	ctx, cancel := bounded.WithTimeout(ctx, HungMountsTimeout, health.ErrHung)
	defer cancel()
	var group sync.WaitGroup
	for i, mount := range remote {
		group.Go(func() {
			if _, err := h.Filesystem(ctx, mount.Point); !errors.Is(err, health.ErrHung) {
				remote[i].Point = ""
			}
		})
	}
	group.Wait()
	hung := slices.DeleteFunc(remote, func(mount Mount) bool { return mount.Point == "" })
	return slices.DeleteFunc(slices.Clone(all), func(mount Mount) bool { return !slices.ContainsFunc(hung, mount.SameFilesystem) })
}
