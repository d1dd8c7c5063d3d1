package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/read"
	"nodevet/probes/words"
)

const unreadNodes = "nodes"

var errNoPods = errors.New("the input holds no manifest and no pod; add the output of `kubectl get nodes,pods -A -o json`")

func (q *podQuestion) workloadsFromCluster(ctx context.Context) (workloads []*objects.Workload, err error) {
	survey, err := q.connect()
	if err != nil {
		return nil, err
	}
	query := q.inventory.Query
	if !q.allNamespaces {
		query.Namespace = cmp.Or(query.Namespace, survey.Namespace)
	}
	for i := range query.Refs {
		ref := &query.Refs[i]
		ref.Kind, ref.Namespace = cmp.Or(ref.Kind, objects.Pod), query.Namespace
		workload, err := survey.Workload(ctx, *ref)
		if apierrors.IsNotFound(err) {
			names, _ := survey.Names(ctx, string(ref.Kind), ref.Namespace) // Only for a suggestion.
			return nil, notFound(ref.Kind.Lower(), ref.Name, " in namespace "+ref.Namespace, names)
		}
		if err != nil {
			return nil, unreadable(err)
		}
		workloads = append(workloads, workload)
	}
	if err := q.readSurroundings(ctx, query.Namespace); err != nil || len(query.Refs) > 0 {
		return workloads, err
	}
	if len(q.inventory.Workloads) == 0 && q.inventory.PodsUnread && (q.allNamespaces || !q.mayListPods(ctx, query.Namespace)) {
		return nil, errors.New("found no such pod, but was not allowed to read " + words.Few(q.inventory.Unread))
	}
	return distinct(q.inventory.Workloads), nil
}

// mayListPods tells a namespace that has no such pod from one that could not be read.
func (q *podQuestion) mayListPods(ctx context.Context, namespace string) bool {
	_, err := q.survey.Names(ctx, "pods", namespace)
	return err == nil
}

// readSurroundings reads as much of the nodes and their pods as the caller may.
func (q *podQuestion) readSurroundings(ctx context.Context, namespace string) error {
	if err := q.survey.ReadNodes(ctx, ""); apierrors.IsForbidden(err) {
		q.inventory.Unread = append(q.inventory.Unread, unreadNodes)
	} else if err != nil {
		return unreadable(err)
	}
	return unreadable(q.survey.ReadPods(ctx, slices.Compact([]string{cmp.Or(namespace, q.survey.Namespace), q.survey.Namespace})...))
}

func (q *podQuestion) workloadsFromFiles(ctx context.Context) ([]*objects.Workload, error) {
	var seen []objects.Ref
	if err := q.readFiles(ctx, &read.Reader{Into: q.inventory, Seen: func(ref objects.Ref) { seen = append(seen, ref) }}); err != nil {
		return nil, err
	}
	workloads, err := q.choose(distinct(q.inventory.Workloads), seen)
	if err != nil {
		return nil, err
	}
	namespace := q.namespace
	if len(q.inventory.Nodes()) == 0 && slices.ContainsFunc(workloads, q.needsNodes) {
		if namespace, err = q.addCluster(ctx, workloads); err != nil {
			return nil, err
		}
	}
	for _, workload := range workloads {
		workload.Namespace = cmp.Or(workload.Namespace, namespace)
	}
	return workloads, nil
}

// needsNodes is false where something can be said without them: of a pod that has a node, or the scheduler's answer.
func (q *podQuestion) needsNodes(w *objects.Workload) bool {
	switch scheduled := objects.Condition(w.Pod, corev1.PodScheduled); {
	case w.Detail != objects.Complete, w.Kind == objects.Pod && w.Applied && w.Pod.Spec.NodeName != "":
		return false
	case !w.Applied, q.choseCluster():
		return true
	case w.Kind != objects.Pod:
		return len(q.inventory.Replicas(w)) == 0
	default:
		return scheduled == nil
	}
}

func (q *podQuestion) choseCluster() bool { return q.config.Kubeconfig != "" || q.config.Context != "" }

