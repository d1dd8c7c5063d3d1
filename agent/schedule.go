package agent

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"nodevet/agent/assess"
	"nodevet/agent/config"
	"nodevet/probes/health"
	"nodevet/probes/runner"
	"nodevet/probes/wait"
)

const (
	slowAtOnce = 4
	// sweepEvery bounds how often a failure makes every check run out of turn.
	sweepEvery = 20 * time.Second
)

// observer takes each result, and says whether it agrees with what is believed.
type observer func(assess.Run) assess.Trend

// schedule runs each check at its own pace.
type schedule struct {
	intervals config.Intervals
	holds     config.Holds
	epoch     time.Time
	jobs      []*job
	gate      runner.Gate
	sweeps    *rate.Limiter
	// edits is Host.Edits.
	edits func() uint64
}

type job struct {
	runner.Runner
	// wake cuts the pause short. ran tells the waiter for events that there may be something new to wait on.
	wake, ran wait.Wakeup
	// available is the signal's last reading, if the check measures one.
	available int64
	// applied is false while every run has been a skip.
	applied bool
}

func newSchedule(all []health.Check, c *config.Config, edits func() uint64) *schedule {
	s := &schedule{
		intervals: c.Intervals, holds: c.Holds, epoch: time.Now(), edits: edits,
		gate: runner.NewGate(slowAtOnce), sweeps: rate.NewLimiter(rate.Every(sweepEvery), 2),
	}
	for _, check := range all {
		if check.Foreign() {
			check.Pace = health.Slow
		}
		s.jobs = append(s.jobs, &job{Runner: runner.Runner{Check: check}, wake: wait.NewWakeup(), ran: wait.NewWakeup()})
	}
	return s
}

func (s *schedule) run(ctx context.Context, observe observer) {
	var group sync.WaitGroup
	seen := s.edits()
	group.Go(func() { s.relayEdits(ctx, seen) })
	for i, j := range s.jobs {
		group.Go(func() { s.repeat(ctx, i, observe) })
		if j.Await != nil {
			group.Go(func() { j.relayEvents(ctx) })
		}
	}
	group.Wait()
}

func (s *schedule) repeat(ctx context.Context, check int, observe observer) {
	j := s.jobs[check]
	pause := time.NewTimer(0)
	defer pause.Stop()
	var problem string
	for previous := health.Unknown; ; {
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
		trend := observe(assess.Run{Check: check, Result: result, Took: time.Since(started)})
		j.ran.Send()
		// A daemon that has just failed or recovered may owe that to a setting whose turn is minutes away.
		if j.Await != nil && previous != health.Unknown && (previous == health.Fail) != (result.Status == health.Fail) {
			s.sweep()
		}
		if now := problemIn(result); now != problem {
			problem = now
			s.wake(func(other *health.Check) bool { return other.ID != j.ID && other.Problems.CanCause(j.ID) })
		}
		previous = result.Status
		pause.Reset(s.pause(j, result, trend))
	}
}

// problemIn tells one problem from another. When it changes, whatever could account for it is looked at again.
func problemIn(result health.Result) string {
	if result.Status != health.Warn && result.Status != health.Fail {
		return ""
	}
	return string(result.Reason) + " " + result.Cause
}

func (s *schedule) check(ctx context.Context, j *job) (result health.Result, started time.Time) {
	defer s.gate.Enter(j.Pace)()
	started = time.Now()
	return j.Once(ctx), started
}

func (s *schedule) sweep() {
	if s.sweeps.Allow() {
		s.wake(func(p *health.Check) bool {
			return p.Pace <= health.Steady && (p.Custom == nil || p.Custom.Mirrors != "")
		})
	}
}

// wake runs some checks out of turn.
func (s *schedule) wake(chosen func(*health.Check) bool) {
	for _, j := range s.jobs {
		if chosen(&j.Check) {
			j.wake.Send()
		}
	}
}

// relayEdits wakes the checks of the next start when the count of edits has left the one that it had before their last run.
func (s *schedule) relayEdits(ctx context.Context, seen uint64) {
	for wait.Sleep(ctx, untilNext(s.epoch, editsEvery(s.intervals))) {
		if now := s.edits(); now != seen {
			seen = now
			s.wake(func(p *health.Check) bool { return p.Problems.ForeseeRestart() })
		}
	}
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
			j.wake.Send()
		}
	}
}
