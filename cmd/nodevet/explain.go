package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"nodevet/agent/inventory"
	"nodevet/agent/report"
	"nodevet/cmd/internal/cli"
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
			kind, known := inventory.ParseKind(args[0])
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
	nodes, err := from.nodes(from.Cmd.Context(), name)
	from.progress.Clear()
	if err != nil {
		return err
	}
	return report.Write(from.Cmd.OutOrStdout(), format, from.config.Taints.Describe(from.inventory, nodes, time.Now()), report.Taints)
}
