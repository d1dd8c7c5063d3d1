package agent

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	"nodevet/agent/assess"
	"nodevet/agent/config"
	"nodevet/agent/findings"
	"nodevet/probes/description"
	"nodevet/probes/health"
	"nodevet/probes/wait"
)

// hostReader is a describe.Reader.
type hostReader interface {
	Read(context.Context) description.Description
	Restarted() bool
}

// describeEvery is how often the host's settings are read while nothing happens. A reading costs about 20 ms of CPU.
func describeEvery(intervals config.Intervals) time.Duration { return 16 * intervals.Steady.Duration }

// describeHost reads the host's settings until ctx ends, and reports each description that differs from the last. An edit,
// a daemon's restart or a new problem brings the next reading forward, so that a change is dated closely where that matters.
func (a *agent) describeHost(ctx context.Context, p *plan, report func(*assess.Described)) {
	defer func() {
		if cause := recover(); cause != nil {
			a.Log.Error("describing the host crashed, which is a fault in nodevet: report it", "panic", cause)
		}
	}()
	var (
		reader, seed = a.newHostReader(p.suite.Env), maphash.MakeSeed()
		glance       = min(4*p.schedule.intervals.Fast.Duration, p.rules.DescribeEvery)
		previous     time.Time
		digest       uint64
	)
	for {
		began, edits := time.Now(), p.schedule.edits()
		settings := reader.Read(ctx)
		if next := digestOf(seed, settings); next != digest && ctx.Err() == nil {
			digest = next
			report(&assess.Described{Settings: settings, Previous: previous.Round(0)})
		}
		previous = began
		for due := false; !due; {
			if !wait.Sleep(ctx, untilNext(a.loop.epoch, glance)) {
				return
			}
			age := time.Since(previous) + glance/2
			due = age > p.rules.DescribeEvery || age > p.rules.DescribeEvery/2 && p.schedule.edits() != edits ||
				reader.Restarted() || failedSince(a.loop.snapshot(), previous)
		}
	}
}

func digestOf(seed maphash.Seed, settings description.Description) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, setting := range settings {
		setting.Modified = time.Time{}
		maphash.WriteComparable(&hash, setting)
	}
	return hash.Sum64()
}

func failedSince(s *assess.Snapshot, since time.Time) bool {
	return slices.ContainsFunc(s.Findings.Checks, func(f findings.Finding) bool {
		return f.Status == health.Fail && f.Since.After(since) && f.Since.Before(time.Now())
	})
}
