package publish

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"nodevet/probes/wait"
)

// shortestWatch tells a watch that the server timed out from one that something cut.
const shortestWatch = time.Second

var errWatchCut = errors.New("the watch ended as soon as it began")

// watcher is the input that follows the agent's own Node. tools/cache would do the same, at a cost in memory on every node.
type watcher struct {
	link   *Link
	report func(*corev1.Node)

	mu sync.Mutex
	// version is that of the Node as it was last reported.
	version string
}

// Watch reports each version of the Node in order, and nil while there is none, until ctx ends.
func (l *Link) Watch(ctx context.Context, report func(*corev1.Node)) {
	w := &watcher{link: l, report: report}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { w.follow(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case node := <-l.answers:
			w.see(node, node.ResourceVersion)
		}
	}
}

// see drops a version that a write's answer has overtaken, which would look like a change to undo. A list has no
// version to compare, and always counts.
func (w *watcher) see(node *corev1.Node, version string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if order, err := resourceversion.CompareResourceVersion(version, w.version); err == nil && order <= 0 {
		return
	}
	if w.version = version; node != nil {
		w.version, node.Status.Images = node.ResourceVersion, nil // The images are the largest part, and of no use here.
	}
	w.report(node)
}

func (w *watcher) follow(ctx context.Context) {
	for ctx.Err() == nil {
		err := w.listAndWatch(ctx)
		pause := rand.N(firstRetry)
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			pause = w.link.reading.failed(ctx, err)
		}
		wait.Sleep(ctx, pause)
	}
}

func (w *watcher) listAndWatch(ctx context.Context) error {
	list, err := w.link.api.List(ctx)
	if err != nil {
		return err
	}
	var node *corev1.Node
	if len(list.Items) > 0 {
		node = &list.Items[0]
	}
	w.see(node, "")
	for version := list.ResourceVersion; ; {
		if version, err = w.watchFrom(ctx, version); err != nil {
			return err
		}
		// A server that shuts down ends every node's watch in the same instant.
		if !wait.Sleep(ctx, rand.N(firstRetry)) {
			return ctx.Err()
		}
	}
}

// watchFrom returns the version from which to go on.
func (w *watcher) watchFrom(ctx context.Context, version string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A timeout on the request would end the watch itself, so only its opening is timed.
	opening := time.AfterFunc(RequestTimeout, cancel)
	stream, err := w.link.api.Watch(ctx, version)
	if !opening.Stop() {
		return "", fmt.Errorf("opening the watch: %w", context.DeadlineExceeded)
	}
	if err != nil {
		return "", err
	}
	defer stream.Stop()
	// A watch whose connection broke or timed out looks like one that opened and ended, so it has to last to count.
	opened := time.Now()
	established := time.NewTimer(shortestWatch)
	defer established.Stop()
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-established.C:
			w.link.reading.succeeded()
		case event, open := <-stream.ResultChan():
			if !open && time.Since(opened) < shortestWatch {
				return "", errWatchCut
			}
			if !open {
				return version, nil
			}
			node, isNode := event.Object.(*corev1.Node)
			if !isNode {
				return "", apierrors.FromObject(event.Object)
			}
			version = node.ResourceVersion
			if event.Type == watch.Deleted {
				w.see(nil, version)
			} else if event.Type != watch.Bookmark {
				w.see(node, version)
			}
		}
	}
}
