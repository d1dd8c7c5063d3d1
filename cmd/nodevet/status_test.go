package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/findings"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/nodevet/internal/status"
	"nodevet/probes/health"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// fleetNode is a Ready node whose agent reported a minute before noon.
type fleetNode struct {
	corev1.Node
	found *findings.Findings
	// agent is the state of the agent's pod, if it has one.
	agent *corev1.ContainerStatus
}

func newFleetNode(name string, changes ...func(*fleetNode)) *fleetNode {
	n := &fleetNode{found: &findings.Findings{Time: noon.Add(-time.Minute)}}
	n.Kind, n.APIVersion, n.Name, n.Labels = "Node", "v1", name, map[string]string{"example.com/node-pool": "web", corev1.LabelTopologyZone: "a"}
	n.Status.NodeInfo.KernelVersion = "6.1"
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.NewTime(noon)}}
	for _, change := range changes {
		change(n)
	}
	return n
}

func finding(s health.Status, silenced bool) func(*fleetNode) {
	return func(n *fleetNode) {
		n.found.Checks = append(n.found.Checks, findings.Finding{Since: noon.Add(-5 * time.Minute), Result: health.Result{
			ID: health.RuntimeHealth, Status: s, Reason: "RuntimeHung", Message: "containerd does not answer\x1b[2J", Remedy: "restart it", Silenced: silenced,
		}})
	}
}

func readiness(s corev1.ConditionStatus) func(*fleetNode) {
	return func(n *fleetNode) { n.Status.Conditions[0].Status = s }
}

func agentPod(state corev1.ContainerState, ready bool) func(*fleetNode) {
	return func(n *fleetNode) { n.agent = &corev1.ContainerStatus{Name: "nodevet", State: state, Ready: ready} }
}

func cordonedFor(age time.Duration) func(*fleetNode) {
	return func(n *fleetNode) {
		n.Spec.Unschedulable = true
		n.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule, TimeAdded: new(metav1.NewTime(noon.Add(-age)))}}
	}
}

func runOnFleet(t *testing.T, nodes []*fleetNode, args ...string) (string, cli.ExitStatus) {
	t.Helper()
	var in, out bytes.Buffer
	for _, n := range nodes {
		if n.found != nil {
			text, _ := n.found.Encode()
			n.Annotations = map[string]string{findings.Annotation: text}
		}
		objects := []any{n.Node}
		if n.agent != nil {
			pod := corev1.Pod{Spec: corev1.PodSpec{NodeName: n.Name, HostPID: true}, Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{*n.agent}}}
			pod.Kind, pod.APIVersion, pod.Name, pod.Namespace = "Pod", "v1", "nodevet-"+n.Name, "nodevet"
			pod.Labels = map[string]string{"app.kubernetes.io/name": "nodevet", "app.kubernetes.io/component": "agent"}
			// A tenant's pod with the same labels runs beside it, and must not count.
			impostor := pod
			impostor.Namespace, impostor.Spec.HostPID, impostor.Status = "tenant", false, corev1.PodStatus{Phase: corev1.PodRunning}
			objects = append(objects, pod, impostor)
		}
		for _, object := range objects {
			if err := json.NewEncoder(&in).Encode(object); err != nil {
				t.Fatal(err)
			}
		}
	}
	exit := run(t.Context(), append(args, "-f", "-"), &in, &out, &out)
	return out.String(), exit
}

func TestStatusOfEachKindOfNode(t *testing.T) {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(noon.Add(-time.Hour))}}
	crashing := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	diedEarlier := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.NewTime(noon.Add(-time.Hour))}}
	stale := func(n *fleetNode) { n.found.Time = noon.Add(-time.Hour) }
	noAgent := func(n *fleetNode) { n.found = nil }
	type changes = []func(*fleetNode)
	for name, c := range map[string]struct {
		changes changes
		state   status.State
		says    string
	}{
		"healthy":                        {changes{agentPod(running, true)}, status.Healthy, ""},
		"a fault before any taint":       {changes{finding(health.Fail, false)}, status.Failing, "containerd does not answer"},
		"a warning":                      {changes{finding(health.Warn, false)}, status.Warning, "RuntimeHung"},
		"a check that could not look":    {changes{finding(health.Unknown, false)}, status.Unknown, "RuntimeHung"},
		"a silenced fault":               {changes{finding(health.Fail, true)}, status.Healthy, `"silenced": true`},
		"no agent":                       {changes{noAgent}, status.Unknown, "AgentMissing"},
		"a silent agent":                 {changes{stale, finding(health.Fail, false)}, status.Unknown, "and then said: containerd"},
		"a crashing agent":               {changes{agentPod(crashing, false)}, status.Unknown, "CrashLoopBackOff"},
		"a frozen agent":                 {changes{agentPod(running, false)}, status.Unknown, "readiness probe"},
		"an agent that outlived its pod": {changes{agentPod(diedEarlier, false)}, status.Healthy, ""},
		"NotReady, no agent, no taint":   {changes{noAgent, readiness(corev1.ConditionFalse)}, status.Failing, corev1.TaintNodeNotReady},
		"switched off":                   {changes{stale, readiness(corev1.ConditionUnknown)}, status.Failing, "HostSilent"},
		"cordoned":                       {changes{cordonedFor(time.Hour)}, status.Healthy, ""},
		"cordoned and forgotten":         {changes{cordonedFor(50 * time.Hour)}, status.Warning, "kubectl uncordon w1"},
		"a damaged annotation": {changes{noAgent, func(n *fleetNode) {
			n.Annotations = map[string]string{findings.Annotation: "{"}
		}}, status.Unknown, "FindingsUnreadable"},
		"between two spells of a loop": {changes{func(n *fleetNode) {
			n.found.Incidents = []health.Incident{{Check: health.NodeFSAvailable, Count: 4, Since: noon.Add(-time.Hour), Until: noon.Add(-2 * time.Minute)}}
		}}, status.Warning, "failed 4 times"},
	} {
		out, exit := runOnFleet(t, []*fleetNode{newFleetNode("w1", c.changes...)}, "status", "-o", "json")
		var answer status.Report
		if err := json.Unmarshal([]byte(out), &answer); err != nil {
			t.Fatalf("%s: %v in %s", name, err, out)
		}
		wantExit := map[status.State]cli.ExitStatus{status.Failing: cli.ExitFailed, status.Unknown: cli.ExitUnknown}[c.state]
		if answer.Nodes[0].State != c.state || exit != wantExit || !strings.Contains(out, c.says) {
			t.Errorf("%s: want %s and %q, got exit status %d and %s", name, c.state, c.says, exit, out)
		}
	}
}

