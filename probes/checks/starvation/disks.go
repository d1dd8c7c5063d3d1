package starvation

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"nodevet/probes/bounded"
	"nodevet/probes/checks/controlplane"
	"nodevet/probes/host"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

const (
	// slowDisk is ten times what a spinning disk takes for a request.
	slowDisk = 100 * time.Millisecond
	// stalledAfter outlasts the reset by which a driver recovers.
	stalledAfter = 30 * time.Second

	relocateEvery, locateTimeout = 5 * time.Minute, time.Second

	etcd = "etcd"
)

// disk is one that the node's own programs keep their files on.
type disk struct {
	host.Disk
	users []string
}

func (d disk) String() string {
	return fmt.Sprintf("the disk %s (under %s)", d.Name, words.List(d.users))
}

func (d disk) servesDaemons() bool { return d.users[0] != etcd }

type diskReading struct {
	disk
	host.DiskCounters
	at time.Time
	// moved is when it was last seen idle, or to have finished a request.
	moved time.Time
}

// disks finds those of one host, and keeps what is needed to see one stand still.
type disks struct {
	env      *node.Env
	etcdDirs func(context.Context) []string
	locating bounded.Single[[]disk]

	mu    sync.Mutex
	known []disk
	// relocate is when to look for them again.
	relocate time.Time
	last     map[string]diskReading
}

func newDisks(env *node.Env) *disks {
	return &disks{env: env, etcdDirs: controlplane.EtcdDirs(env), last: map[string]diskReading{}}
}

