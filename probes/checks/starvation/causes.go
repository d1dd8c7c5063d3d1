package starvation

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"nodevet/probes/cgroup"
	"nodevet/probes/health"
	"nodevet/probes/host"
	"nodevet/probes/words"
)

const (
	reasonCPUThrottled    health.Reason = "CPUThrottled"
	reasonCPUContended    health.Reason = "CPUContended"
	reasonCPUStolen       health.Reason = "CPUStolen"
	reasonMemoryThrottled health.Reason = "MemoryThrottled"
	reasonMemoryReclaim   health.Reason = "MemoryReclaim"
	reasonDiskThrottled   health.Reason = "DiskThrottled"
	reasonDiskSaturated   health.Reason = "DiskSaturated"
	reasonDiskStalled     health.Reason = "DiskStalled"

	// thrashing is how many pages a second a daemon must read back before that is what slows it.
	thrashing = 10
)

// resource is what a daemon waits for, as a sentence has it.
type resource string

const (
	cpuTime  resource = "a CPU"
	memory   resource = "memory"
	diskTime resource = "a disk"
)

// Wait is what holds a daemon up.
type Wait struct {
	reason   health.Reason
	resource resource
	// because is the limit or the shortage, with its figures.
	because, remedy string
	// limit is the zero value where none is to blame.
	limit  cgroup.Limit
	device string
	// share is how much of the time the daemon waits.
	share float64
	// contended marks a wait that any busy node has, and that matters only if the daemon's answers are slow too.
	contended bool
}

// Unclear is true when the host was too busy to show whether the daemon waits, and for what.
func (w Wait) Unclear() bool { return w.reason == "" }

// Starves is false for a disk that has stopped altogether, which no load can bring about and a repair may end.
func (w Wait) Starves() bool { return w.reason != reasonDiskStalled }

// Explain adds the wait to a result about its daemon, with the next step.
func (w Wait) Explain(result health.Result) health.Result {
	result.Cause = string(w.reason) + " " + w.limit.File + w.device
	return result.Because("%s", w.because).WithRemedy("%s; restarting the daemon will not help", w.remedy)
}

func (w Wait) lasting(share float64) Wait {
	w.share = share
	return w
}

func lift(limit cgroup.Limit) string { return "raise that limit, or lift it with `" + limit.Lift + "`" }

// undone adds to the advice for a limit that the kubelet derives from a reservation, and so would set again.
func (s span) undone(remedy string, limit cgroup.Limit) string {
	for setting, group := range s.after.enforced {
		if limit.IsOn(group) {
			return "run `" + limit.Lift + "` for now, and raise the kubelet's " + setting + ", from which it sets that file at each start"
		}
	}
	return remedy
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*min(1, share)) }

// span is two readings of one daemon.
type span struct{ before, after counters }

func (s span) length() time.Duration { return s.after.at.Sub(s.before.at) }

func (s span) perSecond(amount float64) float64 {
	if s.length() <= 0 {
		return 0
	}
	return amount / s.length().Seconds()
}

func (s span) stalled() float64 { return s.perSecond((s.after.stall - s.before.stall).Seconds()) }

func (s span) faults() float64 {
	return s.perSecond(float64(s.after.use.MajorFaults - s.before.use.MajorFaults))
}

// suspicious reports whether the counters give a reason to look at the threads.
func (s span) suspicious() bool {
	if s.before.groups != s.after.groups || len(s.before.quotas) != len(s.after.quotas) || len(s.before.io) != len(s.after.io) {
		return true
	}
	_, throttled := s.quota()
	_, onDisk := s.disk()
	return throttled || onDisk || s.stalled() >= often || s.faults() >= thrashing
}

// quota counts periods, since the kernel adds up throttled time over all CPUs, and only once a throttling has ended.
func (s span) quota() (wait Wait, found bool) {
	most := often
	for _, now := range s.after.quotas {
		i := slices.IndexFunc(s.before.quotas, func(q cgroup.Quota) bool { return q.File == now.File })
		if i < 0 {
			continue
		}
		if share := s.perSecond(float64(now.Throttled-s.before.quotas[i].Throttled) * now.Period.Seconds()); share > most {
			most, found = share, true
			cpus := strconv.FormatFloat(float64(now.Allowed)/float64(now.Period), 'g', 3, 64)
			wait = Wait{
				reason: reasonCPUThrottled, resource: cpuTime, limit: now.Limit, remedy: lift(now.Limit), contended: share < mostly,
				because: fmt.Sprintf("it is throttled by the quota of %s CPUs in %s", cpus, now.File),
			}
		}
	}
	return wait, found
}