func unwellFleet() []*fleetNode {
	nodes := []*fleetNode{newFleetNode("alone", func(n *fleetNode) { n.found = nil })}
	for i := range 3 {
		nodes = append(nodes, newFleetNode(fmt.Sprint("web-", i)), newFleetNode(fmt.Sprint("gpu-", i), finding(health.Fail, false), func(n *fleetNode) {
			n.Labels["example.com/node-pool"], n.Status.NodeInfo.KernelVersion = "gpu", "6.8"
		}))
	}
	return nodes
}

func TestStatusPrints(t *testing.T) {
	const hung = `containerd does not answer\x1b[2J`
	for args, want := range map[string]string{
		"status": `Of 7 nodes, 3 are failing, 1 is unknown and 3 are healthy.
3 nodes share RuntimeHung. Unlike the healthy ones, they all have pool gpu and kernel 6.8.

NODE      STATE    PROBLEM       SINCE  CAUSE
gpu-0 +2  failing  RuntimeHung   5m     ` + hung + `
alone     unknown  AgentMissing  -      no agent has reported from this node

Next: nodevet status gpu-0
As of 2026-03-01 12:00:00 UTC, the newest time in the input.
`,
		"status web-0 web-1 web-2 -o wide":            "All 3 nodes are healthy. That is as of 2026-03-01 12:00:00 UTC.\n",
		"status -o name -l example.com/node-pool=gpu": "node/gpu-0\nnode/gpu-1\nnode/gpu-2\n",
		"status gpu-1 --no-headers -o wide":           "gpu-1  failing  RuntimeHung  5m  gpu  a  6.8  -  " + hung + "\n",
		"status gpu-9":                                "nodevet: there is no node \"gpu-9\"; did you mean \"gpu-0\"?\n",
		"status -l a=b":                               "nodevet: there is no node with the labels a=b\n",
		"status node/gpu-1": `gpu-1 is failing.

FAILING runtime.health: RuntimeHung, since 2026-03-01 11:55:00 UTC (5m)
  cause:   ` + hung + `
  next:    restart it

  node:    pool gpu, zone a, kernel 6.8
  agent:   it last reported 60s ago
As of 2026-03-01 12:00:00 UTC, the newest time in the input.
`,
	} {
		if got, _ := runOnFleet(t, unwellFleet(), strings.Fields(args)...); got != want {
			t.Errorf("%s printed:\n%s\nwant:\n%s", args, got, want)
		}
	}
}

func TestAWarningOnEveryNodeHidesNothingThatTheFailingOnesShare(t *testing.T) {
	nodes := unwellFleet()[1:]
	for _, n := range nodes {
		finding(health.Warn, false)(n)
	}
	if got, _ := runOnFleet(t, nodes, "status"); strings.Count(got, "Unlike") != 1 || !strings.Contains(got, "3 nodes share RuntimeHung. Unlike those that work, they all have pool gpu") {
		t.Errorf("status printed:\n%s", got)
	}
}

func TestAMissingPodMakesAPodsFindingsStaleButNotAServices(t *testing.T) {
	nodes := []*fleetNode{
		newFleetNode("has", agentPod(corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, true)),
		newFleetNode("lacks", func(n *fleetNode) { n.found.RunsAs = "pod" }),
		newFleetNode("service", func(n *fleetNode) { n.found.RunsAs = "service" }),
	}
	if got, _ := runOnFleet(t, nodes, "status", "-o", "name"); got != "node/lacks\n" {
		t.Errorf("the unwell nodes are %q", got)
	}
	if got, _ := runOnFleet(t, nodes, "explain", "node", "lacks"); !strings.Contains(got, "stale") || !strings.Contains(got, "no pod of the agent") {
		t.Errorf("explain printed:\n%s", got)
	}
}
