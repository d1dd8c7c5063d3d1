package host

import (
	"iter"

	"golang.org/x/sys/unix"
)

// TmpfsUse yields each tmpfs once, by its first mount point, with the bytes that its files take.
func (h *Host) TmpfsUse(budget *Budget, skip func(point string) bool) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		mounts, _ := h.currentMounts()
		seen, remote := map[string]bool{}, remoteOf(mounts)
		for _, mount := range mounts {
			if mount.Type != "tmpfs" || seen[mount.Number] {
				continue
			}
			seen[mount.Number] = true
			if skip(mount.Point) || isIn(remote, mount.Point) || !budget.Spend() {
				continue
			}
			var stat unix.Statfs_t
			// Without mount propagation, a pod sees the filesystem under a late mount instead.
			if unix.Statfs(h.root+mount.Point, &stat) == nil && stat.Type == unix.TMPFS_MAGIC &&
				!yield(mount.Point, int64(stat.Blocks-stat.Bfree)*stat.Frsize) {
				return
			}
		}
	}
}
