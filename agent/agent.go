// Package agent wires the inputs (checks, sources and the Node) through one pure step to the outputs.
package agent

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"nodevet/agent/assess"
	"nodevet/agent/config"
	"nodevet/agent/kube"
	"nodevet/agent/publish"
	"nodevet/agent/state"
	"nodevet/agent/suite"
	"nodevet/probes/describe"
	"nodevet/probes/health"
	"nodevet/probes/node"
	"nodevet/probes/wait"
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
	// StateDir is where the agent keeps what its next start needs.
	StateDir state.Dir
	// OnFirstReport is called once, when every check has run.
	OnFirstReport func(health.Report)
}

type agent struct {
	Options
	// config has no override applied.
	config *config.Config
	plan   atomic.Pointer[plan]
	loop   *loop
	// link is nil, and nodeName empty, for an agent with no cluster.
	link     *publish.Link
	nodeName string
	// newHostReader is nil for an agent that does not describe its host.
	newHostReader func(*node.Env) hostReader
	// saved is what the last run left, or nil.
	saved *savedState
	// lastPulse is a time since the loop's epoch, which a step of the clock does not move.
	lastPulse atomic.Int64
}

// Run runs the agent until ctx ends. An error is a bad setting, or a port that something else holds.
func Run(ctx context.Context, c *config.Config, options Options) error {
	checks, err := suite.NewWatch(c)
	if err != nil {
		return err
	}
	for _, note := range checks.Notes {
		options.Log.Warn(note)
	}
	a := newAgent(checks, c, options)
	a.newHostReader = func(env *node.Env) hostReader { return describe.NewReader(env) }
	if err := a.connect(ctx); err != nil {
		return err
	}
	return a.run(ctx, a.serve)
}

func newAgent(checks *suite.Suite, c *config.Config, options Options) *agent {
	a := &agent{Options: options, config: c}
	a.loop = &loop{
		epoch: time.Now(), complete: make(chan struct{}), outputs: a.localOutputs(),
		pressureLinger: func() time.Duration { return a.checks().Kubelet.Last().Settings.PressureLinger },
	}
	applied, _ := c.ForLabels(c.NodeLabels)
	a.plan.Store(newPlan(checks, applied, a.loop.epoch))
	a.loop.current.Store(assess.Empty(a.plan.Load().rules))
	return a
}

// checks returns those that run now. They change with the Node's labels.
func (a *agent) checks() *suite.Suite { return a.plan.Load().suite }

// localOutputs lists what every agent shows its snapshots to. /metrics and /status read the latest one when asked.
func (a *agent) localOutputs() []output { return []output{newLogOutput(a.Log)} }

// soleOutputs lists what only the one agent that publishes for the node shows them to.
func (a *agent) soleOutputs() (outputs []sender) {
	saving := &saver{agent: a, wake: wait.NewWakeup()}
	if a.link != nil {
		saving.recorder, saving.wake = a.link.NewRecorder(), a.link.Progress()
		if a.saved != nil {
			saving.recorder.Resume(a.saved.Outbox)
		}
		outputs = []sender{a.link.NewNodeWriter(a.config.Intervals.Heartbeat.Duration), saving.recorder, &sampler{a, wait.NewWakeup()}}
	}
	if a.StateDir != "" {
		outputs = append(outputs, saving)
	}
	return outputs
}

// run works until serve returns. serve says when this agent may publish.
func (a *agent) run(ctx context.Context, serve func(ctx context.Context, mayPublish func()) error) error {
	var group sync.WaitGroup
	defer group.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a.saved = a.loadState()
	group.Go(func() { a.runInputs(ctx) })
	group.Go(func() { a.pulse(ctx) })
	return serve(ctx, sync.OnceFunc(func() {
		var joining []output
		for _, out := range a.soleOutputs() {
			joining = append(joining, out)
			group.Go(func() { out.Run(ctx) })
		}
		a.loop.step(assess.Inputs{TakeOver: true}, joining...)
	}))
}

// connect sets up publishing in a pod or with a kubeconfig that was given, and never by $KUBECONFIG or ~/.kube.
func (a *agent) connect(ctx context.Context) error {
	c := a.config
	if c.Kubeconfig == "" && !kube.InPod() {
		a.Log.Info("not publishing to a Node: this is not a pod, and no --kubeconfig was given")
		return nil
	}
	name := cmp.Or(c.NodeName, a.checks().Kubelet.NodeName(ctx))
	access := kube.Access{Kubeconfig: c.Kubeconfig, Context: c.Context, Server: c.APIServer}
	access.KubeletServer = func(ctx context.Context) (*url.URL, bool) { return a.checks().Kubelet.Server(ctx) }
	api, err := kube.OwnNode(access, name, a.checks().Cluster.SetServerTime)
	if err != nil {
		return err
	}
	a.checks().Witnesses.Directory = api.Witnesses(c.WitnessNamespace)
	a.link, a.nodeName = publish.NewLink(api, name, a.Log.With("node", name)), name
	return nil
}

// pulse is the heartbeat that /healthz and systemd's watchdog measure. It takes the loop's lock, so it stops
// if that is stuck, and goes on whatever the host does.
func (a *agent) pulse(ctx context.Context) {
	// Outside systemd there is no socket, and notifying does nothing.
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady)
	firstReport := a.loop.complete
	for {
		select {
		case <-ctx.Done():
			return
		case <-firstReport:
			firstReport = nil
			go a.OnFirstReport(a.report()) // A blocked stdout must not stop the pulse.
		case <-time.After(untilNext(a.loop.epoch, pulseEvery)):
			a.loop.step(assess.Inputs{Tick: true})
			a.lastPulse.Store(int64(time.Since(a.loop.epoch)))
			_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog)
		}
	}
}

func (a *agent) alive() bool {
	return time.Since(a.loop.epoch)-time.Duration(a.lastPulse.Load()) < stalledAfter
}
