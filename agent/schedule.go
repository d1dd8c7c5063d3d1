package agent

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"nodevet/agent/config"
	"nodevet/agent/internal/health"
	"nodevet/probes"
)

const (
	// looksPerHold is how often a new failure is looked at before it is believed.
	looksPerHold = 4
	// shortestPause keeps a hold of zero, or an event that never stops firing, from spinning.
	shortestPause = 50 * time.Millisecond
	slowAtOnce    = 4
	// sweepEvery bounds how often a failure makes every check run out of turn.
	sweepEvery = 20 * time.Second
)

// observer takes each result, and says whether it agrees with what is believed.
type observer interface {
	observe(check int, result probes.Result, started time.Time) health.Trend
}

// schedule runs each probe at its own pace: rarely while all is well, and closely on suspicion.
type schedule struct {
	intervals config.Intervals
	holds     config.Holds
	epoch     time.Time
	jobs      []*job
	gate      probes.Gate
	sweeps    *rate.Limiter
}

type job struct {
	probes.Runner
	// wake cuts the pause short. ran tells the waiter for events that there may be something new to wait on.
	wake, ran chan struct{}
	// available is the signal's last reading, if the probe measures one.
	available int64
}

func newSchedule(all []probes.Probe, c *config.Config) *schedule {
	s := &schedule{
		intervals: c.Intervals, holds: c.Holds, epoch: time.Now(),
		gate: probes.NewGate(slowAtOnce), sweeps: rate.NewLimiter(rate.Every(sweepEvery), 2),
	}
	for _, probe := range all {
		if probe.Foreign() {
			probe.Pace = probes.Slow
		}
		s.jobs = append(s.jobs, &job{Runner: probes.Runner{Probe: probe}, wake: make(chan struct{}, 1), ran: make(chan struct{}, 1)})
	}
	return s
}

func (s *schedule) tracker() *health.Tracker {
	const missedRuns = 3
	checks := make([]health.Check, len(s.jobs))
	for i, j := range s.jobs {
		checks[i] = health.Check{ID: j.ID, Area: j.Area, FailHold: s.failHold(j), MaxAge: missedRuns * (s.interval(j) + j.Deadline())}
	}
	return health.NewTracker(checks, health.Holds{Warn: s.holds.Warn.Duration, Recover: s.holds.Recover.Duration})
}

func (s *schedule) interval(j *job) time.Duration {
	switch j.Pace {
	case probes.Fast:
		return s.intervals.Fast.Duration
	case probes.Brisk:
		return 2 * s.intervals.Fast.Duration
	case probes.Steady:
		return s.intervals.Steady.Duration
	default:
		return s.intervals.Slow.Duration
	}
}

// failHold gives a daemon the time to restart. A setting gets less, so that it is known before the kubelet it stops.
func (s *schedule) failHold(j *job) time.Duration {
	if j.Area == probes.Kubelet || j.Area == probes.Runtime {
		return s.holds.Daemon.Duration
	}
	return s.holds.Fail.Duration
}

func (s *schedule) run(ctx context.Context, to observer) {
	var group sync.WaitGroup
	for i, j := range s.jobs {
		group.Go(func() { s.repeat(ctx, i, to) })
		if j.Await != nil {
			group.Go(func() { j.relayEvents(ctx) })
		}
	}
	group.Wait()
}

func (s *schedule) repeat(ctx context.Context, check int, to observer) {
	j := s.jobs[check]
	pause := time.NewTimer(0)
	defer pause.Stop()
	for previous := probes.Unknown; ; {
		select {
		case <-ctx.Done():
			return
		case <-j.wake:
		case <-pause.C:
		}
		result, started := s.check(ctx, j)
		if ctx.Err() != nil {
			return
		}
		trend := to.observe(check, result, started)
		signal(j.ran)
		// A daemon that has just failed or recovered may owe that to a setting whose turn is minutes away.
		if j.Await != nil && previous != probes.Unknown && (previous == probes.Fail) != (result.Status == probes.Fail) {
			s.sweep()
		}
		previous = result.Status
		pause.Reset(s.pause(j, result, trend))
	}
}

func (s *schedule) check(ctx context.Context, j *job) (result probes.Result, started time.Time) {
	defer s.gate.Enter(j.Pace)()
	started = time.Now()
	return j.Check(ctx), started
}

func (s *schedule) sweep() {
	if s.sweeps.Allow() {
		for _, j := range s.jobs {
			if j.Pace <= probes.Steady {
				signal(j.wake)
			}
		}
	}
}

func (s *schedule) pause(j *job, result probes.Result, trend health.Trend) time.Duration {
	interval, fast, steady := s.interval(j), s.intervals.Fast.Duration, s.intervals.Steady.Duration
	plunging := j.plunging(result)
	switch {
	case trend == health.Failing:
		return max(shortestPause, s.failHold(j)/looksPerHold)
	case plunging:
		interval = fast / 8
	case result.Status == probes.Warn && result.Facts.Signal != nil:
		interval = fast / 2 // Near a threshold, the kubelet may act at any moment.
	case trend == health.Changing:
		interval = min(interval, fast)
	case result.Status == probes.Fail:
		interval = min(interval, steady)
	case result.Status.IsProblem():
		interval = min(interval, 3*steady)
	}
	return untilNext(s.epoch, interval)
}

// plunging reports whether a signal will pass its threshold within a few readings, if it goes on falling as it just did.
func (j *job) plunging(result probes.Result) bool {
	const readingsAhead = 8
	signal := result.Facts.Signal
	if signal == nil {
		return false
	}
	lost := j.available - signal.Available
	j.available = signal.Available
	return result.Status != probes.Fail && signal.Threshold > 0 && signal.Available-signal.Threshold < readingsAhead*lost
}

// untilNext keeps every interval on one grid, so that the process wakes once for all that is due.
func untilNext(epoch time.Time, interval time.Duration) time.Duration {
	return interval - time.Since(epoch)%interval
}

// relayEvents wakes the job when the kernel reports that what it watches has gone.
func (j *job) relayEvents(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-j.ran:
		}
		if j.Await(ctx) == nil {
			time.Sleep(shortestPause)
			signal(j.wake)
		}
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}
