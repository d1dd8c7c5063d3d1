package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/assess"
	"nodevet/agent/findings"
	"nodevet/probes/health"
)

// nodeTimeout is how long the checks wait for the Node's labels, and for what an earlier agent left there.
const nodeTimeout = 3 * time.Second

// inputs feeds the loop from the Node, the checks and the sources.
type inputs struct {
	*agent

	mu sync.Mutex
	// stopChecks is nil while no check runs.
	stopChecks func()
	sawNode    bool
	// wanted names the overrides that the labels last selected, whether or not they could be applied.
	wanted []string
	// unresumed is what the last run saved, until the first step has taken it.
	unresumed *assess.Saved
}

// runInputs returns when ctx ends.
func (a *agent) runInputs(ctx context.Context) {
	in := &inputs{agent: a, wanted: a.checks().Header.Overrides}
	if a.saved != nil {
		in.unresumed = &a.saved.Saved
	}
	var watching sync.WaitGroup
	if a.link != nil {
		seen := make(chan struct{})
		onFirst := sync.OnceFunc(func() { close(seen) })
		watching.Go(func() {
			a.link.Watch(ctx, func(node *corev1.Node) {
				in.seeNode(ctx, node)
				onFirst()
			})
		})
		select {
		case <-seen:
		case <-time.After(nodeTimeout):
		case <-ctx.Done():
		}
	}
	in.mu.Lock()
	in.resumeWithoutNode()
	in.startChecks(ctx)
	in.mu.Unlock()
	<-ctx.Done()
	watching.Wait()
	in.stopChecks()
	a.checks().Close()
}

// resumeWithoutNode goes on from the state directory alone, if the API server has not answered.
func (in *inputs) resumeWithoutNode() {
	if in.unresumed == nil {
		return
	}
	step := assess.Inputs{Saved: in.unresumed}
	if labels := in.saved.Labels; labels != nil {
		if next := in.planFor(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}); next != nil {
			in.plan.Store(next)
			step.Rules = &next.rules
		}
	}
	in.unresumed = nil
	in.loop.step(step)
	in.resumeChecks()
}

// seeNode takes the Node and the rules for its labels in one step, so that nothing is published under another pool's.
func (in *inputs) seeNode(ctx context.Context, node *corev1.Node) {
	in.mu.Lock()
	defer in.mu.Unlock()
	step, next := assess.Inputs{Node: &assess.NodeVersion{Object: node}}, in.planFor(node)
	if next != nil {
		if in.stopChecks != nil {
			in.stopChecks()
			defer in.startChecks(ctx)
		}
		in.plan.Swap(next).suite.Close()
		step.Rules = &next.rules
	}
	step.Saved, in.unresumed = in.unresumed, nil
	in.tellChecks(node)
	in.loop.step(step)
	if next != nil || !in.sawNode {
		in.resumeChecks()
	}
	in.sawNode = node != nil || in.sawNode
}

// planFor returns nil unless the Node's labels select other overrides than before.
func (in *inputs) planFor(node *corev1.Node) *plan {
	if node == nil || len(in.config.Overrides) == 0 {
		return nil
	}
	labels := node.Labels
	if labels == nil {
		labels = map[string]string{} // nil would mean that they are not known.
	}
	c, wanted := in.config.ForLabels(labels)
	if slices.Equal(wanted, in.wanted) {
		return nil
	}
	in.wanted = wanted
	checks, err := in.checks().ForLabels(in.config, labels)
	if err != nil {
		in.Log.Error("cannot apply the overrides that the Node's labels select, so the settings stay as they were", "overrides", wanted, "error", err)
		return nil
	}
	in.Log.Info("the Node's labels select other settings", "overrides", wanted)
	return newPlan(checks, c, in.loop.epoch)
}

func (in *inputs) startChecks(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var (
		p         = in.plan.Load()
		running   sync.WaitGroup
		reporting sync.Mutex
		stopped   bool
		crashed   crashedSources
	)
	for _, source := range p.rules.Sources {
		// A source that is stuck in the kernel must not keep the agent from stopping, so it is not waited for.
		go in.follow(ctx, source, &crashed, func(batch health.Batch) {
			reporting.Lock()
			defer reporting.Unlock()
			if stopped { // Its successor reads this again, from the last checkpoint.
				return
			}
			in.loop.step(assess.Inputs{Batch: &assess.Batch{Source: source.Name, Batch: batch}})
			if batch.Recheck {
				p.schedule.wake(func(p *health.Check) bool { return p.Source == source })
			}
		})
	}
	if in.newHostReader != nil {
		go in.describeHost(ctx, p, func(described *assess.Described) {
			reporting.Lock()
			defer reporting.Unlock()
			if !stopped {
				in.loop.step(assess.Inputs{Described: described})
			}
		})
	}
	running.Go(func() {
		p.schedule.run(ctx, func(run assess.Run) assess.Trend {
			run.Result = crashed.doubt(&p.schedule.jobs[run.Check].Check, run.Result)
			return in.loop.step(assess.Inputs{Run: &run}).Trend(run.Check)
		})
	})
	in.stopChecks = func() {
		cancel()
		running.Wait()
		reporting.Lock()
		defer reporting.Unlock()
		stopped = true
	}
}

// tellChecks gives the checks that compare the host with its Node what they need.
func (a *agent) tellChecks(node *corev1.Node) {
	checks := a.checks()
	if node == nil {
		checks.Cluster.ForgetNode()
		return
	}
	ready := findings.Condition(node, corev1.NodeReady)
	isReady := ready != nil && ready.Status == corev1.ConditionTrue
	if checks.Cluster.SetNode(node.Name, isReady); isReady {
		checks.Cluster.SetKubeletHeard(ready.LastHeartbeatTime.Time)
	}
	checks.Kubelet.LearnVersion(node.Status.NodeInfo.KubeletVersion)
}

func (a *agent) resumeChecks() {
	all := a.checks().Checks
	for _, problem := range a.loop.snapshot().Findings.Checks {
		for i := range all {
			if check := &all[i]; check.ID == problem.ID && check.Resume != nil {
				check.Resume(problem.Result)
			}
		}
	}
}
