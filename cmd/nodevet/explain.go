package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nodevet/agent/inventory"
	"nodevet/agent/placement"
	"nodevet/agent/report"
	"nodevet/probes/words"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Say why a node is tainted, or why a pod fits no node",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return words.Unknown("subject", args[0], []string{"node", "pod"})
			}
			return cmd.Help()
		},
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
	format, from := addOutputFlag(cmd), newSource(cmd)
	cmd.ValidArgsFunction = from.completeNodes
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := from.open(); err != nil {
			return err
		}
		nodes, err := from.nodes(cmd.Context(), strings.TrimPrefix(strings.Join(args, ""), "node/"))
		from.progress.Clear()
		if err != nil {
			return err
		}
		return report.Write(cmd.OutOrStdout(), *format, from.config.Taints.Describe(from.inventory, nodes, time.Now()), report.Taints)
	}
	return cmd
}

func newExplainPodCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pod [NAME | KIND/NAME]",
		Aliases: []string{"pods", "po"},
		Short:   "Say why a pod fits no node, and the smallest safe fix",
		Long: `Say why a pod fits no node, and the smallest safe fix.

KIND is deploy, sts, ds, rs, job or cronjob. For a DaemonSet, say which nodes get no pod.
With -f, the name may be left out if the files hold one manifest or one waiting pod.
A manifest given without any Node is judged against the cluster.

Exit status: 0 the pod fits a node or has one; 1 it fits none; 2 it could not be judged.`,
		Example: `  nodevet explain pod web-5d9c7b8f4-x2k4q -n shop
  nodevet explain pod ds/node-exporter -n monitoring
  nodevet explain pod -f deployment.yaml
  kubectl get nodes,pods -A -o json | nodevet explain pod app -f -`,
		Args: cobra.MaximumNArgs(1),
	}
	format, from := addOutputFlag(cmd), newSource(cmd)
	cmd.Flags().StringVarP(&from.namespace, "namespace", "n", "", "look in this `namespace` (default: the context's; in files, any)")
	_ = cmd.RegisterFlagCompletionFunc("namespace", from.completeNamespaces) // Fails only for a flag that does not exist.
	cmd.ValidArgsFunction = from.completeWorkloads
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := inventory.ParseRef(strings.Join(args, ""), from.namespace)
		if err != nil {
			return err
		}
		if err := from.open(); err != nil {
			return err
		}
		workload, err := from.workload(cmd.Context(), ref)
		from.progress.Clear()
		if err != nil {
			return err
		}
		answer := placement.Explain(workload, from.inventory, from.config.Taints, time.Now())
		if err := report.Write(cmd.OutOrStdout(), *format, answer, report.Placement); err != nil || answer.Placed() {
			return err
		}
		if len(answer.Nodes) == 0 && len(answer.Unread) > 0 {
			return exitUsage
		}
		return exitFailed
	}
	return cmd
}
