package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"nodevet/agent/config"
	"nodevet/agent/kube"
	"nodevet/agent/taints"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/read"
	"nodevet/probes/words"
)

// source is where explain gets its objects: files, a cluster, or a manifest from one and the rest from the other.
type source struct {
	*cli.Settings
	files     []string
	recursive bool
	// takesLogs marks a command that can answer from a daemon's log, with no Node.
	takesLogs bool
	namespace string
	overrides *clientcmd.ConfigOverrides

	config    config.Config
	inventory *objects.Inventory
	progress  *report.Progress
	// survey is nil until the cluster has been connected to.
	survey *read.Survey
}

func newSource(cmd *cobra.Command) *source {
	s := &source{Settings: cli.NewSettings(cmd)}
	s.AddClusterFlags()
	s.overrides = s.AddKubectlFlags()
	s.addFileFlags()
	return s
}

func (s *source) addFileFlags() {
	s.Cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, "read this `file` or directory of YAML, JSON or kubectl's text (repeatable; - is standard input)")
	s.Cmd.Flags().BoolVarP(&s.recursive, "recursive", "R", false, "read the directories within a directory too")
}

func (s *source) open() (err error) {
	s.inventory, s.progress = objects.New(), report.NewProgress(s.Cmd.ErrOrStderr())
	s.config, err = s.Load()
	return err
}

func (s *source) connect() (*read.Survey, error) {
	access := cli.ClusterAccess(&s.config)
	access.Overrides = s.overrides
	client, err := kube.Connect(access)
	if err != nil {
		return nil, err
	}
	s.inventory.Live = true
	s.survey = &read.Survey{Client: client, Into: s.inventory, Progress: func(count int, noun string) {
		s.progress.Show("Read " + words.Count(count, noun))
	}}
	return s.survey, nil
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
	if name != "" && (len(nodes) > 0 || len(s.inventory.LogFindings) == 0) {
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
	agents := &s.inventory.Agents
	if agents.Complete, err = survey.ListAgentPods(ctx, name, agents.Add); err != nil {
		return unreadable(err)
	}
	// Other pods matter here only to find the controller that should have lifted this taint.
	if slices.ContainsFunc(s.inventory.Nodes(), func(node *corev1.Node) bool {
		return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == taints.Uninitialized })
	}) {
		return unreadable(survey.ReadPods(ctx, "kube-system"))
	}
	return nil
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
