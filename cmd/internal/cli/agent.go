package cli

import (
	"context"
	"io"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"nodevet/agent"
	"nodevet/agent/config"
	"nodevet/agent/state"
	"nodevet/cmd/internal/report"
	"nodevet/probes/health"
)

// NewAgentCommand returns the command that both programs have.
func NewAgentCommand(version string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Check this host for ever, serve metrics and publish node conditions",
		Long: `Check this host for ever, and serve /metrics, /status, /healthz and /readyz.

In a pod, or with --kubeconfig, it also publishes conditions and Events on its Node.
It never uses $KUBECONFIG or ~/.kube/config.`,
		Args: cobra.NoArgs,
	}
	s, format := NewSettings(cmd), AddOutputFlag(cmd)
	s.AddAgentFlags()
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := s.Load()
		if err != nil {
			return err
		}
		return runAgent(cmd.Context(), &c, version, *format, cmd.OutOrStdout(), cmd.ErrOrStderr())
	}
	allowServiceManager(cmd)
	return cmd
}

// AddAgentFlags declares every flag of the agent but --output.
func (s *Settings) AddAgentFlags() {
	s.AddHostFlags()
	s.AddClusterFlags()
	Bind(s, s.Cmd.Flags().String, "listen", "serve HTTP on this `address`",
		func(c *config.Config) *string { return &c.Listen })
	Bind(s, s.Cmd.Flags().Bool, "expose-status", "serve /status to other hosts, not only on loopback",
		func(c *config.Config) *bool { return &c.ExposeStatus })
	Bind(s, s.Cmd.Flags().String, "witness-namespace", "test the pod network through the witnesses in this `namespace`",
		func(c *config.Config) *string { return &c.WitnessNamespace })
}

func runAgent(ctx context.Context, c *config.Config, version string, format report.Format, results, logs io.Writer) error {
	log := slog.New(slog.NewTextHandler(logs, nil))
	// client-go would repeat, at every retry, the errors that the agent logs once.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	agent.TuneRuntime()
	return agent.Run(ctx, c, agent.Options{
		Version:  version,
		Log:      log,
		StateDir: state.FromEnvironment(),
		OnFirstReport: func(first health.Report) {
			if err := report.Write(results, format, first, report.Checks); err != nil {
				log.Warn("cannot print the first results", "error", err)
			}
		},
	})
}
