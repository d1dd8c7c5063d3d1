package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodevet/agent/dump"
	"nodevet/agent/inventory"
	"nodevet/probes/words"
)

const unreadNodes = "nodes"

func (q *podQuestion) workloadsFromCluster(ctx context.Context) (workloads []*inventory.Workload, err error) {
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
		ref.Kind, ref.Namespace = cmp.Or(ref.Kind, inventory.Pod), query.Namespace
		workload, err := survey.Workload(ctx, *ref)
		if apierrors.IsNotFound(err) {
			names, _ := survey.Names(ctx, ref.Kind.Plural(), ref.Namespace) // Only for a suggestion.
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

func (q *podQuestion) workloadsFromFiles(ctx context.Context) ([]*inventory.Workload, error) {
	var seen []inventory.Ref
	if err := q.readFiles(ctx, &dump.Reader{Into: q.inventory, Seen: func(ref inventory.Ref) { seen = append(seen, ref) }}); err != nil {
		return nil, err
	}
	workloads, err := q.choose(distinct(q.inventory.Workloads), seen)
	if err != nil {
		return nil, err
	}
	namespace := q.namespace
	needsNodes := func(w *inventory.Workload) bool {
		return w.Kind != inventory.Pod || !w.Applied || w.Pod.Spec.NodeName == ""
	}
	if len(q.inventory.Nodes()) == 0 && (len(workloads) == 0 || slices.ContainsFunc(workloads, needsNodes)) {
		if namespace, err = q.addCluster(ctx, workloads); err != nil {
			return nil, err
		}
	}
	for _, workload := range workloads {
		workload.Namespace = cmp.Or(workload.Namespace, namespace)
	}
	return workloads, nil
}

// addCluster reads the nodes and pods that the files lack, and returns the namespace for manifests that state none.
func (q *podQuestion) addCluster(ctx context.Context, workloads []*inventory.Workload) (string, error) {
	// A saved pod may come from any cluster, so only a manifest is held against the current one.
	chosen := q.config.Kubeconfig != "" || q.config.Context != ""
	if len(workloads) == 0 || !chosen && slices.ContainsFunc(workloads, func(w *inventory.Workload) bool { return w.Applied }) {
		return "", errNoNodes
	}
	files := q.inventory
	q.inventory = inventory.New()
	q.inventory.Query, q.inventory.Objects = files.Query, files.Objects // The manifest's own claims and classes count.
	survey, err := q.connect()
	if err != nil {
		return "", fmt.Errorf("%w, or use a cluster (%w)", errNoNodes, err)
	}
	namespace := cmp.Or(q.namespace, survey.Namespace)
	return namespace, q.readSurroundings(ctx, cmp.Or(workloads[0].Namespace, namespace))
}

// distinct sorts workloads by name. A later copy of one replaces an earlier.
func distinct(workloads []*inventory.Workload) []*inventory.Workload {
	byRef := map[inventory.Ref]*inventory.Workload{}
	for _, w := range workloads {
		byRef[inventory.Ref{Kind: w.Kind, Namespace: cmp.Or(w.Namespace, "default"), Name: w.Name}] = w
	}
	return slices.SortedFunc(maps.Values(byRef), func(a, b *inventory.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
}

// preferring returns those that meet a condition, or all if none does.
func preferring(found []*inventory.Workload, is func(*inventory.Workload) bool) []*inventory.Workload {
	if kept := slices.DeleteFunc(slices.Clone(found), func(w *inventory.Workload) bool { return !is(w) }); len(kept) > 0 {
		return kept
	}
	return found
}

// choose picks from the files the workloads that were meant.
func (q *podQuestion) choose(found []*inventory.Workload, seen []inventory.Ref) (chosen []*inventory.Workload, err error) {
	refs := q.inventory.Query.Refs
	for _, ref := range refs {
		workload, err := chooseNamed(slices.DeleteFunc(slices.Clone(found), func(w *inventory.Workload) bool { return !ref.Matches(w.Ref) }), ref, seen)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, workload)
	}
	switch {
	case len(refs) > 0:
		return chosen, nil
	case len(seen) == 0:
		return nil, errors.New("the input holds no manifest and no pod; add the output of `kubectl get nodes,pods -A -o json`")
	case q.allNamespaces, q.selector != "":
		return found, nil
	}
	found = preferring(found, func(w *inventory.Workload) bool { return !w.Applied })
	if waiting := preferring(found, func(w *inventory.Workload) bool { return !w.Applied || w.Pod.Spec.NodeName == "" }); len(waiting) == 1 {
		return waiting, nil
	}
	return found, nil
}

func chooseNamed(found []*inventory.Workload, ref inventory.Ref, seen []inventory.Ref) (*inventory.Workload, error) {
	found = preferring(found, func(w *inventory.Workload) bool { return w.Kind == inventory.Pod })
	found = preferring(found, func(w *inventory.Workload) bool { return cmp.Or(w.Namespace, "default") == "default" })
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
		if (inventory.Ref{Kind: ref.Kind, Namespace: ref.Namespace}).Matches(other) {
			names = append(names, other.Name)
		}
	}
	where := " in the input"
	if ref.Namespace != "" {
		where = " in namespace " + ref.Namespace + " of the input"
	}
	return nil, notFound(cmp.Or(ref.Kind, inventory.Pod).Lower(), ref.Name, where, names)
}
