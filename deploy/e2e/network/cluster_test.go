//go:build e2e && linux

// Package network tests nodevet on three nodes with kube-proxy and CoreDNS.
package network

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/deploy/e2e/internal/lab"
)

const podNetwork = conditions.PodNetwork

type cluster struct {
	*lab.Lab
	nodes []*lab.Node
}

func start(t testing.TB, network lab.Option) *cluster {
	t.Helper()
	c := &cluster{Lab: lab.Start(t, network)}
	for _, name := range []string{"w1", "w2", "w3"} {
		c.nodes = append(c.nodes, c.AddNode(t, name))
	}
	c.StartDNS(t)
	return c
}

// fault is something done to one node, and what its condition must then say.
type fault struct {
	name, induce, undo string
	reason             string
	says               []string
}

// blames waits for the condition on the faulty node, and fails the test if it turns True on another meanwhile.
func (c *cluster) blames(t *testing.T, node *lab.Node, f fault, began time.Time) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		lab.Must(t, c.unblamedSince(t, began, node))
		// A test that began to fail during the last node's fault may be confirmed first, and give its reason for a while.
		if got := node.Condition(t, podNetwork); got.Status != corev1.ConditionTrue || got.Reason != f.reason {
			return fmt.Errorf("%s has %v, want %s", node.Name, got, f.reason)
		}
		return nil
	})
	took, got := time.Since(began).Round(time.Second), node.AwaitCondition(t, podNetwork, corev1.ConditionTrue, f.says...)
	t.Logf("after %s: %s: %s", took, got.Reason, got.Message)
	node.AwaitCondition(t, conditions.Unfit, corev1.ConditionTrue)
	lab.Must(t, c.unblamedSince(t, began, node))
}

// unblamedSince passes over a node that is still recovering from an earlier fault.
func (c *cluster) unblamedSince(t *testing.T, began time.Time, except *lab.Node) error {
	t.Helper()
	for _, node := range c.nodes {
		for _, got := range node.Object(t).Status.Conditions {
			if node != except && (got.Type == podNetwork || got.Type == conditions.Unfit) && got.Status == corev1.ConditionTrue && got.LastTransitionTime.After(began) {
				return fmt.Errorf("%s is blamed: %s: %s", node.Name, got.Type, got.Message)
			}
		}
	}
	return nil
}

// induce gives the nodes one fault after another, in turn, so that each recovers during the next one's.
func (c *cluster) induce(t *testing.T, faults []fault) {
	for i, f := range faults {
		node := c.nodes[(i+1)%len(c.nodes)]
		t.Run(f.name, func(t *testing.T) {
			node.AwaitCondition(t, podNetwork, corev1.ConditionFalse)
			began := time.Now()
			node.Fault(t, f.induce, f.undo)
			c.blames(t, node, f, began)
		})
	}
	c.awaitHealthy(t)
}

func (c *cluster) awaitHealthy(t testing.TB) {
	t.Helper()
	for _, node := range c.nodes {
		node.AwaitCondition(t, podNetwork, corev1.ConditionFalse, "reach other nodes' pods, Services and DNS")
	}
}

// awaitReason waits for a verdict that blames no node.
func (c *cluster) awaitReason(t *testing.T, node *lab.Node, began time.Time, status corev1.ConditionStatus, reason string, says ...string) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		lab.Must(t, c.unblamedSince(t, began, nil))
		if got := node.Condition(t, podNetwork); got.Reason != reason {
			return fmt.Errorf("%s has %v, want %s", node.Name, got, reason)
		}
		return nil
	})
	t.Log(node.AwaitCondition(t, podNetwork, status, says...).Message)
}

func (c *cluster) scaleDNS(t *testing.T, replicas string) {
	t.Helper()
	c.Kubectl(t, "-n", "kube-system", "scale", "deployment/coredns", "--replicas", replicas)
}

func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}
