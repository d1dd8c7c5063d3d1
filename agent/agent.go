// Package agent is the loop: it schedules the probes, holds the latest snapshot, and serves and publishes it.
package agent

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"nodevet/agent/cluster"
	"nodevet/agent/config"
	"nodevet/agent/suite"
	"nodevet/probes"
)

const (
	// pulseEvery is how often the loop proves that it is alive, and rewords what depends on the time.
	pulseEvery = 8 * time.Second
	// stalledAfter is generous, since a restart on a starved node helps nobody.
	stalledAfter = time.Minute
)

// Options is what the agent needs beyond its config.
type Options struct {
	Version string
	Log     *slog.Logger
	// OnFirstReport is called once, when every check has run.
	OnFirstReport func(probes.Report)
}

type agent struct {
	Options
	config  *config.Config
	suite   *suite.Suite
	state   *state
	started time.Time
	// lastPulse is a time since started, which a step of the clock does not move.
	lastPulse atomic.Int64
}

// Run runs the agent until ctx ends. An error is a bad setting, or a port that something else holds.
func Run(ctx context.Context, c *config.Config, options Options) error {
	checks, err := suite.NewWatch(c)
	if err != nil {
		return err
	}
	schedule := newSchedule(checks.Probes, c)
	a := &agent{Options: options, config: c, suite: checks, started: schedule.epoch}
	a.state = newState(checks, schedule.tracker(), c, options.Log)
	if err := a.connect(ctx); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { schedule.run(ctx, a.state) })
	group.Go(func() { a.pulse(ctx) })
	err = a.serve(ctx, sync.OnceFunc(func() {
		if publisher := a.state.publisher; publisher != nil {
			a.state.beginPublishing()
			group.Go(func() { publisher.Run(ctx) })
		}
	}))
	stop()
	group.Wait()
	return err
}

// connect sets up publishing in a pod or with a kubeconfig that was given, and never by $KUBECONFIG or ~/.kube.
func (a *agent) connect(ctx context.Context) (err error) {
	c := a.config
	if c.Kubeconfig == "" && !cluster.InPod() {
		a.Log.Info("not publishing to a Node: this is not a pod, and no --kubeconfig was given")
		return nil
	}
	name := cmp.Or(c.NodeName, a.suite.Kubelet.NodeName(ctx))
	a.state.publisher, err = cluster.NewPublisher(cluster.PublisherOptions{
		Access:       cluster.Access{Kubeconfig: c.Kubeconfig, Context: c.Context, Server: c.APIServer},
		NodeName:     name,
		Heartbeat:    c.Intervals.Heartbeat.Duration,
		Log:          a.Log.With("node", name),
		OnNode:       a.state.observeNode,
		OnServerTime: a.suite.Cluster.SetServerTime,
	})
	return err
}

// pulse is the heartbeat that /healthz and systemd's watchdog measure. It takes the state's lock, so it stops
// if the loop is stuck, and goes on whatever the host does.
func (a *agent) pulse(ctx context.Context) {
	// Outside systemd there is no socket, and notifying does nothing.
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady)
	firstReport := a.state.complete
	for {
		select {
		case <-ctx.Done():
			return
		case <-firstReport:
			firstReport = nil
			go a.OnFirstReport(a.state.report()) // A blocked stdout must not stop the pulse.
		case <-time.After(untilNext(a.started, pulseEvery)):
			a.state.refresh()
			a.lastPulse.Store(int64(time.Since(a.started)))
			_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog)
		}
	}
}

func (a *agent) alive() bool {
	return time.Since(a.started)-time.Duration(a.lastPulse.Load()) < stalledAfter
}
