package agent

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/config"
	"nodevet/agent/publish"
	"nodevet/agent/publish/publishtest"
	"nodevet/agent/state"
	"nodevet/agent/suite"
	"nodevet/probes/health"
	"nodevet/probes/node"
)

const swapCheck health.ID = "swap.active"

var kubeletDown = health.Failed(health.ReasonKubeletNotRunning, "the kubelet is not running").WithRemedy("start it")

func diskFull(kind health.ConsumerKind, name string) health.Result {
	return health.Failed(health.ReasonBelowEvictionThreshold, "nodefs is full; largest: %s", name).WithRemedy("free some").
		WithFacts(health.Facts{
			Signal: &health.Signal{Available: 5, Capacity: 100, Threshold: 10},
			Usage:  &health.Usage{Unit: health.Bytes, Consumers: []health.Consumer{{Kind: kind, Name: name, Amount: 80}}},
		})
}

// fakeNode is the whole agent on a fake clock, between checks whose results a test sets and a stand-in API server.
type fakeNode struct {
	*publishtest.API
	config   config.Config
	stateDir state.Dir
	suite    *suite.Suite
	// host is nil unless the test describes one.
	host    *fakeHost
	results sync.Map
	agent   *agent
	log     bytes.Buffer
	stop    func()
}

func onFakeNode(t *testing.T, test func(*testing.T, *fakeNode)) {
	t.Helper()
	n := &fakeNode{API: &publishtest.API{}, config: config.Default()}
	n.Node.Name, n.config.HostRoot = "w1", t.TempDir()
	n.config.Intervals.Slow = n.config.Intervals.Fast
	var err error
	if n.suite, err = suite.NewWatch(&n.config); err != nil {
		t.Fatal(err)
	}
	n.suite.Checks = []health.Check{
		n.check(health.MemoryAvailable, health.Memory), n.check(health.NodeFSAvailable, health.Disk),
		n.check(health.RuntimeHealth, health.Runtime), n.check(health.KubeletHealth, health.Kubelet), n.check(swapCheck, health.Precondition),
	}
	synctest.Test(t, func(t *testing.T) { test(t, n) })
}

func (n *fakeNode) check(id health.ID, area health.Area) health.Check {
	n.set(id, health.Passed("fine"))
	problems := health.Problems{
		health.StopsKubelet("SwapOn"), {Reason: health.ReasonBelowEvictionThreshold, Shortage: true}, {Reason: kubeletDown.Reason, Repair: health.Restart},
		{Reason: sharedReason, Repair: health.Reboot, Shared: true},
	}
	return health.Check{ID: id, Area: area, Pace: health.Fast, Problems: problems, Run: func(context.Context) health.Result {
		stored, _ := n.results.Load(id)
		result, _ := stored.(health.Result)
		return result
	}}
}

func (n *fakeNode) set(id health.ID, result health.Result) { n.results.Store(id, result) }

// start runs a new agent, and leaves the clock between two of its polls.
func (n *fakeNode) start(t *testing.T) {
	t.Helper()
	log := slog.New(slog.NewTextHandler(&n.log, nil))
	n.agent = newAgent(n.suite, &n.config, Options{Log: log, StateDir: n.stateDir, OnFirstReport: func(health.Report) {}})
	n.agent.link, n.agent.nodeName = publish.NewLink(n.API, "w1", log), "w1"
	if n.host != nil {
		n.agent.newHostReader = func(*node.Env) hostReader { return n.host }
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		_ = n.agent.run(ctx, func(ctx context.Context, mayPublish func()) error {
			mayPublish()
			<-ctx.Done()
			return nil
		})
	})
	n.stop = func() { cancel(); running.Wait() }
	t.Cleanup(n.stop)
	n.Pass(300 * time.Millisecond)
}

// diskPressure does what the kubelet and the node controller do.
func (n *fakeNode) diskPressure(on bool) {
	_, _ = n.Edit(func(node *corev1.Node) {
		condition := corev1.NodeCondition{Type: corev1.NodeDiskPressure, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
		node.Spec.Taints = nil
		if on {
			condition.Status = corev1.ConditionTrue
			node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeDiskPressure, Effect: corev1.TaintEffectNoSchedule}}
		}
		for i := range node.Status.Conditions {
			if node.Status.Conditions[i].Type == condition.Type {
				node.Status.Conditions[i] = condition
				return
			}
		}
		node.Status.Conditions = append(node.Status.Conditions, condition)
	})
}
