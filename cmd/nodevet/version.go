package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"nodevet/cmd/internal/cli"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
)

// version is stamped in by the linker.
var version = "dev"

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs}
	format := cli.AddOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return report.Write(cmd.OutOrStdout(), *format, report.Build{
			APIVersion: health.APIVersion,
			Version:    version,
			GoVersion:  runtime.Version(),
			Platform:   fmt.Sprintf("%s/%s", runtime.GOOS, runtime.GOARCH),
		}, report.Version)
	}
	return cmd
}
