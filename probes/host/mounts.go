package host

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// mountsMaxAge bounds the cost of a table with thousands of entries, and so how late a read-only remount is seen.
const mountsMaxAge = 15 * time.Second

// Mount is one entry of the host's mount table.
type Mount struct {
	Point    string
	Device   string
	Type     string
	ReadOnly bool
	NoExec   bool
	// Number is the filesystem's major:minor, which all of its mounts share.
	Number string
	// UpperDir is where an overlay keeps what is written to it.
	UpperDir string
}

type mountCache struct {
	sync.Mutex
	read    time.Time
	raw     string
	entries []Mount
	// automounts are the entries that the kernel mounts over on demand.
	automounts []Mount
	// stopped says, by Number, which filesystems show rw and yet take no writes.
	stopped sync.Map
}

const autofs = "autofs"

// expire makes the next use read the table again.
func (c *mountCache) expire() {
	c.Lock()
	defer c.Unlock()
	c.read = time.Time{}
}

// RefreshMounts is for a caller that has learnt of a change, which the cached table would show only later.
func (h *Host) RefreshMounts() { h.mounts.expire() }

func (h *Host) automounts() []Mount {
	if _, err := h.Mounts(); err != nil {
		return nil
	}
	h.mounts.Lock()
	defer h.mounts.Unlock()
	return h.mounts.automounts
}

// Mounts returns the mounts of PID 1. A pod's own view will not do: its hostPath of / is read-only by design.
func (h *Host) Mounts() ([]Mount, error) {
	cache := &h.mounts
	cache.Lock()
	defer cache.Unlock()
	if time.Since(cache.read) > mountsMaxAge {
		data, err := h.ReadFile("/proc/1/mountinfo")
		if err != nil {
			return nil, err
		}
		cache.stopped.Clear()
		if cache.read = time.Now(); string(data) != cache.raw {
			cache.raw = string(data)
			cache.entries, cache.automounts = parseMounts(cache.raw), nil
			for _, mount := range cache.entries {
				if mount.Type == autofs {
					cache.automounts = append(cache.automounts, mount)
				}
			}
		}
	}
	return cache.entries, nil
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// parseMounts reads mountinfo. procfs would parse a table that has not changed, and builds three maps for each line:
// see BenchmarkTables.
func parseMounts(mountinfo string) []Mount {
	const numberField, pointField, optionsField = 2, 4, 5
	var mounts []Mount
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(strings.TrimSpace(line), " - ")
		mount, super := strings.Split(before, " "), strings.Split(after, " ")
		if len(mount) <= optionsField || len(super) < 3 {
			continue
		}
		options := strings.Split(mount[optionsField]+","+super[2], ",")
		mounts = append(mounts, Mount{
			Point:  mountEscapes.Replace(mount[pointField]),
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
