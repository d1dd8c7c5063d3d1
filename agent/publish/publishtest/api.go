// Package publishtest is a stand-in for the API server, for unit tests on a fake clock. The end-to-end suites prove
// the same behaviour on a real one.
package publishtest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"nodevet/agent/findings"
)

var errUnlisted = errors.New("a nodevet agent may change only its own conditions")

// API holds one Node and its Events. Read its fields only after Pass.
type API struct {
	Node            corev1.Node
	Events          []*corev1.Event
	Watches, Writes int
	// Peers are the other Nodes, and Samples counts the requests for them.
	Peers   []corev1.Node
	Samples int
	// EventRequests counts the creations and the recounts.
	EventRequests int
	// Unlisted are the conditions that an admission policy refuses, with the whole of a patch that has one.
	Unlisted []corev1.NodeConditionType

	mu      sync.Mutex
	watcher *watch.RaceFreeFakeWatcher
	refusal error
}

func (f *API) locked(do func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refusal == nil {
		do()
	}
	return f.refusal
}

// Pass moves the fake clock on, and returns when every other goroutine is blocked.
func (f *API) Pass(d time.Duration) {
	_ = f.locked(func() {}) // This orders the test's reads before the writes that a timer will cause.
	time.Sleep(d)
	synctest.Wait()
}

// Refuse makes every request fail, until it is called with nil.
func (f *API) Refuse(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal = err
}

// List implements publish.API.
func (f *API) List(context.Context) (list *corev1.NodeList, err error) {
	err = f.locked(func() { list = &corev1.NodeList{Items: []corev1.Node{*f.Node.DeepCopy()}} })
	return list, err
}

// SomeNodes implements publish.API.
func (f *API) SomeNodes(context.Context, string, int) (nodes []corev1.Node, err error) {
	err = f.locked(func() { nodes, f.Samples = slices.Clone(f.Peers), f.Samples+1 })
	return nodes, err
}

// Watch implements publish.API.
func (f *API) Watch(context.Context, string) (watcher watch.Interface, err error) {
	err = f.locked(func() {
		f.watcher, f.Watches = watch.NewRaceFreeFake(), f.Watches+1
		watcher = f.watcher
	})
	return watcher, err
}

// Edit changes the Node as another writer would.
func (f *API) Edit(change func(*corev1.Node)) (node *corev1.Node, err error) {
	err = f.locked(func() {
		change(&f.Node)
		version, _ := strconv.Atoi(f.Node.ResourceVersion)
		f.Node.ResourceVersion = strconv.Itoa(version + 1)
		if node = f.Node.DeepCopy(); f.watcher != nil {
			f.watcher.Modify(node.DeepCopy())
		}
	})
	return node, err
}

// PatchStatus implements publish.API.
func (f *API) PatchStatus(_ context.Context, conditions []corev1.NodeCondition, annotation string) (*corev1.Node, error) {
	if slices.ContainsFunc(conditions, func(c corev1.NodeCondition) bool { return slices.Contains(f.Unlisted, c.Type) }) {
		return nil, apierrors.NewForbidden(corev1.Resource("nodes"), f.Node.Name, errUnlisted)
	}
	return f.Edit(func(node *corev1.Node) {
		f.Writes++
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, findings.Annotation, annotation)
		for _, condition := range conditions {
			if existing := findings.Condition(node, condition.Type); existing != nil {
				*existing = condition
			} else {
				node.Status.Conditions = append(node.Status.Conditions, condition)
			}
		}
	})
}

// RemoveCondition implements publish.API.
func (f *API) RemoveCondition(_ context.Context, kind corev1.NodeConditionType) (*corev1.Node, error) {
	if slices.Contains(f.Unlisted, kind) {
		return nil, apierrors.NewForbidden(corev1.Resource("nodes"), f.Node.Name, errUnlisted)
	}
	return f.Edit(func(node *corev1.Node) {
		f.Writes++
		node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
	})
}

// CreateEvent implements publish.API.
func (f *API) CreateEvent(_ context.Context, event *corev1.Event) error {
	return f.locked(func() {
		if f.EventRequests++; !slices.ContainsFunc(f.Events, func(e *corev1.Event) bool { return e.Name == event.Name }) {
			f.Events = append(f.Events, event.DeepCopy())
		}
	})
}

// RecountEvent implements publish.API.
func (f *API) RecountEvent(_ context.Context, event *corev1.Event) error {
	var missing error = apierrors.NewNotFound(corev1.Resource("events"), event.Name)
	if err := f.locked(func() {
		f.EventRequests++
		if i := slices.IndexFunc(f.Events, func(e *corev1.Event) bool { return e.Name == event.Name }); i >= 0 {
			f.Events[i], missing = event.DeepCopy(), nil
		}
	}); err != nil {
		return err
	}
	return missing
}
