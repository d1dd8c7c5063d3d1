//go:build e2e && linux

package rig

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nodevet/deploy/e2e/internal/lab"
)

// Timeout outlasts a dead connection, the longest pause between retries and a busy machine.
const Timeout = 150 * time.Second

// Change is a condition as it was first seen with a new status or transition time. A taint counts as a condition
// whose type is its key. The status of something that has gone is empty.
type Change struct {
	corev1.NodeCondition
	Seen time.Time
}

func (c Change) String() string {
	return fmt.Sprintf("\n%s: %s=%q since %s (%s: %s)", c.Seen.Format(time.StampMilli), c.Type, c.Status,
		c.LastTransitionTime.Format(time.TimeOnly), c.Reason, c.Message)
}

// History is every change to one Node's conditions and taints. It comes from a watch, so it misses none.
type History struct {
	mu      sync.Mutex
	changes map[corev1.NodeConditionType][]Change
}

// Follow records a Node's history until the test ends.
func (r *Rig) Follow(t testing.TB, name string) *History {
	t.Helper()
	cmd := r.Command("kubectl", "get", "--raw", "/api/v1/nodes?watch=true&resourceVersion=0&timeoutSeconds=86400&fieldSelector=metadata.name="+name)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stream, err := cmd.StdoutPipe()
	lab.Must(t, err)
	lab.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	h, events := &History{changes: map[corev1.NodeConditionType][]Change{}}, json.NewDecoder(stream)
	next := func() error {
		var event struct{ Object corev1.Node }
		err := events.Decode(&event)
		if err == nil {
			h.record(&event.Object, time.Now())
		}
		return err
	}
	lab.Must(t, next())
	go func() {
		for err := next(); err == nil; {
			err = next()
		}
	}()
	return h
}

func (h *History) record(node *corev1.Node, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	current := map[corev1.NodeConditionType]corev1.NodeCondition{}
	for kind := range h.changes {
		current[kind] = corev1.NodeCondition{Type: kind}
	}
	for _, condition := range node.Status.Conditions {
		current[condition.Type] = condition
	}
	for _, taint := range node.Spec.Taints {
		kind := corev1.NodeConditionType(taint.Key)
		current[kind] = corev1.NodeCondition{Type: kind, Status: corev1.ConditionTrue}
	}
	for kind, condition := range current {
		if last := h.latest(kind); last.Status != condition.Status || !last.LastTransitionTime.Equal(&condition.LastTransitionTime) {
			h.changes[kind] = append(h.changes[kind], Change{condition, now})
		}
	}
}

func (h *History) latest(kind corev1.NodeConditionType) Change {
	if changes := h.changes[kind]; len(changes) > 0 {
		return changes[len(changes)-1]
	}
	return Change{}
}

// Await waits until a condition has a status now, and returns the change that gave it that status.
func (h *History) Await(t testing.TB, kind corev1.NodeConditionType, status corev1.ConditionStatus) Change {
	t.Helper()
	var got Change
	lab.Eventually(t, lab.Timeout, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if got = h.latest(kind); got.Status != status {
			return fmt.Errorf("want %s=%q, after %v", kind, status, h.changes[kind])
		}
		return nil
	})
	return got
}

// Since returns the changes to some conditions that were seen after a time.
func (h *History) Since(start time.Time, kinds ...corev1.NodeConditionType) []Change {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []Change
	for _, kind := range kinds {
		all = append(all, h.changes[kind]...)
	}
	return slices.DeleteFunc(all, func(c Change) bool { return !c.Seen.After(start) })
}

// AwaitHealthy waits until all the Watched conditions are False.
func (h *History) AwaitHealthy(t testing.TB) {
	t.Helper()
	for _, kind := range Watched() {
		h.Await(t, kind, corev1.ConditionFalse)
	}
}

// Events returns the Events about one condition of a Node, oldest first.
func (r *Rig) Events(t testing.TB, node string, kind corev1.NodeConditionType) []corev1.Event {
	t.Helper()
	var events corev1.EventList
	r.Get(t, "/api/v1/namespaces/default/events?fieldSelector=source=nodevet,involvedObject.name="+node, &events)
	return slices.DeleteFunc(events.Items, func(e corev1.Event) bool { return !strings.HasPrefix(e.Message, string(kind)+" is now ") })
}
