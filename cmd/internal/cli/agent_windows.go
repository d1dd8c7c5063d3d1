package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"nodevet/agent/service"
)

// allowServiceManager wraps the whole of a command, so that even a bad config reaches the service's logs.
func allowServiceManager(cmd *cobra.Command) {
	managed := cmd.Flags().Bool(service.ManagedFlag, false, "run under the service manager; service install sets this")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*managed {
			return run(cmd, args)
		}
		return service.Run(cmd.Context(), func(ctx context.Context, results, logs io.Writer) error {
			cmd.SetContext(ctx)
			cmd.SetOut(results)
			cmd.SetErr(logs)
			return run(cmd, args)
		})
	}
}
