package filter_test

import (
	"fmt"
	"testing"

	"nodevet/cmd/nodevet/internal/explain/fixture"
	"nodevet/cmd/nodevet/internal/explain/plan"
)

func TestPriorityAndAdmissionApplyToTemplates(t *testing.T) {
	full := fixture.Pod("other", "nodeName: w1, "+fixture.Requesting("cpu: 2"), "phase: Running")
	quota := func(hard string) string {
		return fixture.Object("ResourceQuota", "q", "spec: {hard: {"+hard+"}}, status: {used: {requests.cpu: 500m}}")
	}
	limits := func(limit string) string {
		return fixture.Object("LimitRange", "l", "spec: {limits: [{type: Container, "+limit+"}]}")
	}
	failing := func(message string) string {
		return fixture.Template("Deployment", "") + fmt.Sprintf("status: {conditions: [{type: ReplicaFailure, status: 'True', message: %q}]}\n", message)
	}
	fixture.Check(t, map[string]fixture.Case{
		"preempts":        {fixture.Template("DaemonSet", "priorityClassName: system-node-critical, "+fixture.Requesting("cpu: 1")) + full, plan.Fits, []string{"lets it preempt default/other"}},
		"never preempts":  {fixture.App("priority: 9, priorityClassName: polite, preemptionPolicy: Never, "+fixture.Requesting("cpu: 1")) + full, plan.Blocked, []string{"preemptionPolicy is Never"}},
		"no such class":   {fixture.Wide + fixture.Template("Job", "priorityClassName: higher"), plan.Blocked, []string{"PriorityClass higher does not exist"}},
		"over quota":      {fixture.Template("Job", fixture.Requesting("cpu: 1")) + quota("requests.cpu: 1"), plan.Blocked, []string{"500m is in use", `"1500m"`}},
		"within quota":    {fixture.Template("Job", fixture.Requesting("cpu: 500m")) + quota("requests.cpu: 1"), plan.Fits, nil},
		"unstated":        {fixture.Template("Job", "") + quota("limits.memory: 1Gi"), plan.Blocked, []string{"every container must state it"}},
		"default request": {fixture.Template("Job", "") + limits("defaultRequest: {cpu: 3}"), plan.Blocked, []string{"the LimitRange l sets this"}},
		"above the limit": {fixture.Template("Job", fixture.Requesting("cpu: 1")) + limits("default: {cpu: 500m}"), plan.Blocked, []string{"default limit of 500m"}},
		"pod security": {
			fixture.Template("Job", "hostPID: true") + "---\n{kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n", plan.Blocked, []string{"hostPID=true"},
		},
		"webhook":         {failing(`admission webhook "policy.example.com" denied the request: no latest tag`), plan.Blocked, []string{"webhook policy.example.com refuses", "no latest tag"}},
		"service account": {failing(`serviceaccount "web" not found`), plan.Blocked, []string{`serviceaccount "web" not found`}},
	}, fixture.Node{Name: "w1"})
}
