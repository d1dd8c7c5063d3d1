package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodevet/agent/kube"
	"nodevet/probes/health"
)

// fleetOf has every tenth node dead.
func fleetOf(size int) Fleet {
	f := Fleet{Pods: map[string][]*corev1.Pod{}}
	for i := range size {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}
		if i%10 == 9 {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		}
		f.Nodes = append(f.Nodes, node)
		f.Pods[node.Name] = []*corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Labels: kube.AgentLabels}, Spec: corev1.PodSpec{HostPID: true, Containers: make([]corev1.Container, 1)}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}}
	}
	return f
}

// The clock is simulated. A live node takes 4 seconds, which is several times what it takes in the lab.
func TestFiveHundredNodesTakeUnderAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var open, mostOpen, counted int
		count := func(change int) {
			mu.Lock()
			defer mu.Unlock()
			open += change
			mostOpen = max(mostOpen, open)
		}
		began := time.Now()
		answer := fleetOf(500).Check(t.Context(), func(a Agent, limit time.Duration) ([]byte, error) {
			count(1)
			defer count(-1)
			if isSilent(a.Node) {
				time.Sleep(limit)
				return nil, errors.New("no answer")
			}
			time.Sleep(4 * time.Second)
			return json.Marshal(health.Report{}.WithChecks([]health.Result{{ID: "a", Status: health.Pass}}))
		}, func(done int) { counted = done })
		if took := time.Since(began); took >= time.Minute || mostOpen != atOnce || counted != 500 || answer.Status != health.Unknown {
			t.Errorf("%d nodes took %s, with %d at once, and are %s", counted, took, mostOpen, answer.Status)
		}
		t.Log(time.Since(began))
	})
}

func TestOnlyAReportCountsAsAnAnswer(t *testing.T) {
	for _, output := range []string{"", "{}", "<html>", `{"apiVersion": "nodevet/v1", "status": "pass"}`, `{"apiVersion": "nodevet/v1", "status": "fine", "checks": [{}]}`} {
		answer := fleetOf(1).Check(t.Context(), func(Agent, time.Duration) ([]byte, error) { return []byte(output), nil }, func(int) {})
		if answer.Status != health.Unknown || answer.Nodes[0].Error == "" {
			t.Errorf("%q gives %+v", output, answer)
		}
	}
}

func TestAPodWithTheAgentsLabelsAloneIsNotAsked(t *testing.T) {
	linux := fleetOf(1).Pods["n0"][0]
	tenant := linux.DeepCopy()
	tenant.Spec.HostPID = false
	windows := tenant.DeepCopy()
	windows.Spec.SecurityContext = &corev1.PodSecurityContext{WindowsOptions: &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}}
	for _, want := range []*corev1.Pod{linux, windows} {
		if got, err := AgentOn(nil, []*corev1.Pod{tenant, want}); got.Pod != want {
			t.Errorf("got %+v, %v", got.Pod, err)
		}
	}
	if _, err := AgentOn(nil, []*corev1.Pod{tenant}); err == nil {
		t.Error("the tenant's pod was taken for the agent")
	}
}
