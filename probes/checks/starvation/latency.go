package starvation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"nodevet/probes/cgroup"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/wait"
)

const (
	// verySlowDisk is worth a warning even while the daemons keep up.
	verySlowDisk = 500 * time.Millisecond
	// slowForEtcd is well above the 10 ms that etcd asks of its slowest syncs, since this is a mean of all requests.
	slowForEtcd = 25 * time.Millisecond
	// A verdict needs so long a measurement. The agent's runs are further apart anyway.
	measureFor = 3 * time.Second
)

// Disks is the check starvation.disks. It only warns: starvation.daemons fails once a daemon is seen to wait.
func Disks(env *node.Env) health.Check {
	c := &disksCheck{Env: env, meter: meterOf(env), takers: takers{Env: env}}
	return health.Check{
		ID: "starvation.disks", Area: health.Starvation, Pace: health.Steady, Stage: health.AfterJoin,
		Timeout: 2*measureFor + health.UsualTimeout,
		Reads:   "the kernel's counters for the disks under the kubelet, the runtime and etcd, and the daemons' I/O limits; nothing is written",
		Why:     "On a slow disk the daemons answer at once, while pods take minutes to start and etcd loses its leader.",
		Run:     c.run,
	}
}

type disksCheck struct {
	*node.Env
	meter  *meter
	takers takers
	last   counters
}

func (c *disksCheck) count(ctx context.Context) (counters, error) {
	disks, err := c.meter.disks.read(ctx)
	now := counters{at: time.Now(), disks: disks}
	var seen []cgroup.Membership
	for _, p := range c.meter.daemons {
		if groups := p.lastGroups(ctx, c.last.at.IsZero()); groups != nil && !slices.Contains(seen, groups.Membership) {
			seen, now.io = append(seen, groups.Membership), append(now.io, groups.IOLimits()...)
		}
	}
	return now, err
}

// lastGroups returns where starvation.daemons last found the daemon, which may not have run yet.
func (p *Pulse) lastGroups(ctx context.Context, first bool) *cgroup.Groups {
	if first && (p.Unused == nil || !p.Unused(ctx)) {
		_, _, _ = p.locate(ctx, p.meter.host)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.groups
}

func (c *disksCheck) run(ctx context.Context) health.Result {
	s := span{before: c.last}
	var err error
	if s.after, err = c.count(ctx); errors.Is(err, errNotLocated) {
		return health.Skipped("%v", err)
	} else if err != nil {
		return health.Unreadable("the disks' counters", err)
	}
	c.last = s.after
	if len(s.after.disks) == 0 {
		return health.Skipped("the kubelet's and the runtime's files are on no disk that has counters")
	}
	extend := func(length time.Duration) {
		wait.Sleep(ctx, length)
		s.after, _ = c.count(ctx)
		c.last = s.after
	}
	if len(s.before.disks) == 0 {
		s.before = s.after
		extend(glance)
	}
	// A burst is over by the second look, which also shows who is at work.
	if _, found := s.slow(); found || len(s.after.io) > 0 && s.length() < time.Second {
		census := c.takers.count(ctx)
		s.before = s.after
		extend(measureFor)
		if slow, found := s.slow(); found {
			return c.describe(ctx, slow, census)
		}
	}
	var figures []string
	for _, l := range loads(s.before.disks, s.after.disks) {
		if l.requests == 0 && l.latency == 0 {
			figures = append(figures, fmt.Sprintf("%s is idle", l.disk))
		} else {
			figures = append(figures, fmt.Sprintf("%s %s", l.disk, l.figures()))
		}
	}
	if len(figures) == 0 {
		return health.Skipped("the disks' counters have just been reset")
	}
	return health.Passed("%s", strings.Join(figures, "; "))
}

// slow leaves out a disk that is merely busy, and one that had a single slow request.
func (s span) slow() (Wait, bool) {
	if limited, found := s.ioLimit(); found {
		return limited, true
	}
	for _, l := range loads(s.before.disks, s.after.disks) {
		switch {
		case slices.Contains(l.users, etcd) && l.latency >= slowForEtcd && l.queue >= often:
			return l.explainForEtcd(), true
		case l.latency >= slowDisk && l.queue >= mostly:
			if slow := l.explain(); slow.reason != reasonDiskSaturated || l.latency >= verySlowDisk {
				return slow, true
			}
		}
	}
	return Wait{}, false
}

// explainForEtcd allows for a disk that is just of a slow kind. etcd syncs one small write at a time, so that little work
// is no sign of throttling, nor a long wait one of saturation.
func (l load) explainForEtcd() Wait {
	const backlog = 2
	slow := l.explain()
	if slow.reason != reasonDiskSaturated && (l.queue >= backlog || l.latency >= slowDisk) {
		slow.because += "; etcd needs 10 ms or less"
		return slow
	}
	slow.reason, slow.remedy = reasonDiskSaturated, "give etcd a fast disk of its own, or move what else uses this one"
	slow.because = fmt.Sprintf("%s is too slow for etcd, which needs 10 ms or less: it %s", l.disk, l.figures())
	return slow
}

func (c *disksCheck) describe(ctx context.Context, slow Wait, before census) health.Result {
	slow, taker := c.takers.blame(ctx, slow, 0, before)
	result := health.Warned(slow.reason, "%s", slow.because).WithRemedy("%s", slow.remedy).WithFacts(health.Facts{Path: slow.limit.File, Device: slow.device})
	result.Cause = slow.limit.File + slow.device
	if taker != "" {
		return result.Noting("%s", taker)
	}
	return result
}
