package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestFitsIsSaidOnlyWhenEverythingWasJudged(t *testing.T) {
	gpu := "containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]"
	other := fixture.Pod("other", "nodeName: w1", "phase: Running")
	aged := strings.Replace(fixture.App(""), "namespace: default", "namespace: default, creationTimestamp: 2026-03-09T11:00:00Z", 1)
	fixture.Check(t, map[string]fixture.Case{
		"refused":              {fixture.Pod("app", "", fmt.Sprintf(fixture.Refused, "0/1 nodes are available: 1 odd")) + other, plan.Undecided, []string{"cannot find why", "!stale"}},
		"profile's affinity":   {fixture.Pod("app", "", fmt.Sprintf(fixture.Refused, "didn't match scheduler-enforced node affinity")) + other, plan.Undecided, []string{"addedAffinity"}},
		"node joined since":    {fixture.Pod("app", "", fmt.Sprintf(fixture.Refused, "0/0 nodes are available")), plan.Fits, []string{"stale"}},
		"never tried":          {aged, plan.Undecided, []string{"no scheduler has tried the pod in 60 minutes"}},
		"scheduler stopped":    {aged + fixture.Object("Lease", "kube-scheduler", "spec: {renewTime: '2026-03-09T10:00:00.000000Z'}"), plan.Blocked, []string{"last renewed its Lease 2 hours ago"}},
		"another scheduler":    {fixture.App("schedulerName: volcano") + fixture.Pod("volcano-scheduler-1", "nodeName: w1", "phase: Running"), plan.Undecided, []string{"rules of scheduler volcano"}},
		"pod group":            {fixture.App("schedulingGroup: {podGroupName: train}"), plan.Undecided, []string{"PodGroup train"}},
		"served by a class":    {fixture.Template("Deployment", gpu) + fixture.Object("DeviceClass", "gpu", "spec: {extendedResourceName: nvidia.com/gpu}"), plan.Undecided, []string{"DeviceClass gpu", "!device plugin"}},
		"unread runtime class": {fixture.Template("Deployment", "runtimeClassName: kata"), plan.Undecided, []string{"runtime class"}},
		"kubelet feature": {
			fixture.Pod("app", "hostNetwork: true, hostUsers: false", fmt.Sprintf(fixture.Refused, "")), plan.Blocked, []string{"does not declare the feature UserNamespacesHostNetwork"},
		},
		"not a Windows image": {fixture.App("containers: [{name: c, image: 'acme/observercore:1.2'}]"), plan.Fits, nil},
		"resized sidecar": {
			fixture.App(fixture.Requesting("cpu: 1")) + fixture.Pod("other", "nodeName: w1, initContainers: [{name: s, restartPolicy: Always}]", "phase: Running, initContainerStatuses: [{name: s, allocatedResources: {cpu: 1500m}}]"),
			plan.Blocked, []string{"default/other holds 1500m"},
		},
	}, fixture.Node{Name: "w1"})
	fixture.Check(t, map[string]fixture.Case{
		"admission may tolerate": {fixture.Template("Deployment", gpu), plan.Undecided, []string{"fits wherever the admission plugin ExtendedResourceToleration is on"}},
	}, fixture.Node{Name: "g1", Taints: "nvidia.com/gpu=present", Allocatable: "nvidia.com/gpu: 1"})
}
