package host

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// mountsMaxAge bounds the cost of a table with thousands of entries, and so how late a read-only remount is seen.
const mountsMaxAge = 15 * time.Second

// mountsWait is how long a caller waits for a new table before it takes the old one. While many pods start, the kernel
// can take ten seconds to print it.
const mountsWait = time.Second

// Mount is one entry of the host's mount table.
type Mount struct {
	Point    string
	Device   string
	Type     string
	ReadOnly bool
	NoExec   bool
	// Number is the filesystem's major:minor, which all of its mounts share.
	Number string
	// Root is the directory of the filesystem that shows at Point.
	Root string
	// UpperDir is where an overlay keeps what is written to it.
	UpperDir string
}

// Remote reports whether a read of the filesystem waits on a server or a daemon.
func (m Mount) Remote() bool {
	kind, _, _ := strings.Cut(m.Type, ".")
	return slices.Contains([]string{
		"nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "lustre", "gpfs", "beegfs", "afs", "9p", "virtiofs", "fuse", autofs,
	}, kind)
}

// SameFilesystem reports whether two mounts show one filesystem.
func (m Mount) SameFilesystem(other Mount) bool { return m.Number == other.Number }

// mountTable is one reading of mountinfo.
type mountTable struct {
	raw     string
	entries []Mount
	// automounts are the entries that the kernel mounts over on demand.
	automounts []Mount
	err        error
}

type mountCache struct {
	sync.Mutex
	// table is nil until the first reading has ended.
	table *mountTable
	// began is when the latest reading did, and reading is open while that lasts.
	began   time.Time
	reading chan struct{}
	expired bool
	// stopped says, by Number, which filesystems show rw and yet take no writes.
	stopped sync.Map
}

const (
	autofs    = "autofs"
	mountinfo = "/proc/1/mountinfo"
)

// expire makes the next use read the table again.
func (c *mountCache) expire() {
	c.Lock()
	defer c.Unlock()
	c.expired = true
}

// RefreshMounts is for a caller that has learnt of a change, which the cached table would show only later.
func (h *Host) RefreshMounts() { h.caches().mounts.expire() }

func (h *Host) automounts() []Mount { return h.mountTable().automounts }

// Mounts returns the mounts of PID 1. A pod's own view will not do: its hostPath of / is read-only by design.
func (h *Host) Mounts() ([]Mount, error) {
	table := h.mountTable()
	h.audit.record(mountinfo, table.err)
	return table.entries, table.err
}

func (h *Host) mountTable() *mountTable {
	c := &h.caches().mounts
	c.Lock()
	defer c.Unlock()
	if c.reading == nil && (c.table == nil || c.table.err != nil || c.expired || time.Since(c.began) > mountsMaxAge) {
		c.began, c.reading, c.expired = time.Now(), make(chan struct{}), false
		go c.read(h.BestEffort(), c.table)
	}
	if reading := c.reading; reading != nil {
		var enough <-chan time.Time
		if c.table != nil {
			enough = time.After(mountsWait - time.Since(c.began))
		}
		c.Unlock()
		select {
		case <-reading:
		case <-enough:
		}
		c.Lock()
	}
	return c.table
}

func (c *mountCache) read(h *Host, table *mountTable) {
	if data, err := h.ReadFile(mountinfo); err != nil || table == nil || table.err != nil || string(data) != table.raw {
		table = &mountTable{raw: string(data), err: err}
		table.entries = parseMounts(table.raw)
		for _, mount := range table.entries {
			if mount.Type == autofs {
				table.automounts = append(table.automounts, mount)
			}
		}
	}
	c.stopped.Clear()
	c.Lock()
	defer c.Unlock()
	close(c.reading)
	c.table, c.reading = table, nil
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// parseMounts reads mountinfo. procfs would parse a table that has not changed, and builds three maps for each line:
// see BenchmarkTables.
func parseMounts(table string) []Mount {
	const numberField, rootField, pointField, optionsField = 2, 3, 4, 5
	var mounts []Mount
	for line := range strings.Lines(table) {
		before, after, _ := strings.Cut(strings.TrimSpace(line), " - ")
		mount, super := strings.Split(before, " "), strings.Split(after, " ")
		if len(mount) <= optionsField || len(super) < 3 {
			continue
		}
		options := strings.Split(mount[optionsField]+","+super[2], ",")
		mounts = append(mounts, Mount{
			Point:  mountEscapes.Replace(mount[pointField]),
			Root:   mountEscapes.Replace(mount[rootField]),
			Type:   super[0],
			Number: mount[numberField],
			Device: mountEscapes.Replace(super[1]),
			// From Linux 6.15, ext4 answers an error with emergency_ro and still shows rw.
			ReadOnly: slices.Contains(options, "ro") || slices.Contains(options, "emergency_ro"),
			NoExec:   slices.Contains(options, "noexec"),
			UpperDir: upperDir(super[2]),
		})
	}
	return mounts
}

func upperDir(options string) string {
	_, rest, _ := strings.Cut(options, ",upperdir=")
	dir, _, _ := strings.Cut(rest, ",")
	return mountEscapes.Replace(dir)
}
