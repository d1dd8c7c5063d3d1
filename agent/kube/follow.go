package kube

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"nodevet/probes/wait"
)

// Observer is told of a collection's objects, each by a key of its own. Several goroutines may call it.
type Observer[T metav1.Object] struct {
	Changed func(key string, object T)
	Gone    func(key string)
	// Listed is given the outcome of each list but the first. After an error, the objects may be out of date.
	Listed func(err error)
}

// FollowNodes is ListNodes, and then goes on in the background until ctx ends.
func (c *Client) FollowNodes(ctx context.Context, name, selector string, observer Observer[*corev1.Node]) error {
	return follow[corev1.NodeList](ctx, c.nodes(name, selector), observer)
}

// FollowAgentPods is ListAgentPods, and then goes on in the background until ctx ends.
func (c *Client) FollowAgentPods(ctx context.Context, node string, observer Observer[*corev1.Pod]) (complete bool, err error) {
	return c.whereAgentPodsMayBeListed(node, func(request func() *rest.Request) error {
		return follow[corev1.PodList](ctx, request, observer)
	})
}

// follower mirrors one collection. Unlike tools/cache it keeps no object, and serves a caller who may list but not watch.
type follower[T metav1.Object] struct {
	Observer[T]
	request func() *rest.Request
	// versions has that of each object, so that another list reports only what has changed.
	versions map[string]string
}

func follow[L any, P listOf[L], T metav1.Object](ctx context.Context, request func() *rest.Request, observer Observer[T]) error {
	const shortestPause, pausePerList, longestPause = 2 * time.Second, 10, time.Minute
	f := &follower[T]{Observer: observer, request: request, versions: map[string]string{}}
	var took time.Duration
	list := func() (version string, err error) {
		began, missing := time.Now(), maps.Clone(f.versions)
		err = TypedPages(ctx, request, func(page P) {
			version = page.GetResourceVersion()
			_ = meta.EachListItemWithAlloc(page, func(item runtime.Object) error { // It is a list.
				delete(missing, f.see(item, false))
				return nil
			})
		})
		if err != nil {
			return "", err
		}
		for _, key := range slices.Sorted(maps.Keys(missing)) {
			f.forget(key)
		}
		took = time.Since(began)
		return version, nil
	}
	version, err := list()
	if err != nil {
		return err
	}
	go func() {
		for {
			for version != "" {
				version = f.watchFrom(ctx, version)
			}
			if !wait.Sleep(ctx, min(max(shortestPause, pausePerList*took), longestPause)) {
				return
			}
			var err error
			if version, err = list(); ctx.Err() == nil {
				f.Listed(err)
			}
		}
	}()
	return nil
}

// watchFrom returns the version from which to go on, or nothing if only a list can tell.
func (f *follower[T]) watchFrom(ctx context.Context, version string) string {
	stream, err := f.request().SetHeader("Accept", acceptProtobuf).MaxRetries(0).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", version).Watch(ctx)
	if err != nil {
		return ""
	}
	defer stream.Stop()
	heard := false
	for event := range stream.ResultChan() {
		object, is := event.Object.(T)
		if !is {
			return ""
		}
		if heard, version = true, object.GetResourceVersion(); event.Type != watch.Bookmark {
			f.see(event.Object, event.Type == watch.Deleted)
		}
	}
	if !heard { // client-go makes a connection that failed look like a watch that had nothing to say.
		return ""
	}
	return version
}

func (f *follower[T]) see(item runtime.Object, deleted bool) (key string) {
	object, _ := item.(T)
	key = object.GetNamespace() + "/" + object.GetName()
	if version, known := f.versions[key]; deleted {
		f.forget(key)
	} else if !known || version != object.GetResourceVersion() {
		f.versions[key] = object.GetResourceVersion()
		f.Changed(key, object)
	}
	return key
}

func (f *follower[T]) forget(key string) {
	delete(f.versions, key)
	f.Gone(key)
}