// addCluster reads the nodes and pods that the files lack, and returns the namespace for manifests that state none.
func (q *podQuestion) addCluster(ctx context.Context, workloads []*objects.Workload) (string, error) {
	// A saved pod may come from any cluster, so only a manifest is held against the current one.
	if !q.choseCluster() && slices.ContainsFunc(workloads, func(w *objects.Workload) bool { return w.Applied }) {
		return "", errNoNodes
	}
	files := q.inventory
	q.inventory = objects.New()
	q.inventory.Query, q.inventory.Store = files.Query, files.Store // The manifest's own claims and classes count.
	survey, err := q.connect()
	if err != nil {
		return "", fmt.Errorf("%w, or use a cluster (%w)", errNoNodes, err)
	}
	namespace := cmp.Or(q.namespace, survey.Namespace)
	return namespace, q.readSurroundings(ctx, cmp.Or(workloads[0].Namespace, namespace))
}

// distinct sorts workloads by name. A later copy of one replaces an earlier, but text does not replace a saved object.
func distinct(workloads []*objects.Workload) []*objects.Workload {
	byRef := map[objects.Ref]*objects.Workload{}
	for _, w := range workloads {
		ref := objects.Ref{Kind: w.Kind, Namespace: cmp.Or(w.Namespace, "default"), Name: w.Name}
		if earlier := byRef[ref]; earlier != nil && earlier.Applied && earlier.Detail < w.Detail {
			earlier.Featured = w.Featured
		} else {
			byRef[ref] = w
		}
	}
	return slices.SortedFunc(maps.Values(byRef), func(a, b *objects.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
}

// preferring returns those that meet a condition, or all if none does.
func preferring(found []*objects.Workload, is func(*objects.Workload) bool) []*objects.Workload {
	if kept := slices.DeleteFunc(slices.Clone(found), func(w *objects.Workload) bool { return !is(w) }); len(kept) > 0 {
		return kept
	}
	return found
}

// choose picks from the files the workloads that were meant.
func (q *podQuestion) choose(found []*objects.Workload, seen []objects.Ref) (chosen []*objects.Workload, err error) {
	refs := q.inventory.Query.Refs
	for _, ref := range refs {
		named := slices.DeleteFunc(slices.Clone(found), func(w *objects.Workload) bool { return !ref.Matches(w.Ref) })
		if replicas := q.inventory.Replicas(&objects.Workload{Ref: ref}); len(named) == 0 && len(replicas) > 0 {
			named = replicas[:1] // The input has the workload's pods alone.
		}
		workload, err := chooseNamed(named, ref, seen)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, workload)
	}
	switch {
	case len(refs) > 0:
		return chosen, nil
	case len(seen) == 0, len(found) == 0 && len(q.inventory.LogFindings) > 0:
		return nil, errNoPods
	case q.allNamespaces, q.selector != "":
		return found, nil
	}
	found = preferring(found, func(w *objects.Workload) bool { return w.Featured })
	found = preferring(found, func(w *objects.Workload) bool { return !w.Applied })
	if slices.ContainsFunc(found, func(w *objects.Workload) bool { return w.Detail != objects.Complete }) {
		return found, nil
	}
	if waiting := preferring(found, func(w *objects.Workload) bool { return !w.Applied || w.Pod.Spec.NodeName == "" }); len(waiting) == 1 {
		return waiting, nil
	}
	return found, nil
}

func chooseNamed(found []*objects.Workload, ref objects.Ref, seen []objects.Ref) (*objects.Workload, error) {
	found = preferring(found, func(w *objects.Workload) bool { return w.Kind == objects.Pod })
	found = preferring(found, func(w *objects.Workload) bool { return cmp.Or(w.Namespace, "default") == "default" })
	var names []string
	for _, w := range found {
		names = append(names, fmt.Sprintf("%s -n %s", w.Ref, cmp.Or(w.Namespace, ref.Namespace, "default")))
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("name one of %s", words.Few(names))
	}
	for _, other := range seen {
		if (objects.Ref{Kind: ref.Kind, Namespace: ref.Namespace}).Matches(other) {
			names = append(names, other.Name)
		}
	}
	where := " in the input"
	if ref.Namespace != "" {
		where = " in namespace " + ref.Namespace + " of the input"
	}
	return nil, notFound(cmp.Or(ref.Kind, objects.Pod).Lower(), ref.Name, where, names)
}
