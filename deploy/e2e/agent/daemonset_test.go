//go:build e2e && linux

// Package agent tests the agent as a DaemonSet pod, from our image and manifest, under real kubelets.
package agent

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/agent/conditions"
	"nodevet/agent/findings"
	"nodevet/deploy/e2e/internal/lab"
)

// fault is something done to a node, and what nodevet must say of it.
type fault struct {
	name      string
	induce    func(*lab.Node, testing.TB) lab.Repair
	condition corev1.NodeConditionType
	reason    string
	// cause must be in the condition's message, and in SystemTainted's once the taint is there.
	cause string
	taint string
}

func stop(service lab.Service) func(*lab.Node, testing.TB) lab.Repair {
	return func(n *lab.Node, t testing.TB) lab.Repair { return n.Stop(t, service) }
}

func freeze(service lab.Service) func(*lab.Node, testing.TB) lab.Repair {
	return func(n *lab.Node, t testing.TB) lab.Repair { return n.Freeze(t, service) }
}

func mistypeConfig(n *lab.Node, t testing.TB) lab.Repair {
	return n.Fault(t, "sed -i s/200Mi/200MB/ /lab/kubelet.yaml; svc stop kubelet; svc start kubelet",
		"sed -i s/200MB/200Mi/ /lab/kubelet.yaml; svc start kubelet")
}

// faults has one list for each node. The lists run side by side, since Kubernetes takes minutes to notice some.
var faults = [][]fault{{
	{"full disk", (*lab.Node).FillDisk, "HostDiskProblem", "BelowEvictionThreshold", "nodefs (/var/lib/kubelet on /dev/loop", corev1.TaintNodeDiskPressure},
	{"no memory", (*lab.Node).FillMemory, "HostMemoryProblem", "BelowEvictionThreshold", "200 MiB (from /lab/kubelet.yaml)", corev1.TaintNodeMemoryPressure},
	{"no PIDs", (*lab.Node).FillPIDs, "HostPIDProblem", "BelowEvictionThreshold", "of 1000 PIDs free", corev1.TaintNodePIDPressure},
	{"no CNI config", (*lab.Node).RemoveCNIConfig, "HostRuntimeProblem", "NetworkNotReady", "cni plugin not initialized", corev1.TaintNodeNotReady},
}, {
	{"frozen containerd", freeze(lab.Containerd), "HostRuntimeProblem", "RuntimeHung", "is hung", corev1.TaintNodeNotReady},
}, {
	{"stopped kubelet", stop(lab.Kubelet), "HostKubeletProblem", "KubeletNotRunning", "the kubelet is not running", corev1.TaintNodeUnreachable},
	{"mistyped kubelet config", mistypeConfig, "HostKubeletProblem", "KubeletNotRunning", `/lab/kubelet.yaml: memory.available: "200MB"`, corev1.TaintNodeUnreachable},
	{"stopped containerd", stop(lab.Containerd), "HostRuntimeProblem", "RuntimeDown", "is down", corev1.TaintNodeNotReady},
	{"frozen kubelet", freeze(lab.Kubelet), "HostKubeletProblem", "KubeletHung", "is hung", corev1.TaintNodeUnreachable},
}}

func TestDaemonSet(t *testing.T) {
	l := lab.Start(t)
	var nodes []*lab.Node
	for i := range faults {
		nodes = append(nodes, l.AddNode(t, fmt.Sprintf("w%d", i+1)))
	}
	l.DeployAgent(t)

	var lanes sync.WaitGroup
	for i, node := range nodes {
		lanes.Go(func() {
			t.Run(node.Name, func(t *testing.T) {
				awaitHealthy(t, node)
				if i == 1 {
					t.Run("figures agree with the kubelet", func(t *testing.T) { testFiguresAgree(t, l, node) })
					t.Run("a restart keeps the transition time", func(t *testing.T) { testRestartDuringFault(t, l, node) })
				}
				for _, f := range faults[i] {
					t.Run(f.name, func(t *testing.T) { f.test(t, l, node) })
				}
			})
		})
	}
	lanes.Wait()
	t.Run("a new threshold is noticed", func(t *testing.T) { testNewThreshold(t, nodes[0]) })
}

