package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nodevet/agent/findings"
	"nodevet/agent/kube"
	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
)

func newCleanupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cleanup (NODE... | --all)",
		Short: "Remove what the agent wrote from Nodes",
		Long: `Remove nodevet's conditions and annotation from Nodes, and nothing else.
Stop the agents first: one that is running writes them back.`,
		Example: `  nodevet cleanup --all --dry-run
  nodevet cleanup w1`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	settings := cli.NewSettings(cmd)
	settings.AddClusterFlags()
	format := cli.AddOutputFlag(cmd)
	all := cmd.Flags().Bool("all", false, "clean every Node")
	dryRun := cmd.Flags().Bool("dry-run", false, "print what would be removed, and change nothing")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if *all == (len(names) > 0) {
			return errors.New("name the Nodes to clean, or give --all, but not both")
		}
		config, err := settings.Load()
		if err != nil {
			return err
		}
		client, err := kube.Connect(cli.ClusterAccess(&config))
		if err != nil {
			return err
		}
		traces, err := client.Traces(cmd.Context(), slices.Compact(slices.Sorted(slices.Values(names))))
		if err != nil {
			return fmt.Errorf("reading Nodes: %w", err)
		}
		if !*dryRun {
			traces, err = removeTraces(cmd.Context(), client, traces)
		}
		removal := report.Removal{APIVersion: health.APIVersion, DryRun: *dryRun, Nodes: append([]findings.Traces{}, traces...)}
		return errors.Join(err, report.Write(cmd.OutOrStdout(), *format, removal, report.Cleanup))
	}
	return cmd
}

// removeTraces goes on past a Node that refuses, but not past a failure that every Node would share.
func removeTraces(ctx context.Context, client *kube.Client, all []findings.Traces) (removed []findings.Traces, err error) {
	const mostFailures = 10
	var failures []error
	for _, traces := range all {
		switch err := client.Remove(ctx, traces); {
		case err == nil:
			removed = append(removed, traces)
		case !apierrors.IsNotFound(err): // A Node deleted meanwhile is clean enough.
			failures = append(failures, fmt.Errorf("cleaning %s: %w", traces.Node, err))
		}
		if len(failures) == mostFailures {
			failures = append(failures, errors.New("stopped after too many failures"))
			break
		}
	}
	return removed, errors.Join(failures...)
}
