// Command nodevet checks a Kubernetes node's host and explains its taints.
package main

import (
	"context"
	"io"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"nodevet/cmd/internal/cli"
)

func main() {
	os.Exit(int(run(cli.UntilSignal(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) cli.ExitStatus {
	root := newRootCommand()
	root.SetArgs(asPlugin(root, args))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return cli.Execute(ctx, root)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nodevet",
		Short: "Check a Kubernetes node's host and explain its taints",
		Long: `nodevet says whether a host is fit to join a cluster, whether it is still fit,
and why it is tainted.

Exit status: 0 nothing failed; 1 a check or a node failed, or the pod is blocked;
2 bad usage, config or input, or the cluster could not be read;
3 nothing failed, but something is unknown or undecided.`,
		Version:           version,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return requireNodeSystem(cmd, runtime.GOOS) },
	}
	root.AddCommand(
		newPreflightCommand(),
		newCheckCommand(),
		cli.NewAgentCommand(version),
		newConfigCommand(),
		newCleanupCommand(),
		newExplainCommand(),
		newStatusCommand(),
		newDiffCommand(),
		newTimelineCommand(),
		newBundleCommand(),
		newAgentBundleCommand(),
		newServiceCommand(),
		newVersionCommand(),
	)
	return root
}
