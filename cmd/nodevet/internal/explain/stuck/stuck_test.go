package stuck_test

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

// The nodes' heartbeats make it 12:00.
func check(t *testing.T, cases map[string]fixture.Case) {
	t.Helper()
	fixture.Check(t, cases, fixture.Node{Name: "w1", Labels: "kubernetes.io/arch: arm64"}, fixture.Node{Name: "w2"}, fixture.Node{Name: "lost", Taints: fixture.Unreachable, Conditions: "Ready=Unknown"})
}

// with adds to a pod's metadata.
func with(pod, metadata string) string {
	return strings.Replace(pod, "namespace: default", "namespace: default, "+metadata, 1)
}

func createdAt(pod, clock string) string {
	return with(pod, "creationTimestamp: 2026-03-09T"+clock+":00Z")
}

func ownedBy(pod, kind, name string) string {
	return with(pod, fmt.Sprintf("labels: {pod-template-hash: %s}, ownerReferences: [{controller: true, apiVersion: apps/v1, kind: %s, name: %s}]", name[strings.LastIndex(name, "-")+1:], kind, name))
}

// onW1 is a pod whose container c has the given status.
func onW1(name, spec, phase, status string) string {
	return createdAt(fixture.Pod(name, "nodeName: w1, "+spec, "phase: "+phase+", containerStatuses: [{name: c, image: 'r.io/x:1', "+status+"}]"), "11:00")
}

func running(name, node, spec string) string {
	return createdAt(fixture.Pod(name, "nodeName: "+node+", "+spec, "phase: Running"), "11:30")
}

func waiting(name, spec, reason, message string) string {
	return onW1(name, spec, "Pending", fmt.Sprintf("state: {waiting: {reason: %s, message: %q}}", reason, message))
}

func event(reason, message string) string {
	return fixture.Object("Event", "e", fmt.Sprintf("type: Warning, count: 9, reason: %s, message: %q, involvedObject: {kind: Pod, namespace: default, name: app}", reason, message))
}

func creating(spec, reason, message string) string {
	return waiting("app", spec, "ContainerCreating", "") + event(reason, message)
}

const sickNode = `---
kind: Node
metadata:
  name: sick
  annotations:
    nodevet.io/findings: '{"version":1,"time":"2026-03-09T12:00:00Z","checks":[{"id":"runtime.health","status":"fail","message":"containerd does not answer","remedy":"restart containerd"}]}'
`

func TestOnlyAPodThatShowsNoFaultIsRunningOrStarting(t *testing.T) {
	young := func(pod string) string { return strings.Replace(pod, "T11:00", "T11:59", 1) }
	unready := strings.Replace(onW1("app", "", "Running", "state: {running: {}}"), "phase: Running", "phase: Running, conditions: [{type: Ready, status: 'False'}]", 1)
	probe := event("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 404")
	check(t, map[string]fixture.Case{
		"running":     {running("app", "w1", ""), plan.Running, []string{"is running on w1"}},
		"completed":   {fixture.Pod("app", "nodeName: w1", "phase: Succeeded"), plan.Running, []string{"run to completion"}},
		"young":       {young(waiting("app", "", "ContainerCreating", "")), plan.Starting, []string{"Wait for it"}},
		"old":         {waiting("app", "", "ContainerCreating", ""), plan.Stuck, []string{"after 60 minutes", "has no Events", "describe pod app"}},
		"of no age":   {fixture.Pod("app", "nodeName: w1", "phase: Pending"), plan.Undecided, []string{"may be stuck"}},
		"warming up":  {young(unready) + probe, plan.Starting, nil},
		"never ready": {unready + probe, plan.Stuck, []string{"fails its readiness probe", "a path that the program serves"}},
		"dead node":   {running("app", "lost", ""), plan.Stuck, []string{"its node does not answer", "Switch lost on"}},
	})
}

func TestAWorkloadIsStartingUnlessItsPodsAreOnTheWrongSystem(t *testing.T) {
	objects := fixture.Template("Deployment", "") + ownedBy(createdAt(fixture.Pod("app-1", "nodeName: w1", "phase: Pending"), "11:59"), "ReplicaSet", "app-h")
	fixture.Reads(t, fixture.Ask(t, objects, fixture.Node{Name: "w1", Allocatable: "pods: 1"}), "is starting on w1")
	fixture.Reads(t, fixture.Ask(t, objects, fixture.Node{Name: "w1", OS: "windows"}, fixture.Node{Name: "l1", Taints: "cattle.io/os=linux"}), "kubernetes.io/os: linux")
}
