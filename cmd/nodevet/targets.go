package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// targetFlags make a command ask about nodes of the cluster, and not about this host.
var targetFlags = []string{"node", "selector", "all-nodes"}

// targets are the nodes that those flags choose.
type targets struct {
	*source
	names    []string
	selector string
	all      bool

	parsed labels.Selector
}

func newTargets(from *source) *targets {
	t, flags := &targets{source: from}, from.Cmd.Flags()
	flags.StringSliceVar(&t.names, "node", nil, "ask about the nodes of these `names`, and not about this host")
	flags.StringVarP(&t.selector, "selector", "l", "", "ask about the nodes with these `labels`")
	flags.BoolVar(&t.all, "all-nodes", false, "ask about every node")
	from.Cmd.MarkFlagsMutuallyExclusive(targetFlags...)
	_ = from.Cmd.RegisterFlagCompletionFunc("node", from.completeNodes) // Fails only for a flag that does not exist.
	return t
}

func (t *targets) given() bool { return slices.ContainsFunc(targetFlags, t.Cmd.Flags().Changed) }

// parse refuses an empty choice, as from an unset variable, which must not come to mean every node.
func (t *targets) parse() (err error) {
	for i, name := range t.names {
		t.names[i] = strings.TrimPrefix(name, "node/")
	}
	if t.parsed, err = labels.Parse(t.selector); err != nil {
		return fmt.Errorf("--selector: %w", err)
	}
	if !t.all && len(t.names) == 0 && t.parsed.Empty() {
		return errors.New("no node was named: give --node NAME, -l LABELS or --all-nodes")
	}
	return nil
}

func (t *targets) includes(node *corev1.Node) bool {
	return (len(t.names) == 0 || slices.Contains(t.names, node.Name)) && t.parsed.Matches(labels.Set(node.Labels))
}

// only is the node's name if there is just one, which spares listing the others.
func (t *targets) only() string {
	if len(t.names) == 1 {
		return t.names[0]
	}
	return ""
}

// among returns the chosen nodes in order of name, and refuses a choice that misses.
func (t *targets) among(ctx context.Context, nodes []*corev1.Node) ([]*corev1.Node, error) {
	chosen := map[string]*corev1.Node{}
	for _, node := range nodes {
		if t.includes(node) {
			chosen[node.Name] = node
		}
	}
	for _, name := range t.names {
		if chosen[name] == nil {
			return nil, notFound("node", name, "", t.nodeNames(ctx))
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New(strings.TrimSuffix("there is no node with the labels "+t.selector, " with the labels "))
	}
	return slices.SortedFunc(maps.Values(chosen), func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) }), nil
}
