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
	"nodevet/agent/internal/publish"
	"nodevet/agent/internal/publish/publishtest"
	"nodevet/agent/suite"
	"nodevet/probes"
)

const swapCheck probes.ID = "swap.active"

var kubeletDown = probes.Failed(probes.ReasonKubeletNotRunning, "the kubelet is not running").WithRemedy("start it")

func diskFull(kind probes.ConsumerKind, name string) probes.Result {
	return probes.Failed(probes.ReasonBelowEvictionThreshold, "nodefs is full; largest: %s", name).WithRemedy("free some").
		WithFacts(probes.Facts{
			Signal: &probes.Signal{Available: 5, Capacity: 100, Threshold: 10},
			Usage:  &probes.Usage{Unit: probes.Bytes, Consumers: []probes.Consumer{{Kind: kind, Name: name, Amount: 80}}},
		})
}

// fakeNode is the whole agent on a fake clock, between checks whose results a test sets and a stand-in API server.
type fakeNode struct {
	*publishtest.API
	config  config.Config
	suite   *suite.Suite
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
	n.suite.Probes = []probes.Probe{
		n.probe(probes.MemoryAvailable, probes.Memory), n.probe(probes.NodeFSAvailable, probes.Disk),
		n.probe(probes.RuntimeHealth, probes.Runtime), n.probe(probes.KubeletHealth, probes.Kubelet), n.probe(swapCheck, probes.Precondition),
	}
	synctest.Test(t, func(t *testing.T) { test(t, n) })
}

func (n *fakeNode) probe(id probes.ID, area probes.Area) probes.Probe {
	n.set(id, probes.Passed("fine"))
	return probes.Probe{ID: id, Area: area, Pace: probes.Fast, Run: func(context.Context) probes.Result {
		stored, _ := n.results.Load(id)
		result, _ := stored.(probes.Result)
		return result
	}}
}

func (n *fakeNode) set(id probes.ID, result probes.Result) { n.results.Store(id, result) }

// start runs a new agent, and leaves the clock between two of its polls.
func (n *fakeNode) start(t *testing.T) {
	t.Helper()
	log := slog.New(slog.NewTextHandler(&n.log, nil))
	n.agent = newAgent(n.suite, &n.config, Options{Log: log, OnFirstReport: func(probes.Report) {}})
	n.agent.link = publish.NewLink(n.API, "w1", log)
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
