package starvation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/words"
)

// DaemonsID is the id of the check that Daemons builds.
const DaemonsID health.ID = "starvation.daemons"

const (
	// A watch ends after suspectFor unless the daemon is starved by then. It must then stay so for the whole of lastFor,
	// or half of that where a person waits for the answer.
	suspectFor, lastFor = 2500 * time.Millisecond, 10 * time.Second
)

// Daemons is the check starvation.daemons. It examines those whose own checks have called Register.
func Daemons(env *node.Env) health.Check {
	c := &daemonsCheck{Env: env, meter: meterOf(env), takers: takers{Env: env}}
	effects := []health.Effect{{ID: health.PodsStart, Reason: "SandboxTimedOut"}, {ID: "kubelet.contact", Reason: "ServerUnreachable"}}
	for id, reasons := range map[health.ID][]health.Reason{
		health.KubeletHealth: {health.ReasonKubeletStarved, "KubeletUnhealthy"},
		// One that is starved as it starts does not get to open its socket, and cri-dockerd waits for Docker.
		health.RuntimeHealth: {health.ReasonRuntimeStarved, "RuntimeNotReady", "RuntimeDown", "RuntimeHung"},
		health.DockerEngine:  {health.ReasonDockerStarved},
	} {
		for _, reason := range reasons {
			effects = append(effects, health.Effect{ID: id, Reason: reason})
		}
	}
	var problems health.Problems
	for _, reason := range []health.Reason{
		reasonCPUThrottled, reasonCPUContended, reasonCPUStolen, reasonMemoryThrottled, reasonMemoryReclaim, reasonDiskThrottled, reasonDiskSaturated,
	} {
		problems = append(problems, health.ProblemType{Reason: reason, Shortage: true, Starvation: true, Causes: effects})
	}
	return health.Check{
		ID: DaemonsID, Area: health.Starvation, Pace: health.Steady, Stage: health.AfterJoin, ForPods: true,
		Problems: append(problems, health.ProblemType{Reason: reasonDiskStalled, Starvation: true}),
		Timeout:  lastFor + health.UsualTimeout,
		Reads:    "the limits and counters of the kubelet's and the runtime's cgroups and disks and, if those or slow answers give a reason, the states of their threads",
		Why:      "A daemon that is short of CPU, memory or disk time looks hung, but a restart cannot help it.",
		Run:      c.run,
	}
}

type daemonsCheck struct {
	*node.Env
	meter  *meter
	takers takers
	// exams has an entry for each daemon.
	exams []exam
}

// exam is the outcome for one daemon.
type exam struct {
	counters counters
	err      error
	// result is the zero value for a daemon that keeps up.
	result health.Result
}

func (c *daemonsCheck) run(ctx context.Context) health.Result {
	if c.exams == nil {
		c.exams = make([]exam, len(c.meter.daemons))
	}
	var watches sync.WaitGroup
	for i, p := range c.meter.daemons {
		last, now := c.exams[i], &c.exams[i]
		if *now = (exam{err: errNoProcess}); p.Unused != nil && p.Unused(ctx) {
			continue
		}
		now.counters, now.err = p.count(ctx, c.Host)
		if now.err == nil && (last.result.Status != "" || p.latency() >= slowAnswer || span{last.counters, now.counters}.suspicious()) {
			watches.Go(func() { now.result, now.err = c.examine(ctx, p) })
		}
	}
	watches.Wait()
	return c.sumUp(ctx)
}

func (c *daemonsCheck) examine(ctx context.Context, p *Pulse) (health.Result, error) {
	w, err := p.watch(ctx, c.Host)
	if err != nil {
		return health.Result{}, err
	}
	// An answer that is overdue may be all that the daemon has to do.
	if w.sampleFor(ctx, glance); !w.waits() && p.latency() < slowAnswer {
		return health.Result{}, nil
	}
	starved := func() (Wait, bool) {
		wait, found := w.explain()
		return wait, found && wait.share >= mostly && (!wait.contended || p.latency() >= slowAnswer)
	}
	w.sampleFor(ctx, suspectFor)
	if _, found := starved(); !found {
		return health.Result{}, nil
	}
	census := c.takers.count(ctx)
	if w.sampleFor(ctx, lastFor/2); c.Continuous {
		w.sampleFor(ctx, lastFor)
	}
	wait, found := starved()
	if !found {
		return health.Result{}, nil
	}
	p.remember(wait)
	pid := w.after.use.PID
	wait, taker := c.takers.blame(ctx, wait, pid, census)
	result := wait.Explain(health.Failed(wait.reason, "%s (pid %d) waits for %s %s of the time", p.Name(ctx), pid, wait.resource, percent(wait.share)))
	if latency := p.latency(); latency >= slowAnswer {
		result = result.Noting("its health check takes %s or more", words.Span(latency))
	}
	if taker != "" {
		result = result.Noting("%s", taker)
	}
	return result.WithFacts(health.Facts{PID: pid, Name: w.after.use.Name, Path: wait.limit.File, Device: wait.device}), nil
}

// sumUp gives the first daemon that is starved, and names the others.
func (c *daemonsCheck) sumUp(ctx context.Context) health.Result {
	var (
		result  health.Result
		unread  error
		fine    []string
		starved []health.ID
	)
	for i, p := range c.meter.daemons {
		switch e := c.exams[i]; {
		case errors.Is(e.err, errNoProcess):
		case e.err != nil:
			unread = cmp.Or(unread, fmt.Errorf("%s: %w", p.Name(ctx), e.err))
		case e.result.Status == "":
			fine = append(fine, p.Name(ctx))
		case len(starved) == 0:
			result, starved = e.result, append(starved, p.Check)
		case e.result.Cause == result.Cause:
			result, starved = result.Noting("%s waits for the same", p.Name(ctx)), append(starved, p.Check)
		default:
			result, starved = result.Noting("%s, because %s", e.result.Message, e.result.Evidence.Because), append(starved, p.Check)
		}
	}
	switch {
	case slices.Equal(starved, []health.ID{health.KubeletHealth}):
		return result.Sparing(health.RuntimeHealth, health.DockerEngine)
	case len(starved) > 0 && !slices.Contains(starved, health.KubeletHealth):
		return result.Sparing("kubelet.contact")
	case len(starved) > 0:
		return result
	case unread != nil:
		return health.Unreadable("what the daemons wait for", unread)
	case len(fine) == 0:
		return health.Skipped("neither the kubelet's process nor the runtime's was found")
	default:
		return health.Passed("no want of CPU, memory or disk time slows %s", words.List(fine))
	}
}
