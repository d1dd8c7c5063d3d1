package kernel

import (
	"cmp"
	"context"
	"strings"
	"time"

	"nodevet/probes/host"
)

// home is a directory that the node cannot do without.
type home struct {
	// holds says what is kept there.
	holds, path string
	// point is the mount that the path's links led to when that last answered, and otherwise the path itself.
	point string
	// filesystem and err are from when the layout was read.
	filesystem host.Filesystem
	err        error
}

// layout is where the node keeps what it needs.
type layout struct {
	homes               []home
	kubeletDir, podLogs string
}

// The homes whose filesystems the checks of nodefs and imagefs also read.
const (
	kubeletHome = "the kubelet's directory"
	runtimeHome = "the runtime's images"
)

func (m *monitor) readLayout(ctx context.Context) *layout {
	settings := m.Kubelet.Look(ctx).Settings
	kubeletDir, podLogs := settings.RootDir, settings.PodLogsDir
	found := &layout{kubeletDir: kubeletDir, podLogs: podLogs}
	for _, h := range []home{
		{holds: kubeletHome, path: kubeletDir}, {holds: runtimeHome, path: m.Runtime.ImageDir(ctx)},
		{holds: "the pods' logs", path: podLogs}, {holds: "the root filesystem", path: host.ForOS("/", `C:\`)},
	} {
		if h.path != "" {
			h.filesystem, h.err = m.Host.Filesystem(ctx, h.path)
			h.point = cmp.Or(h.filesystem.Point, m.layout.Load().pointOf(h.path), h.path)
			found.homes = append(found.homes, h)
		}
	}
	m.layout.Store(found)
	return found
}

// knownLayout does not wait for a disk that is failing, since that is just when it is asked.
func (m *monitor) knownLayout(ctx context.Context) *layout {
	if known := m.layout.Load(); known != nil {
		return known
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return m.readLayout(ctx)
}

func (l *layout) pointOf(path string) string {
	if l != nil {
		for _, h := range l.homes {
			if h.path == path {
				return h.point
			}
		}
	}
	return ""
}

// mountIn returns the mount that holds the home now: the deepest, and of those the latest.
func (h home) mountIn(mounts []host.Mount) (holder host.Mount) {
	for _, mount := range mounts {
		if isUnder(h.point, mount.Point) && len(mount.Point) >= len(holder.Point) {
			holder = mount
		}
	}
	return holder
}

func isUnder(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}
