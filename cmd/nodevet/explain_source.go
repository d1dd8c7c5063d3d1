package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodevet/agent/cluster"
	"nodevet/agent/config"
	"nodevet/agent/inventory"
	"nodevet/agent/report"
	"nodevet/agent/taints"
	"nodevet/probes/words"
)

// source is where explain gets its objects: files, a cluster, or a manifest from one and the rest from the other.
type source struct {
	*settings
	files     []string
	namespace string

	config    config.Config
	inventory *inventory.Inventory
	progress  *report.Progress
}

func newSource(cmd *cobra.Command) *source {
	s := &source{settings: newSettings(cmd)}
	s.addClusterFlags()
	cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, "read objects from this YAML or JSON `file` (repeatable; - is standard input)")
	return s
}

func (s *source) open() (err error) {
	s.inventory, s.progress = inventory.New(), report.NewProgress(s.cmd.ErrOrStderr())
	s.config, err = s.load()
	return err
}

func (s *source) connect() (*cluster.Survey, error) {
	client, err := cluster.Connect(clusterAccess(&s.config))
	if err != nil {
		return nil, err
	}
	s.inventory.Live = true
	return &cluster.Survey{Client: client, Into: s.inventory, Progress: func(count int, noun string) {
		s.progress.Show("Read " + words.Count(count, noun))
	}}, nil
}

// nodes returns the named node, or with no name all of them.
func (s *source) nodes(ctx context.Context, name string) ([]*corev1.Node, error) {
	read := s.nodesFromCluster
	if len(s.files) > 0 {
		read = s.nodesFromFiles
	}
	if err := read(ctx, name); err != nil {
		return nil, err
	}
	var names []string
	nodes := s.inventory.Nodes()
	for i, node := range nodes {
		if node.Name == name {
			return nodes[i : i+1], nil
		}
		names = append(names, node.Name)
	}
	if name != "" {
		return nil, notFound("node", name, "", names)
	}
	return nodes, nil
}

func (s *source) nodesFromCluster(ctx context.Context, name string) error {
	survey, err := s.connect()
	if err != nil {
		return err
	}
	if err := survey.ReadNodes(ctx, name); apierrors.IsNotFound(err) {
		names, _ := survey.Names(ctx, "nodes", "") // Only for a suggestion.
		return notFound("node", name, "", names)
	} else if err != nil {
		return unreadable(err)
	}
	// Pods matter here only to find the controller that should have lifted this taint.
	if slices.ContainsFunc(s.inventory.Nodes(), func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taints.Uninitialized })
	}) {
		return unreadable(survey.ReadPods(ctx, "kube-system"))
	}
	return nil
}

func (s *source) workload(ctx context.Context, ref inventory.Ref) (*inventory.Workload, error) {
	if len(s.files) > 0 {
		return s.workloadFromFiles(ctx, ref)
	}
	if ref.Name == "" {
		return nil, errors.New("name a pod, or give a manifest with -f")
	}
	survey, err := s.connect()
	if err != nil {
		return nil, err
	}
	ref.Kind, ref.Namespace = cmp.Or(ref.Kind, inventory.Pod), cmp.Or(ref.Namespace, survey.Namespace)
	workload, err := survey.Workload(ctx, ref)
	if apierrors.IsNotFound(err) {
		names, _ := survey.Names(ctx, ref.Kind.Lower()+"s", ref.Namespace) // Only for a suggestion.
		return nil, notFound(ref.Kind.Lower(), ref.Name, " in namespace "+ref.Namespace, names)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	return workload, surroundings(ctx, survey, ref.Namespace)
}

// surroundings reads as much of the nodes and their pods as the caller may.
func surroundings(ctx context.Context, survey *cluster.Survey, namespace string) error {
	err := survey.ReadNodes(ctx, "")
	if apierrors.IsForbidden(err) {
		survey.Into.Unread = append(survey.Into.Unread, "nodes")
		return nil
	}
	if err == nil {
		err = survey.ReadPods(ctx, slices.Compact([]string{namespace, survey.Namespace})...)
	}
	return unreadable(err)
}

func unreadable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading the cluster: %w", err)
}

func notFound(kind, name, where string, names []string) error {
	message := fmt.Sprintf("there is no %s %q%s", kind, name, where)
	if nearest, edits := words.Nearest(name, names); len(names) > 0 && edits <= max(len(name), len(nearest))-len(name)/2 {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	}
	return errors.New(message)
}
