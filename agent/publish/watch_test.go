package publish

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"nodevet/agent/assess"
	"nodevet/agent/findings"
)

// onceReadable can be listed once and then only written. Its Node has a taint by then.
type onceReadable struct {
	API
	listed atomic.Bool
	stall  func(context.Context)
}

func (a *onceReadable) List(context.Context) (*corev1.NodeList, error) {
	if a.listed.Swap(true) {
		return nil, errors.New("no")
	}
	return &corev1.NodeList{Items: []corev1.Node{{}}}, nil
}

func (a *onceReadable) Watch(ctx context.Context, _ string) (watch.Interface, error) {
	a.stall(ctx)
	return watch.NewEmptyWatch(), ctx.Err()
}

func (*onceReadable) PatchStatus(_ context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error) {
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "new"}}}, Status: corev1.NodeStatus{Conditions: conditions}}
	node.Annotations = map[string]string{findings.Annotation: annotation}
	return node, nil
}

func TestAWatchThatNeverOpensCountsAsBlindAndWritesBringNewsInstead(t *testing.T) {
	for name, stall := range map[string]func(context.Context){
		"the dial times out, which client-go hides": func(context.Context) { time.Sleep(RequestTimeout / 2) },
		"the server never answers":                  func(ctx context.Context) { <-ctx.Done() },
	} {
		withRig(t, func(t *testing.T, r *rig) {
			r.connect(&onceReadable{stall: stall})
			r.start(t)
			r.hold(corev1.ConditionFalse, "", 2*time.Minute)
			r.show(nil, func(s *assess.Snapshot) {
				if stats := r.link.Stats(); !stats.Blind || stats.Failures["unreachable"] == 0 || len(s.Node.Spec.Taints) == 0 {
					t.Errorf("%s: %+v, with the taints %v", name, stats, s.Node.Spec.Taints)
				}
			})
		})
	}
}