func (f fault) test(t *testing.T, l *lab.Lab, node *lab.Node) {
	agent, began := agentPID(t, node), time.Now().Add(-time.Second)
	repair := f.induce(node, t)
	if got := node.AwaitCondition(t, f.condition, corev1.ConditionTrue, f.cause, "Next: "); got.Reason != f.reason {
		t.Errorf("reason is %s, want %s", got.Reason, f.reason)
	}
	node.AwaitTaint(t, f.taint, true)
	node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue, f.taint, f.cause)
	described := l.Kubectl(t, "describe", "node", node.Name)
	for line := range strings.Lines(described) {
		if strings.Contains(line, "SystemTainted") && strings.Contains(line, "True") && !strings.Contains(line, "is now") {
			t.Log(line)
		}
	}
	if !strings.Contains(described, string(f.condition)+" is now True") {
		t.Errorf("kubectl describe shows no Event for %s:\n%s", f.condition, described)
	}

	repair()
	awaitHealthy(t, node)
	for _, event := range warningsSince(t, l, node, began) {
		// A mistake in a file also outlasts a reboot, and the other suites on this machine may really starve the daemons.
		allowed := []corev1.NodeConditionType{f.condition, conditions.Tainted, "HostRebootUnsafe", "HostStarvationProblem"}
		if about, _, _ := strings.Cut(event.Message, " "); !slices.Contains(allowed, corev1.NodeConditionType(about)) {
			t.Errorf("another fault was alleged: %s", event.Message)
		}
	}
	if now := agentPID(t, node); now != agent {
		t.Errorf("the agent was restarted: its pid went from %s to %s", agent, now)
	}
}

func testRestartDuringFault(t *testing.T, l *lab.Lab, node *lab.Node) {
	repair := node.FillPIDs(t)
	before := node.AwaitCondition(t, "HostPIDProblem", corev1.ConditionTrue)
	node.AwaitTaint(t, corev1.TaintNodePIDPressure, true)
	tainted := node.AwaitCondition(t, conditions.Tainted, corev1.ConditionTrue)

	node.Sh(t, "kill -9 "+agentPID(t, node))
	killed := time.Now()
	lab.Eventually(t, lab.Timeout, func() error {
		for _, want := range []corev1.NodeCondition{before, tainted} {
			got := node.Condition(t, want.Type)
			if got.Status != corev1.ConditionTrue || !got.LastTransitionTime.Equal(&want.LastTransitionTime) {
				t.Fatalf("%s went from %v to %v", want.Type, want, got)
			}
			if !got.LastHeartbeatTime.After(killed) {
				return fmt.Errorf("the new agent has not written %s", want.Type)
			}
		}
		return nil
	})
	if again := warningsSince(t, l, node, killed); len(again) > 0 {
		t.Errorf("the new agent announced the fault again: %s", again[0].Message)
	}
	repair()
	awaitHealthy(t, node)
}

func testNewThreshold(t *testing.T, node *lab.Node) {
	node.WriteFile(t, "/lab/kubelet.d/10-disk.conf",
		"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nevictionHard: {nodefs.available: 99.5%}\n")
	node.Sh(t, "sed -i 's|--config /lab/kubelet.yaml|& --config-dir /lab/kubelet.d|' /lab/svc; svc stop kubelet; svc start kubelet")
	node.AwaitCondition(t, "HostDiskProblem", corev1.ConditionTrue, "99.5%", "from /lab/kubelet.d/10-disk.conf")
	node.AwaitTaint(t, corev1.TaintNodeDiskPressure, true)
}

func awaitHealthy(t *testing.T, node *lab.Node, mayBeUnknown ...corev1.NodeConditionType) {
	t.Helper()
	lab.Eventually(t, lab.Timeout, func() error {
		object := node.Object(t)
		for _, kind := range conditions.Types() {
			got := findings.Condition(object, kind)
			if got == nil || got.Status == corev1.ConditionTrue || got.Status == corev1.ConditionUnknown && !slices.Contains(mayBeUnknown, kind) {
				return fmt.Errorf("%s is %v", kind, got)
			}
		}
		if len(object.Spec.Taints) > 0 {
			return fmt.Errorf("the node has taints %v", object.Spec.Taints)
		}
		return nil
	})
}

func agentPID(t *testing.T, node *lab.Node) string {
	t.Helper()
	return strings.TrimSpace(node.Sh(t, "pgrep -x nodevet-agent"))
}

func warningsSince(t *testing.T, l *lab.Lab, node *lab.Node, since time.Time) (warnings []corev1.Event) {
	t.Helper()
	var events corev1.EventList
	l.Get(t, "/api/v1/namespaces/default/events?fieldSelector=source=nodevet,type=Warning,involvedObject.name="+node.Name, &events)
	for _, event := range events.Items {
		if event.LastTimestamp.After(since) {
			warnings = append(warnings, event)
		}
	}
	return warnings
}
