package starvation

import (
	"context"
	"time"

	"nodevet/probes/cgroup"
	"nodevet/probes/host"
	"nodevet/probes/wait"
)

const (
	// sampleEvery is out of step with the usual period of a CPU quota. A daemon with many threads is sampled less often.
	sampleEvery, samplePerThread = 130 * time.Millisecond, 3 * time.Millisecond
	// glance is long enough to tell that a daemon is not waiting.
	glance = 350 * time.Millisecond

	// Shares of the time.
	often, mostly = 0.3, 0.5
)

// counters is a daemon and all that can hold it up, at one moment.
type counters struct {
	at     time.Time
	use    host.Use
	groups *cgroup.Groups
	quotas []cgroup.Quota
	io     []cgroup.IOLimit
	stall  time.Duration
	disks  []diskReading
	// The rest is read only during a watch.
	memory  []cgroup.MemoryLimit
	cpu     host.CPUTimes
	ioStall time.Duration
	// requests has those of the daemon's cgroup, by the number of their disk.
	requests map[string]int64
	// enforced is as in the kubelet's settings.
	enforced map[string]string
}

// count costs an idle agent about ten reads, however many threads the daemon has.
func (p *Pulse) count(ctx context.Context, h *host.Host) (counters, error) {
	use, groups, err := p.locate(ctx, h)
	if err != nil {
		return counters{}, err
	}
	disks, _ := p.meter.disks.read(ctx) // starvation.disks reports that.
	return counters{at: time.Now(), use: use, groups: groups, quotas: groups.Quotas(), io: groups.IOLimits(), stall: groups.MemoryStall(), disks: disks}, nil
}

// watch is a series of looks at a daemon's threads. Unlike the kernel's totals of waiting time, these also show a wait
// that has not ended, and they need neither delay accounting nor PSI.
type watch struct {
	host  *host.Host
	disks *disks
	span
	// volumes is the disks of the pods' volumes, from the moment at which a thread was first seen blocked.
	volumes []diskReading
	pause   time.Duration
	// samples counts the looks, and the next two those in which any thread was runnable or blocked.
	samples, runnable, blocked int
	// wanted adds up the runnable threads.
	wanted  int
	stopped bool
	recount func() (counters, error)
}

func (p *Pulse) watch(ctx context.Context, h *host.Host) (*watch, error) {
	w := &watch{host: h, disks: p.meter.disks, recount: func() (counters, error) {
		c, err := p.count(ctx, h)
		if err != nil {
			return c, err
		}
		c.memory, c.cpu, c.ioStall, c.requests = c.groups.MemoryLimits(), h.CPUTimes(), c.groups.IOStall(), map[string]int64{}
		c.enforced = p.meter.disks.env.Kubelet.Last().Settings.Enforced
		for _, d := range c.disks {
			c.requests[d.Number] = c.groups.Requests(d.Number)
		}
		return c, nil
	}}
	var err error
	if w.before, err = w.recount(); err != nil {
		return nil, err
	}
	w.after = w.before
	return w, w.sample()
}

func (w *watch) sample() error {
	threads, err := w.host.Threads(w.before.use.PID)
	if err != nil {
		return err
	}
	if threads.Blocked > 0 && w.blocked == 0 {
		w.volumes = w.disks.readVolumes()
	}
	w.samples++
	w.wanted += threads.Runnable
	w.runnable += min(1, threads.Runnable)
	w.blocked += min(1, threads.Blocked)
	w.stopped, w.pause = threads.Stopped > 0, max(sampleEvery, time.Duration(threads.All)*samplePerThread)
	return nil
}

// sampleFor goes on until the watch has lasted so long in all, or ctx ends.
func (w *watch) sampleFor(ctx context.Context, length time.Duration) {
	for time.Since(w.before.at) < length && wait.Sleep(ctx, w.pause) && w.sample() == nil { //nolint:revive // The condition does the work.
	}
	if after, err := w.recount(); err == nil && after.use.PID == w.before.use.PID {
		w.after = after
	}
}

// forCPU is the share of the time in which the daemon wanted a CPU and had none. One that spins has none of that.
func (w *watch) forCPU() float64 {
	if w.wanted == 0 || w.length() <= 0 {
		return 0
	}
	served := w.perSecond((w.after.use.CPU - w.before.use.CPU).Seconds()) / w.share(w.wanted)
	return w.share(w.runnable) * max(0, 1-served)
}

func (w *watch) share(looks int) float64 { return float64(looks) / float64(w.samples) }

// heldUp reports whether nodevet missed most of its turns to look.
func (w *watch) heldUp() bool { return 3*time.Duration(w.samples)*w.pause < w.length() }

// waits reports whether there is anything to explain.
func (w *watch) waits() bool {
	return !w.stopped && max(w.forCPU()+w.share(w.blocked), w.stalled()) >= often
}

// explain returns what accounts for most of the waiting. A thread that is blocked for no reason that the counters show,
// as on a dead file server or a kernel's lock, is not starved.
func (w *watch) explain() (Wait, bool) {
	if !w.waits() {
		return Wait{}, false
	}
	// Reclaim shows as both kinds of waiting, and keeps the disk busy too.
	if wait, found := w.memory(w.host); found {
		return wait.lasting(max(w.stalled(), min(1, w.forCPU()+w.share(w.blocked)))), true
	}
	if blocked := w.share(w.blocked); blocked >= min(mostly, max(often, w.forCPU())) {
		for _, cause := range []func() (Wait, bool){w.disk, w.rationed, w.volume} {
			if wait, found := cause(); found {
				return wait.lasting(blocked), true
			}
		}
	}
	if w.forCPU() < often {
		return Wait{}, false
	}
	wait, found := w.quota()
	if !found {
		wait = w.runQueue()
	}
	return wait.lasting(w.forCPU()), true
}

// volume finds a pod's volume that is slow, but moves. The daemons walk volumes, to set their owners and labels, and
// flush them. Nothing shows which disk a thread waits for, so this is the last resort.
func (w *watch) volume() (Wait, bool) {
	if len(w.volumes) == 0 {
		return Wait{}, false
	}
	for _, l := range loads(w.volumes, w.disks.readVolumes()) {
		if l.requests > 0 && l.latency >= slowDisk && l.queue >= 1 {
			wait := l.explain()
			wait.because, wait.contended = "its own disks show no delay, but "+wait.because, true
			return wait, true
		}
	}
	return Wait{}, false
}