// locate lists the disks, with etcd last among the users of each.
func (d *disks) locate(ctx context.Context) (found []disk, err error) {
	add := func(user, dir string) {
		filesystem, unread := d.env.Host.Filesystem(ctx, dir)
		if dir == "" || unread != nil {
			return // The checks of that filesystem say why.
		}
		for _, under := range d.env.Host.DisksUnder(filesystem.Mount) {
			if i := slices.IndexFunc(found, func(known disk) bool { return known.Disk == under }); i < 0 {
				found = append(found, disk{under, []string{user}})
			} else if !slices.Contains(found[i].users, user) {
				found[i].users = append(found[i].users, user)
			}
		}
	}
	add("the kubelet", d.env.Kubelet.Look(ctx).Settings.RootDir)
	add("the runtime", d.env.Runtime.ImageDir(ctx))
	for _, dir := range d.etcdDirs(ctx) {
		add(etcd, dir)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.known, d.relocate = found, time.Now().Add(relocateEvery); len(found) == 0 {
		d.relocate = time.Now().Add(relocateEvery / 5)
	}
	return found, nil
}

var errNotLocated = errors.New("the disks under the kubelet and the runtime have not been found yet")

// read waits only briefly for the disks to be found, since that asks a runtime that may be the one in question.
func (d *disks) read(ctx context.Context) (readings []diskReading, unread error) {
	d.mu.Lock()
	due := time.Now().After(d.relocate)
	d.mu.Unlock()
	if due {
		limited, cancel := context.WithTimeout(ctx, locateTimeout)
		_, _ = d.locating.Do(limited, func() ([]disk, error) { return d.locate(context.WithoutCancel(ctx)) })
		cancel()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.relocate.IsZero() {
		return nil, errNotLocated
	}
	for _, known := range d.known {
		counted, err := d.env.Host.DiskCounters(known.Disk)
		if err != nil {
			if !errors.Is(err, errors.ErrUnsupported) && !errors.Is(err, fs.ErrNotExist) {
				unread = err
			}
			continue
		}
		now := diskReading{known, counted, time.Now(), time.Now()}
		if last := d.last[known.Name]; last.InFlight > 0 && now.InFlight > 0 && last.Requests == now.Requests {
			now.moved = last.moved
		}
		d.last[known.Name], readings = now, append(readings, now)
	}
	return readings, unread
}

// readVolumes reads the other disks that pods have mounted.
func (d *disks) readVolumes() (readings []diskReading) {
	h, root := d.env.Host.BestEffort(), d.env.Kubelet.Last().Settings.RootDir
	mounts, _ := h.Mounts()
	d.mu.Lock()
	seen := slices.Clone(d.known)
	d.mu.Unlock()
	for _, mount := range mounts {
		if !strings.HasPrefix(mount.Point, root+"/pods/") || !strings.HasPrefix(mount.Device, "/dev/") {
			continue
		}
		for _, under := range h.DisksUnder(mount) {
			if slices.ContainsFunc(seen, func(other disk) bool { return other.Disk == under }) {
				continue
			}
			volume := disk{under, []string{"the volume " + path.Base(strings.TrimSuffix(mount.Point, "/mount"))}}
			seen = append(seen, volume)
			if counted, err := h.DiskCounters(under); err == nil {
				readings = append(readings, diskReading{volume, counted, time.Now(), time.Now()})
			}
		}
	}
	return readings
}

// load is a disk's work between two readings.
type load struct {
	disk
	before, after diskReading
	// latency is the mean time of a request, and queue the mean number in flight.
	latency time.Duration
	queue   float64
	// requests and bytes are for each second.
	requests, bytes float64
}

func loads(before, after []diskReading) (all []load) {
	for _, now := range after {
		i := slices.IndexFunc(before, func(d diskReading) bool { return d.Disk == now.Disk })
		// Some of the counters have 32 bits, and wrap.
		if i < 0 || !now.at.After(before[i].at) || now.Requests < before[i].Requests || now.Waited < before[i].Waited {
			continue
		}
		l := load{disk: now.disk, before: before[i], after: now}
		length, requests, waited := now.at.Sub(l.before.at), now.Requests-l.before.Requests, now.Waited-l.before.Waited
		l.requests, l.bytes = float64(requests)/length.Seconds(), float64(now.Bytes-l.before.Bytes)/length.Seconds()
		if requests > 0 {
			l.latency, l.queue = waited/time.Duration(requests), waited.Seconds()/length.Seconds()
		} else if l.before.InFlight > 0 && now.InFlight > 0 { // The kernel counts a request's time only once it has finished.
			l.latency, l.queue = now.at.Sub(now.moved), float64(now.InFlight)
		}
		all = append(all, l)
	}
	return all
}

func (l load) figures() string {
	return fmt.Sprintf("takes %d ms for a request, with %.1f queued, and does %.0f requests and %s a second",
		l.latency.Milliseconds(), l.queue, l.requests, words.Bytes(int64(l.bytes)))
}

// usual is what the disk has done in each second that it was busy, since the boot.
func (l load) usual() (requests, bytes float64, known bool) {
	const enough = 2 * time.Second
	busy := l.before.Busy.Seconds()
	return float64(l.before.Requests) / busy, float64(l.before.Bytes) / busy, l.before.Busy >= enough
}

// explain tells a disk that is given more than it can do from one that does far less than it could.
func (l load) explain() Wait {
	const collapse = 5
	wait := Wait{resource: diskTime, device: l.Name}
	const below = "see whether the volume has spent its burst credit or reached a limit of its provider's, and whether the disk is failing"
	switch requests, bytes, known := l.usual(); {
	case l.requests == 0 && l.latency >= stalledAfter:
		wait.reason, wait.remedy = reasonDiskStalled, "check that disk, the path to it, and the kernel's log"
		wait.because = fmt.Sprintf("%s has finished none of its %s in %s", l.disk, words.Count(l.after.InFlight, "request"), words.Span(l.latency))
	case l.requests == 0:
		wait.reason, wait.remedy = reasonDiskThrottled, below
		wait.because = fmt.Sprintf("%s is so slow that none of its %s finished in %s", l.disk, words.Count(l.after.InFlight, "request"), words.Span(l.latency))
	case known && l.requests < requests/collapse && l.bytes < bytes/collapse:
		wait.reason, wait.remedy = reasonDiskThrottled, below
		wait.because = fmt.Sprintf("%s is throttled or failing below this host: it %s, down from %.0f requests and %s",
			l.disk, l.figures(), requests, words.Bytes(int64(bytes)))
	default:
		wait.reason, wait.remedy = reasonDiskSaturated, "move or limit what uses the disk most, or give the node a faster one"
		wait.because = fmt.Sprintf("%s is saturated: it %s", l.disk, l.figures())
	}
	return wait
}
