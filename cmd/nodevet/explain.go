package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/cmd/nodevet/internal/explain/filter"
	"nodevet/cmd/nodevet/internal/explain/nodereport"
	"nodevet/cmd/nodevet/internal/explain/objects"
	"nodevet/cmd/nodevet/internal/explain/stuck"
	"nodevet/probes/words"
)

func newExplainCommand() *cobra.Command {
	cmd := newExplainPodCommand()
	cmd.Use, cmd.Aliases, cmd.Long = "explain [KIND/NAME...]", nil, ""
	cmd.Short, cmd.Example = "Say why a node is tainted, or why a pod does not run", `  nodevet explain node worker-1
  nodevet explain pod web-5d9c7b8f4-x2k4q -n shop
  nodevet explain deploy/web -n shop`
	explainPods := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().NFlag() == 0 {
			return cmd.Help()
		}
		if len(args) > 0 && !strings.Contains(args[0], "/") {
			kind, known := objects.ParseKind(args[0])
			if !known {
				return words.Unknown("kind", args[0], []string{"node", "pod", "deployment", "statefulset", "daemonset", "replicaset", "job", "cronjob"})
			}
			if len(args) == 1 {
				return fmt.Errorf("name the %s, as in `nodevet explain %s/NAME`", kind, kind.Lower())
			}
			args = args[1:] // As in `kubectl get deploy web api`.
			for i := range args {
				args[i] = kind.Lower() + "/" + args[i]
			}
		}
		return explainPods(cmd, args)
	}
	cmd.AddCommand(newExplainNodeCommand(), newExplainPodCommand())
	return cmd
}

func newExplainNodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "node [NAME]",
		Aliases: []string{"nodes", "no"},
		Short:   "Say why each taint is there, and what to do about it",
		Example: `  nodevet explain node
  nodevet explain node worker-1
  kubectl get nodes -o json | nodevet explain node -f -`,
		Args: cobra.MaximumNArgs(1),
	}
	format, from := cli.AddOutputFlag(cmd), newSource(cmd)
	cmd.ValidArgsFunction = from.completeNodes
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return explainNodes(from, *format, strings.TrimPrefix(strings.Join(args, ""), "node/"))
	}
	return cmd
}

func explainNodes(from *source, format report.Format, name string) error {
	if err := from.open(); err != nil {
		return err
	}
	from.takesLogs = true
	from.keepPodsOn(name)
	if _, err := from.nodes(from.Cmd.Context(), name); err != nil {
		from.progress.Clear()
		return err
	}
	return from.reportNodes(format, name)
}

// reportNodes explains the nodes that have been read, or the named one.
func (s *source) reportNodes(format report.Format, name string) error {
	ctx := s.Cmd.Context()
	err := s.readNetworkPlugins(ctx)
	var answer nodereport.Report
	if err == nil {
		err = s.untilComplete(ctx, func() {
			cluster := filter.NewCluster(s.inventory, s.config.Taints, time.Now())
			stuck.BlameNetworkPlugins(cluster)
			answer = cluster.NodeReport
		})
	}
	if s.progress.Clear(); err != nil {
		return err
	}
	if name != "" {
		answer = answer.Only(name)
		for i := range answer.Nodes { // A log alone gives none.
			s.noteStuckDrain(ctx, &answer.Nodes[i])
		}
	}
	return report.Write(s.Cmd.OutOrStdout(), format, answer, nodereport.Print)
}

// readNetworkPlugins reads the pods of the first nodes that wait for their network plugin.
func (s *source) readNetworkPlugins(ctx context.Context) error {
	waiting := slices.DeleteFunc(s.inventory.Nodes(), func(node *corev1.Node) bool { return s.survey == nil || !stuck.AwaitsNetwork(node) })
	for _, node := range waiting[:min(len(waiting), stuck.MostNodesFollowed)] {
		if err := s.survey.ReadPodsOn(ctx, node.Name); err != nil {
			return unreadable(err)
		}
	}
	return nil
}

// untilComplete explains again for as long as that shows more to read, so that only what an answer needs is read.
func (s *source) untilComplete(ctx context.Context, explain func()) error {
	for explain(); s.survey != nil; explain() {
		if more, err := s.survey.ReadWanted(ctx); err != nil || !more {
			return unreadable(err)
		}
	}
	return nil
}