func (s span) runQueue() Wait {
	stolen, busy := s.after.cpu.Stolen-s.before.cpu.Stolen, s.after.cpu.Busy-s.before.cpu.Busy
	// Some hypervisors' counters run backwards, or leap.
	const mostCPUs = 4096
	if share := float64(stolen) / float64(stolen+busy); share >= often && stolen > 0 && stolen < mostCPUs*s.length() {
		return Wait{
			reason: reasonCPUStolen, resource: cpuTime, contended: true,
			because: "the hypervisor steals " + percent(share) + " of the CPU time that this host asks for",
			remedy:  "see whether the VM has spent its CPU credits, or move it to a host with fewer guests",
		}
	}
	wait := Wait{
		reason: reasonCPUContended, resource: cpuTime, contended: true, because: "the run queue is full of others' work",
		remedy: "limit or move what takes the CPU",
	}
	switch weight, low := s.after.groups.LowWeight(); {
	case low && weight.Rival == "":
		wait.because += fmt.Sprintf(", and %s gives it a weight of only %d, where %d is usual", weight.File, weight.Value, weight.Against)
		wait.remedy = s.undone("restore its weight with `"+weight.Lift+"`", weight.Limit)
	case s.after.use.Nice > 0:
		wait.because += ", and it runs at a lowered priority"
		wait.remedy = "give it the normal priority where its service is defined, and limit or move what takes the CPU"
	case low:
		wait.because += fmt.Sprintf(", and %s gives it a weight of %d, where %s has %d", weight.File, weight.Value, weight.Rival, weight.Against)
		wait.remedy += ", or " + s.undone("even the weights with `"+weight.Lift+"`", weight.Limit)
	}
	return wait
}

func (s span) memory(h *host.Host) (Wait, bool) {
	stalled, faulting := s.stalled() >= often, s.faults() >= thrashing
	for _, now := range s.after.memory {
		// A cgroup whose page cache fills its limit meets it all day, unharmed.
		met := slices.ContainsFunc(s.before.memory, func(l cgroup.MemoryLimit) bool { return l.File == now.File && l.Hits < now.Hits })
		if met && (stalled || faulting || now.Throttles && s.after.stall == 0) {
			remedy := lift(now.Limit)
			if !now.Throttles {
				remedy = s.undone(remedy, now.Limit)
			}
			return Wait{
				reason: reasonMemoryThrottled, resource: memory, limit: now.Limit, remedy: remedy,
				because: fmt.Sprintf("it is throttled at the limit of %s in %s", words.Bytes(now.Bytes), now.File),
			}, true
		}
	}
	if !stalled && !faulting {
		return Wait{}, false
	}
	// A daemon that has just started reads its pages in too.
	ram, err := h.BestEffort().Memory()
	if !stalled && (err != nil || ram.Available > ram.Total/10) {
		return Wait{}, false
	}
	return Wait{
		reason: reasonMemoryReclaim, resource: memory,
		because: fmt.Sprintf("the kernel keeps taking its pages, of which it reads back %.0f a second, and the host has %s available", s.faults(), words.Bytes(ram.Available)),
		remedy:  "limit or move what takes the memory, or raise the kubelet's kubeReserved and its eviction threshold",
	}, true
}

// disk looks first for a limit that was reached, since requests wait for that before the disk has seen them.
func (s span) disk() (Wait, bool) {
	if wait, found := s.ioLimit(); found {
		return wait, true
	}
	for _, load := range loads(s.before.disks, s.after.disks) {
		if load.servesDaemons() && load.latency >= slowDisk {
			return load.explain(), true
		}
	}
	// One large request can use up a tight limit for longer than a watch lasts.
	const tightRequests, tightBytes = 20, 2 << 20
	return s.firstIOLimit(func(l cgroup.IOLimit) bool {
		return l.PerSecond <= tightRequests || l.InBytes && l.PerSecond <= tightBytes
	})
}

// rationed finds requests that are held back before a prompt disk sees them: the daemon's cgroup then waits for I/O
// far longer than the disk can have taken over its requests.
func (s span) rationed() (Wait, bool) {
	const far = 5
	waited := s.after.ioStall - s.before.ioStall
	if s.perSecond(waited.Seconds()) < mostly {
		return Wait{}, false
	}
	for _, l := range loads(s.before.disks, s.after.disks) {
		requests := s.after.requests[l.Number] - s.before.requests[l.Number]
		if !l.servesDaemons() || requests <= 0 || waited < far*time.Duration(requests)*l.latency {
			continue
		}
		if limit, found := s.after.groups.Rationing(l.Number); found {
			return Wait{
				reason: reasonDiskThrottled, resource: diskTime, limit: limit, device: l.Name, contended: true,
				because: fmt.Sprintf("%s puts others first on %s, which itself takes only %d ms for a request", limit.File, l.disk, l.latency.Milliseconds()),
				remedy:  "loosen that setting, or lift it with `" + limit.Lift + "`",
			}, true
		}
	}
	return Wait{}, false
}

func (s span) ioLimit() (Wait, bool) {
	const reached = 0.7
	return s.firstIOLimit(func(now cgroup.IOLimit) bool {
		return slices.ContainsFunc(s.before.io, func(l cgroup.IOLimit) bool {
			return l.Limit == now.Limit && l.Device == now.Device && s.perSecond(float64(now.Done-l.Done)) >= reached*float64(now.PerSecond)
		})
	})
}

func (s span) firstIOLimit(fits func(cgroup.IOLimit) bool) (Wait, bool) {
	for _, limit := range s.after.io {
		i := slices.IndexFunc(s.after.disks, func(d diskReading) bool { return d.Number == limit.Device })
		if i < 0 || !fits(limit) {
			continue
		}
		rate := words.Count(limit.PerSecond, limit.Verb)
		if limit.InBytes {
			rate = words.Bytes(limit.PerSecond) + " of " + limit.Verb + "s"
		}
		return Wait{
			reason: reasonDiskThrottled, resource: diskTime, limit: limit.Limit, device: s.after.disks[i].Name, remedy: lift(limit.Limit),
			because: fmt.Sprintf("%s is throttled to %s a second by %s", s.after.disks[i], rate, limit.File),
		}, true
	}
	return Wait{}, false
}
