package host

import (
	"cmp"
	"math"
	"os"
	"path"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

const (
	// maxDepth bounds the open directories of a walk, and with them its memory.
	maxDepth = 128
	// dominantShare is how much of a directory one entry must hold to be named in its place.
	dominantShare = 0.9
	// sampleShare is the part of its cache that a count of inodes spends on finding out whether a tree has hard links.
	sampleShare   = 8
	blockSize     = 512
	openDirectory = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
)

// Weight is how much a file counts for.
type Weight func(*unix.Stat_t) int64

// ByBytes weighs a file by the blocks that it takes, so that a sparse one counts for little.
func ByBytes(stat *unix.Stat_t) int64 { return stat.Blocks * blockSize }

// ByInodes weighs every file the same.
func ByInodes(*unix.Stat_t) int64 { return 1 }

// Walker measures trees on one filesystem. It follows no link inside a tree, and touches no mount point.
type Walker struct {
	// Mount holds the path that the walker was made for.
	Mount Mount

	host   *Host
	weight Weight
	// uniform marks a weight that counts even a file of which nothing is known.
	uniform bool
	budget  *Budget
	mounts  []Mount
	remote  []Mount
	points  map[string]bool
	// measured holds the inode of each tree's root, so that no later tree counts it again, even by a bind mount.
	measured map[uint64]bool
	device   uint64
	// sampleUntil is the use of the cache past which the tree in hand has its files counted by name, where that will do.
	sampleUntil int64
	// sampled and linked count the files of that tree that were looked up, and those of them that have other names.
	sampled, linked int
	// path and stat belong to the entry in hand.
	path []byte
	stat unix.Stat_t
}

// Tree is the weight of a directory.
type Tree struct {
	Total int64
	// Bulk is the deepest path that holds nearly all of it.
	Bulk      string
	BulkTotal int64
}

type subtree struct {
	total, bulkTotal float64
	// bulk is relative to the subtree, and empty for the subtree itself.
	bulk string
}

// NewWalker returns a walker for the filesystem that holds a path.
func (h *Host) NewWalker(dir string, weight Weight, budget *Budget) (*Walker, error) {
	mounts, err := h.currentMounts()
	if err != nil {
		return nil, err
	}
	w := &Walker{
		host: h, weight: weight, uniform: weight(&unix.Stat_t{}) == 1, budget: budget, mounts: mounts,
		points: map[string]bool{}, measured: map[uint64]bool{},
	}
	for _, mount := range w.mounts {
		w.points[mount.Point] = true
	}
	w.remote = remoteOf(mounts)
	_, w.Mount = w.resolve(dir)
	return w, nil
}

// resolve follows the links in a configured path, such as a /var/lib/kubelet that was moved, up to the first remote mount.
func (w *Walker) resolve(dir string) (string, Mount) {
	root := cmp.Or(w.host.root, "/")
	local, err := securejoin.SecureJoinVFS(root, dir, localFiles{w})
	if w.budget.failed(err) {
		return dir, MountOf(w.mounts, dir)
	}
	dir = path.Join("/", strings.TrimPrefix(local, root))
	return dir, MountOf(w.mounts, dir)
}

// localFiles shows whatever is on a remote mount as absent.
type localFiles struct{ *Walker }

func (localFiles) Readlink(local string) (string, error) { return os.Readlink(local) }

func (f localFiles) Lstat(local string) (os.FileInfo, error) {
	if isIn(f.remote, f.host.hostPath(local)) {
		return nil, os.ErrNotExist
	}
	return os.Lstat(local)
}

// Holds reports whether a path is on the walker's filesystem.
func (w *Walker) Holds(dir string) bool {
	_, mount := w.resolve(dir)
	return mount.Number == w.Mount.Number
}

// open returns nil for a directory that is absent, or on another filesystem.
func (w *Walker) open(dir string) (*os.File, string) {
	dir, mount := w.resolve(dir)
	if mount.Number != w.Mount.Number || mount.Remote() || isIn(w.remote, dir) {
		return nil, ""
	}
	return w.openAt(unix.AT_FDCWD, w.host.root+dir), dir
}

func (w *Walker) openAt(parent int, name string) *os.File {
	fd, err := openQuietly(parent, name, openDirectory)
	if w.budget.failed(err) {
		return nil
	}
	return os.NewFile(uintptr(fd), name)
}

// Subdirs names up to limit directories in one on any local filesystem, leaving out links and mount points.
func (w *Walker) Subdirs(dir string, limit int) []string {
	dir, _ = w.resolve(dir)
	if isIn(w.remote, dir) {
		return nil
	}
	file := w.openAt(unix.AT_FDCWD, w.host.root+dir)
	if file == nil {
		return nil
	}
	defer file.Close()
	var subdirs []string
	w.budget.Half(func() {
		for name := range w.budget.names(file) {
			if !w.points[path.Join(dir, name)] && w.statAt(int(file.Fd()), name) && w.isDir() {
				if subdirs = append(subdirs, name); len(subdirs) == limit {
					return
				}
			}
		}
	})
	return subdirs
}

// Measure weighs what is in a directory and in no tree measured before.
func (w *Walker) Measure(dir string) Tree {
	file, resolved := w.open(dir)
	if file == nil {
		return Tree{}
	}
	defer file.Close()
	if unix.Fstat(int(file.Fd()), &w.stat) != nil || w.measured[w.stat.Ino] {
		return Tree{}
	}
	w.measured[w.stat.Ino], w.device = true, w.stat.Dev
	w.path = append(w.path[:0], strings.TrimSuffix(resolved, "/")...)
	var tree subtree
	w.budget.Half(func() {
		w.sampleUntil, w.sampled, w.linked = w.budget.cached+(w.budget.CacheLimit-w.budget.cached)/sampleShare, 0, 0
		tree = w.directory(file, 0)
	})
	return Tree{Total: int64(math.Round(tree.total)), Bulk: path.Join(dir, tree.bulk), BulkTotal: int64(math.Round(tree.bulkTotal))}
}

func (w *Walker) statAt(parent int, name string) bool {
	w.budget.cached += fileCache
	return !w.budget.failed(unix.Fstatat(parent, name, &w.stat, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT))
}

func (w *Walker) isDir() bool { return w.stat.Mode&unix.S_IFMT == unix.S_IFDIR }

func (w *Walker) directory(dir *os.File, depth int) subtree {
	total, fd, length := float64(w.weight(&w.stat)), int(dir.Fd()), len(w.path)
	// On ext4 and XFS a directory has two links, and one more for each directory in it. Elsewhere it may have just one.
	subdirs := int64(w.stat.Nlink) - 2
	var largest subtree
	var largestName string
	for name := range w.budget.names(dir) {
		w.path = append(append(w.path[:length], '/'), name...)
		if subdirs == 0 && w.countsByName() {
			total++
			continue
		}
		entry, isDir := w.entry(fd, name, depth)
		if isDir {
			subdirs--
		}
		if total += entry.total; entry.total > largest.total {
			largest, largestName = entry, name
		}
	}
	if largest.bulkTotal > dominantShare*total {
		return subtree{total: total, bulk: path.Join(largestName, largest.bulk), bulkTotal: largest.bulkTotal}
	}
	return subtree{total: total, bulkTotal: total}
}

// countsByName reports whether to count a file without looking it up, which takes a fiftieth of the cache.
// That does for a weight that is the same for every file, in a tree with next to no hard links.
func (w *Walker) countsByName() bool {
	return w.budget.CacheLimit > 0 && w.budget.cached > w.sampleUntil && w.linked*100 < w.sampled && w.uniform
}

func (w *Walker) entry(parent int, name string, depth int) (weight subtree, isDir bool) {
	// Even a stat of a mount point hangs when its server is gone.
	if w.points[string(w.path)] || !w.statAt(parent, name) {
		return subtree{}, false
	}
	if w.isDir() {
		return w.subdirectory(parent, name, depth), true
	}
	if w.sampled++; w.stat.Nlink > 1 {
		w.linked++
	}
	// Each hard link takes its share, which needs no memory of the files seen.
	share := float64(w.weight(&w.stat)) / float64(max(1, w.stat.Nlink))
	return subtree{total: share, bulkTotal: share}, false
}

func (w *Walker) subdirectory(parent int, name string, depth int) subtree {
	if w.stat.Dev != w.device || w.measured[w.stat.Ino] {
		return subtree{}
	}
	if depth == maxDepth {
		w.budget.Exceeded = true
		return subtree{}
	}
	dir := w.openAt(parent, name)
	if dir == nil {
		return subtree{}
	}
	defer dir.Close()
	return w.directory(dir, depth+1)
}
